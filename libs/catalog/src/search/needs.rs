//! The step before: for each id that a tool takes, the tools that yield one.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::id::{Id, noun_in};
use super::resource::Resource;
use super::words::{is_plural, terms};
use crate::Tool;
use crate::text::is_among;

const MAX_NEEDS: usize = 4;
/// Replies are costly to look into, so only this many of the likeliest tools have theirs read.
const MAX_EXAMINED: usize = 12;
const MIN_SCORE: f32 = 1.0;
/// A second way to an id is named if it is of another kind, such as a search beside a list, and nearly as good.
const SECOND_BEST: f32 = 0.6;
/// Stems of what the caller's own id is an id of.
const PEOPLE: &str = "user usernam owner account member";

/// Tools with their scores, best first.
type Ranking = Vec<(usize, f32)>;

pub struct Needs {
    resources: Vec<Resource>,
    /// The tools that may yield ids, by their subject. Searches of everything and `/me` are under the empty one.
    by_subject: HashMap<String, Vec<usize>>,
    by_path: HashMap<String, Vec<usize>>,
    /// Those of them that take no id, by the stems of the lists in their replies. It is made when first needed.
    by_list: OnceLock<HashMap<String, Vec<usize>>>,
    /// For each tool, the stems that its reply and, for a search, its definition mention.
    mentions: Vec<OnceLock<HashSet<String>>>,
    /// For each tool, a ranking for each of its ids. It is made when the tool is first a hit.
    rankings: Vec<OnceLock<Vec<Ranking>>>,
}

impl Needs {
    pub fn new(tools: &[Tool], resources: Vec<Resource>) -> Self {
        let (mut by_subject, mut by_path) = <(HashMap<_, Vec<_>>, HashMap<_, Vec<_>>)>::default();
        for (at, (tool, resource)) in tools.iter().zip(&resources).enumerate() {
            // Many searches are sent as POST, and so count as writes.
            if tool.is_read_only() || (resource.is_search && tool.kind().may_read_or_write()) {
                let subject = resource.subject.clone().filter(|_| !resource.is_identity);
                by_subject.entry(subject.unwrap_or_default()).or_default().push(at);
                by_path.entry(resource.path.clone()).or_default().push(at);
            }
        }
        let (mentions, rankings) = resources.iter().map(|_| (OnceLock::new(), OnceLock::new())).unzip();
        Self { mentions, rankings, resources, by_subject, by_path, by_list: OnceLock::new() }
    }

    /// The best tool for each id, in the order in which they would be called, and then second bests.
    pub fn of(&self, tools: &[Tool], tool: usize, is_visible: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let (mut best, mut others) = (Vec::new(), Vec::new());
        let rank_all = || self.resources[tool].ids.iter().map(|id| self.rank(tools, tool, id)).collect();
        for ranked in self.rankings[tool].get_or_init(rank_all) {
            let mut visible = ranked.iter().filter(|(it, _)| is_visible(*it));
            let Some((first, top)) = visible.next() else { continue };
            best.push(*first);
            let kind = |it: usize| (self.resources[it].is_search, self.resources[it].is_identity);
            let second = visible.find(|(it, score)| kind(*it) != kind(*first) && *score >= top * SECOND_BEST);
            others.extend(second.map(|(it, _)| *it));
        }
        let mut seen = HashSet::new();
        best.into_iter().chain(others).filter(|it| seen.insert(*it)).take(MAX_NEEDS).collect()
    }

