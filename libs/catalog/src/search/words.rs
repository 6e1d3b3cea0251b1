//! Text to the terms that are indexed and looked up.

use std::collections::HashMap;
use std::sync::LazyLock;

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};

const FILLERS: &str = "a about already an and another any are as at be been by can could d did do does exist existing \
    exists for from has have how i id if in inside instead into is it its just ll m requirement now of on one or our please re s \
    should single so some specific still t that the their them there these this those to us ve via want was we were \
    what when where whether which will with would yet you your";

/// Each is indexed and looked up as the word that it stands for.
const ABBREVIATIONS: [(&str, &str); 12] = [
    ("app", "application"),
    ("cert", "certificate"),
    ("config", "configuration"),
    ("db", "database"),
    ("dir", "directory"),
    ("doc", "document"),
    ("env", "environment"),
    ("info", "information"),
    ("msg", "message"),
    ("org", "organization"),
    ("repo", "repository"),
    ("var", "variable"),
];

/// From a stemmed word or phrase to the stems that an API may use in its place.
static THESAURUS: LazyLock<HashMap<String, Vec<String>>> = LazyLock::new(|| {
    let mut thesaurus: HashMap<_, Vec<_>> = HashMap::new();
    for line in include_str!("thesaurus.txt").lines().filter(|line| !line.starts_with('#')) {
        let (said, meant) = line.split_once('>').unwrap_or((line, line));
        for phrase in said.split_whitespace() {
            let stems: Vec<_> = phrase.split('-').map(stem).collect();
            thesaurus.entry(stems.join(" ")).or_default().extend(meant.split_whitespace().map(stem));
        }
    }
    thesaurus
});

/// The words of prose, a path or an identifier in any style, in lower case.
pub fn split(text: &str) -> Vec<String> {
    text.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub fn stem(word: &str) -> String {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let word = ABBREVIATIONS.iter().find(|(short, _)| *short == singular).map_or(word, |(_, whole)| whole);
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

pub fn is_filler(word: &str) -> bool {
    static SORTED: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let mut fillers: Vec<_> = FILLERS.split_whitespace().collect();
        fillers.sort_unstable();
        fillers
    });
    SORTED.binary_search(&word).is_ok()
}

pub fn is_plural(word: &str) -> bool {
    word.len() > 3 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|end| word.ends_with(end))
}

pub fn terms(text: &str) -> Vec<String> {
    split(text).iter().filter(|word| !is_filler(word)).map(|word| stem(word)).collect()
}

pub fn synonyms(stems: &str) -> impl Iterator<Item = &'static str> + use<> {
    THESAURUS.get(stems).into_iter().flatten().map(String::as_str)
}
