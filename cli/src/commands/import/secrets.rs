//! Keeps secrets out of the configuration: each becomes a reference to a variable.

use std::collections::BTreeMap;

use toml::{Table, Value};
use url::Url;

const SECRET_WORDS: [&str; 12] = [
    "auth",
    "cookie",
    "credential",
    "dsn",
    "key",
    "pass",
    "private",
    "pwd",
    "secret",
    "session",
    "sig",
    "token",
];
/// A run of letters and digits that is this long is no word or version.
const LONGEST_WORD: usize = 16;

/// The variables that the imported sources need.
#[derive(Default)]
pub struct Variables {
    /// By name: where its value is to be found, and the value if the file had it.
    needed: BTreeMap<String, (String, Option<String>)>,
}

/// Where a value is written in the imported file.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub source: &'a str,
    /// The variable, header or flag that it is the value of.
    pub name: &'a str,
}

impl Variables {
    /// `text` itself if it is harmless, and else `{ env = … }`.
    pub fn value(&mut self, place: Place<'_>, text: &str) -> Value {
        let is_harmless =
            !text.contains("${") && !looks_secret(text) && (text.is_empty() || !names_a_secret(place.name));
        if is_harmless { text.into() } else { self.secret(place, text) }
    }

    pub fn secret(&mut self, Place { source, name }: Place<'_>, text: &str) -> Value {
        if let Some(variable) = placeholder(text) {
            return self.existing(&variable, source);
        }
        let is_variable = name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        let qualified = variable_name(&format!("{source}_{}", name.trim_start_matches('-')));
        let names = (is_variable && !name.is_empty()).then(|| name.to_owned()).into_iter();
        let mut names =
            names.chain([qualified.clone()]).chain((2..).map(|number| format!("{qualified}_{number}")));
        let is_free =
            |variable: &String| self.needed.get(variable).is_none_or(|(_, own)| own.as_deref() == Some(text));
        let variable = names.find(is_free).unwrap_or_default();
        let origin = format!("the value of {name} in `{source}`");
        self.needed.insert(variable.clone(), (origin, Some(text.to_owned())));
        reference(&variable)
    }

    pub fn existing(&mut self, variable: &str, source: &str) -> Value {
        self.needed.entry(variable.to_owned()).or_insert_with(|| (format!("as `{source}` had it"), None));
        reference(variable)
    }

    /// Tells the person what to set. It prints no value.
    pub fn report(&self) {
        if !self.needed.is_empty() {
            eprintln!("No secret was copied. Set these variables for Doorward:");
        }
        for (variable, (origin, _)) in &self.needed {
            eprintln!("{}", crate::output::printable(&format!("  {variable}: {origin}")));
        }
    }
}

fn reference(variable: &str) -> Value {
    Table::from_iter([("env".to_owned(), variable.into())]).into()
}

fn variable_name(text: &str) -> String {
    text.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
}

/// The variable for a text that is all `${NAME}`, `${NAME:-default}`, `${env:NAME}` or `${input:id}`.
fn placeholder(text: &str) -> Option<String> {
    let inner = text.strip_prefix("${")?.strip_suffix('}').filter(|inner| !inner.contains('}'))?;
    Some(match inner.split_once(':') {
        Some(("env", name)) => name.to_owned(),
        Some(("input", id)) => variable_name(id),
        Some((name, _)) => name.to_owned(),
        None => inner.to_owned(),
    })
}

pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word)) || name.split(['_', '-']).any(|word| word == "pat")
}

/// Whether it has a password, a field that names a secret, or what could be a token.
pub fn looks_secret(text: &str) -> bool {
    let has_user = Url::parse(text)
        .is_ok_and(|url| url.has_host() && (!url.username().is_empty() || url.password().is_some()));
    let mut fields = text
        .split([';', '&', '?', ','])
        .filter_map(|field| field.split_once('=').or(field.split_once(": ")).or(field.split_once("\":")));
    let is_token = |run: &str| {
        run.len() >= LONGEST_WORD
            && run.contains(|it: char| it.is_ascii_digit())
            && run.contains(char::is_alphabetic)
    };
    has_user
        || fields.any(|(name, value)| names_a_secret(name) && !value.is_empty())
        || text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_token)
}
