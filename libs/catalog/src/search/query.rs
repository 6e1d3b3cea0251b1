//! Reads a request as the things that it mentions, each of which an API may spell in several ways.

use super::action::Action;
use super::terms::{Term, Terms};
use super::words::{is_filler, split, stem, synonyms};
use crate::text::is_among;

/// Later words are ignored, which bounds the cost of a search.
const MAX_WORDS: usize = 32;
const MIN_PART: usize = 3;
/// A shorter word begins too many others.
const MIN_START: usize = 4;
const MAX_CONTINUATIONS: usize = 6;
/// What these count for, beside a word as it was said.
const SYNONYM: f32 = 0.75;
const GENERIC: f32 = 0.4;
/// What follows a verb, and hardly ever a noun.
const AFTER_A_VERB: &str = "a all an it my off our out some someone that the this to up with";

/// Terms that stand for the same thing, each with how surely it does. A tool scores by the best of them.
pub type Spellings<'a> = Vec<(&'a Term, f32)>;

pub struct Query<'a> {
    pub action: Option<Action>,
    /// It begins with a word and then an object, so that word is a verb.
    pub is_command: bool,
    pub mentions: Vec<Spellings<'a>>,
}

impl<'a> Query<'a> {
    pub fn parse(text: &str, terms: &'a Terms) -> Self {
        let mut words = split(text);
        words.truncate(MAX_WORDS);
        let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
        let (action, verb) = Action::requested(&words).unzip();
        let weighed = |weight: f32| move |term: &str| Some((terms.get(term)?, weight));
        let mut mentions = Vec::new();
        for (at, (word, term)) in words.iter().zip(&stems).enumerate() {
            let (mut spellings, is_verb) = (Spellings::new(), verb.flatten() == Some(at));
            if let Some(next) = words.get(at + 1) {
                spellings.extend(weighed(1.0)(&stem(&format!("{word}{next}"))));
                spellings.extend(synonyms(&stems[at..at + 2].join(" ")).filter_map(weighed(SYNONYM)));
            }
            if !is_filler(word) && !stems[..at].contains(term) {
                let is_generic = (is_verb && Action::is_generic(word))
                    || is_among("detail details info information", word);
                let weight = if is_generic { GENERIC } else { 1.0 };
                let said = weighed(weight)(term);
                spellings.extend(said);
                spellings.extend(alternatives(term, terms).map(|(term, surely)| (term, surely * weight)));
                if said.is_none() {
                    mentions.extend(parts(word, terms).into_iter().flatten().map(|part| vec![(part, 1.0)]));
                }
            }
            if let Some(action) = action.filter(|_| is_verb) {
                spellings.extend(action.names().iter().filter_map(|name| weighed(GENERIC)(&stem(name))));
            }
            mentions.push(spellings);
        }
        mentions.retain(|spellings| !spellings.is_empty());
        let is_command = words.get(1).is_some_and(|word| is_among(AFTER_A_VERB, word));
        Self { action, is_command, mentions }
    }
}

/// What an API may say in place of `said`. The more it uses that word itself, the less a rarer one counts: where
/// there are many tasks and one job, a request about a task is not about the job.
fn alternatives<'a>(said: &str, terms: &'a Terms) -> impl Iterator<Item = (&'a Term, f32)> {
    let uses = |term: &Term| (term.headings + 1) as f32;
    let own_uses = terms.get(said).map_or(1.0, uses);
    let longer = terms.continuing(said).take(if said.len() < MIN_START { 0 } else { MAX_CONTINUATIONS });
    let all = synonyms(said).filter_map(|term| terms.get(term)).chain(longer);
    all.map(move |term| (term, SYNONYM * (uses(term) / own_uses).min(1.0).powf(0.2)))
}

/// The two terms that are run together in `word`, as in "replicaset".
fn parts<'a>(word: &str, terms: &'a Terms) -> Option<[&'a Term; 2]> {
    let cuts = (MIN_PART..=word.len().saturating_sub(MIN_PART)).take(12);
    cuts.filter_map(|at| word.split_at_checked(at))
        .find_map(|(head, tail)| Some([terms.get(&stem(head))?, terms.get(&stem(tail))?]))
}
