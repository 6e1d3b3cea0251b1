//! Reads the file and the `DOORWARD_SECTION__KEY` variables over it.

use std::{net::SocketAddr, path::Path};

use figment::{Figment, providers::Serialized};
use serde::{Deserialize, Deserializer, de::Error};
use toml::{Table, Value};

use super::{
    Config, DEFAULT_FILE, diagnostic,
    include::{File, Files, Override},
    own_files,
};

impl Config {
    /// Reads the file that was asked for, or else the default one if it exists.
    pub fn load(asked_for: Option<&Path>) -> anyhow::Result<Self> {
        match asked_for.or_else(|| Some(Path::new(DEFAULT_FILE)).filter(|default| default.exists())) {
            Some(path) => Self::parse(File::read(path)?),
            None => Self::without_file(),
        }
    }

    pub fn without_file() -> anyhow::Result<Self> {
        Self::parse(File { path: DEFAULT_FILE.into(), text: String::new() })
    }

    fn parse(file: File) -> anyhow::Result<Self> {
        let dir = file.dir().to_owned();
        let (mut files, mut table) = Files::merge(file)?;
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        files.overrides = variables.filter_map(|(name, value)| apply(&mut table, name, value)).collect();
        let secret_files = own_files::secret_files(&table);
        let config = Self::from_table(table).map_err(|error| diagnostic::value_error(&files, *error))?;
        Ok(Self { dir, files, secret_files, ..config })
    }

    /// The only way to deserialize it, since each other way would add most of a megabyte of code.
    pub fn from_table(table: Table) -> Result<Self, Box<figment::Error>> {
        // Lossy, because a variable's value is text even where a number or a switch is meant.
        Ok(Figment::from(Serialized::defaults(table)).extract_lossy()?)
    }
}

/// Sets the key that a variable names, if it names one. Case, and `-` for `_`, follow the file's own keys.
fn apply(mut table: &mut Table, variable: String, text: String) -> Option<Override> {
    let (parents, last) = variable.strip_prefix("DOORWARD_")?.rsplit_once("__")?;
    let key_in = |table: &Table, word: &str| {
        let existing = table.keys().find(|key| key.replace('-', "_").eq_ignore_ascii_case(word));
        existing.cloned().unwrap_or_else(|| word.to_ascii_lowercase())
    };
    let (mut path, mut found) = (Vec::new(), 0);
    for word in parents.split("__") {
        let key = key_in(table, word);
        found += usize::from(table.get(&key).is_some_and(Value::is_table));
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
    Some(Override { variable, path, found })
}

pub fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SocketAddr, D::Error> {
    super::parse_address(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}
