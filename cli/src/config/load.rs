//! Reads the file and the `DOORWARD_SECTION__KEY` variables over it.

use std::{net::SocketAddr, path::Path};

use anyhow::Context;
use figment::{Figment, providers::Serialized};
use serde::{Deserialize, Deserializer, de::Error};
use toml::{Table, Value};

use super::{Config, DEFAULT_FILE, mistake};

pub struct File<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

/// A key that an environment variable sets.
pub struct Override {
    pub variable: String,
    pub path: Vec<String>,
}

impl Config {
    /// Reads the file that was asked for, or else the default one if it exists.
    pub fn load(asked_for: Option<&Path>) -> anyhow::Result<Self> {
        match asked_for.or_else(|| Some(Path::new(DEFAULT_FILE)).filter(|default| default.exists())) {
            Some(path) => {
                let text = std::fs::read_to_string(path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                Self::parse(&File { path, text: text.trim_start_matches('\u{feff}') })
            }
            None => Self::without_file(),
        }
    }

    pub fn without_file() -> anyhow::Result<Self> {
        Self::parse(&File { path: Path::new(DEFAULT_FILE), text: "" })
    }

    fn parse(file: &File<'_>) -> anyhow::Result<Self> {
        let mut table: Table = file.text.parse().map_err(|error| mistake::syntax(file, &error))?;
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let overrides: Vec<_> =
            variables.filter_map(|(name, value)| apply(&mut table, name, value)).collect();
        // Lossy, because a variable's value is text even where a number or a switch is meant.
        let config = Figment::from(Serialized::defaults(table)).extract_lossy::<Self>();
        let config = config.map_err(|error| mistake::meaning(file, &overrides, error))?;
        Ok(Self { dir: file.path.parent().unwrap_or(Path::new("")).to_owned(), ..config })
    }
}

/// Sets the key that a variable names, if it names one. Case, and `-` for `_`, follow the file's own keys.
fn apply(mut table: &mut Table, variable: String, text: String) -> Option<Override> {
    let (parents, last) = variable.strip_prefix("DOORWARD_")?.rsplit_once("__")?;
    let key_in = |table: &Table, word: &str| {
        let existing = table.keys().find(|key| key.replace('-', "_").eq_ignore_ascii_case(word));
        existing.cloned().unwrap_or_else(|| word.to_ascii_lowercase())
    };
    let mut path = Vec::new();
    for word in parents.split("__") {
        let key = key_in(table, word);
        let child = table.entry(&key).or_insert_with(|| Table::new().into());
        if !child.is_table() {
            *child = Table::new().into();
        }
        table = child.as_table_mut()?;
        path.push(key);
    }
    let key = key_in(table, last);
    let structured = text.starts_with(['[', '{']).then(|| text.parse().ok()).flatten();
    table.insert(key.clone(), structured.unwrap_or(Value::String(text)));
    path.push(key);
    Some(Override { variable, path })
}

pub fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    super::parse_address(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}