    fn rank(&self, tools: &[Tool], tool: usize, id: &Id) -> Ranking {
        let subjects =
            id.nouns.iter().map(String::as_str).chain([""]).filter_map(|noun| self.by_subject.get(noun));
        let listing = id.collection.as_ref().and_then(|path| self.by_path.get(path));
        let mut candidates = Vec::from_iter(subjects.chain(listing).flatten().copied());
        // An argument's noun may be in no path, as when `/conversations` lists channels.
        let is_argument = id.collection.is_none() && !tools[tool].path().contains('{');
        let lists = id.nouns.iter().filter(|_| is_argument).filter_map(|noun| self.by_list(tools).get(noun));
        let lists = Vec::from_iter(lists.flatten().copied());
        candidates.extend(&lists);
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|it| *it != tool && tools[*it].source() == tools[tool].source());
        let score = |it: usize| Some((it, self.by_shape(it, tool, id, lists.contains(&it))?));
        let mut ranked = Vec::from_iter(candidates.into_iter().filter_map(score));
        let best_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1);
        ranked.sort_by(best_first);
        ranked.truncate(MAX_EXAMINED);
        ranked.iter_mut().for_each(|(it, score)| *score += self.by_reply(tools, *it, id));
        ranked.retain(|(_, score)| *score >= MIN_SCORE);
        ranked.sort_by(best_first);
        ranked
    }

    fn by_list(&self, tools: &[Tool]) -> &HashMap<String, Vec<usize>> {
        self.by_list.get_or_init(|| {
            let mut by_list = HashMap::<_, Vec<_>>::new();
            for &at in self.by_subject.values().flatten().filter(|it| self.resources[**it].ids.is_empty()) {
                let fields = tools[at].reply().field_paths();
                let lists = fields.iter().filter(|path| !path.contains('.') && is_plural(path));
                lists.filter_map(|it| noun_in(it)).for_each(|noun| by_list.entry(noun).or_default().push(at));
            }
            by_list
        })
    }

    /// `None` if `candidate` is no way to the id, or takes that id itself.
    fn by_shape(&self, candidate: usize, tool: usize, id: &Id, lists_it: bool) -> Option<f32> {
        let it = &self.resources[candidate];
        if it.ids.iter().any(|other| other.is_like(id)) {
            return None;
        }
        let is_about_it = it.subject.as_ref().is_some_and(|subject| id.nouns.contains(subject))
            && id.qualifiers.iter().all(|word| it.stems.contains(word));
        let is_person = id.qualifiers.is_empty() && id.nouns.iter().any(|noun| is_among(PEOPLE, noun));
        let score = match () {
            () if it.is_identity => is_person.then_some(5.5)?,
            () if id.collection.as_ref() == Some(&it.path) => 6.0,
            () if it.is_search && is_about_it => 5.5,
            () if it.is_search && it.subject.is_none() => 4.0,
            () if is_about_it => 3.5 + f32::from(it.is_own),
            () if lists_it => 3.0,
            () => return None,
        };
        // An id that only the candidate takes is one more step, and a longer path is a narrower list.
        let known = &self.resources[tool].ids;
        let detours = it.ids.iter().filter(|other| !known.iter().any(|known| known.is_like(other))).count();
        Some(score - 2.0 * detours as f32 - 0.1 * it.path.matches(['/', '.']).count() as f32)
    }

    /// A search of everything counts only if it speaks of such things.
    fn by_reply(&self, tools: &[Tool], candidate: usize, id: &Id) -> f32 {
        let (tool, resource) = (&tools[candidate], &self.resources[candidate]);
        let is_general = resource.subject.is_none() && resource.is_search;
        let mentions = self.mentions[candidate].get_or_init(|| {
            let paths = tool.reply().field_paths();
            let outer = paths.iter().filter(|path| path.matches('.').count() < 3);
            let fields = outer.filter_map(|path| path.rsplit('.').next());
            let mut stems = HashSet::from_iter(fields.map(|field| noun_in(field).unwrap_or_default()));
            stems.extend(
                is_general.then(|| terms(&String::from_utf8_lossy(tool.definition()))).into_iter().flatten(),
            );
            stems
        });
        // A field such as `id` has no noun.
        match (id.nouns.iter().any(|noun| mentions.contains(noun)), mentions.contains("")) {
            (false, _) if is_general => f32::NEG_INFINITY,
            (false, _)
                if id.collection.as_ref() != Some(&resource.path) && lists_another_noun(tool, resource) =>
            {
                f32::NEG_INFINITY
            }
            (true, _) | (_, true) => 0.5,
            _ => 0.0,
        }
    }
}

/// `/genre/book/list` ends in books, but its reply is a list of genres and nothing else.
fn lists_another_noun(tool: &Tool, resource: &Resource) -> bool {
    let paths = tool.reply().field_paths();
    let outermost = Vec::from_iter(paths.iter().filter(|path| !path.contains('.')));
    matches!(outermost[..], [only] if is_plural(only) && noun_in(only).is_some_and(|noun| resource.stems.contains(&noun)))
}
