//! Reads a request as the things that it mentions, each of which an API may spell in several ways.

use super::action::Action;
use super::words::{is_filler, split, stem, synonyms};

/// Later words are ignored, which bounds the cost of a search.
const MAX_WORDS: usize = 32;
const MIN_PART: usize = 3;
/// What these count for, beside a word as it was said.
const SYNONYM: f32 = 0.75;
const GENERIC_VERB: f32 = 0.4;

/// Terms that stand for the same thing, each with how surely it does. A tool scores by the best of them.
pub type Spellings = Vec<(String, f32)>;

pub struct Query {
    pub action: Option<Action>,
    /// It begins with a word and then an object, so that word is a verb.
    pub is_command: bool,
    pub mentions: Vec<Spellings>,
}

impl Query {
    pub fn parse(text: &str, is_indexed: impl Fn(&str) -> bool) -> Self {
        let mut words = split(text);
        words.truncate(MAX_WORDS);
        let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
        let (action, verb) = Action::requested(&words).unzip();
        let synonym = |term: &String| (term.clone(), SYNONYM);
        let mut mentions = Vec::new();
        for (at, (word, term)) in words.iter().zip(&stems).enumerate() {
            let mut spellings = Spellings::new();
            if let Some(next) = words.get(at + 1) {
                spellings.push((stem(&format!("{word}{next}")), 1.0));
                spellings.extend(synonyms(&stems[at..at + 2].join(" ")).iter().map(synonym));
            }
            if !is_filler(word) && !stems[..at].contains(term) {
                let weight =
                    if verb.flatten() == Some(at) && Action::is_generic(word) { GENERIC_VERB } else { 1.0 };
                spellings.push((term.clone(), weight));
                spellings.extend(synonyms(term).iter().map(synonym));
                if !is_indexed(term) {
                    mentions
                        .extend(parts(word, &is_indexed).into_iter().flatten().map(|part| vec![(part, 1.0)]));
                }
            }
            if let Some(action) = action.filter(|_| verb.flatten() == Some(at)) {
                spellings.extend(action.names().iter().map(|name| (stem(name), GENERIC_VERB)));
            }
            spellings.retain(|(term, _)| is_indexed(term));
            mentions.push(spellings);
        }
        mentions.retain(|spellings| !spellings.is_empty());
        let is_command =
            words.get(1).is_some_and(|word| ["a", "an", "the", "my", "this", "up"].contains(&word.as_str()));
        Self { action, is_command, mentions }
    }
}

/// The two indexed terms that are run together in `word`, as in "replicaset".
fn parts(word: &str, is_indexed: impl Fn(&str) -> bool) -> Option<[String; 2]> {
    let cuts =
        (MIN_PART..=word.len().saturating_sub(MIN_PART)).take(12).filter_map(|at| word.split_at_checked(at));
    cuts.map(|(head, tail)| (stem(head), tail))
        .filter(|(head, _)| is_indexed(head))
        .map(|(head, tail)| [head, stem(tail)])
        .find(|[_, tail]| is_indexed(tail))
}
