//! The settings of a source that is a program.

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use doorward_catalog::digest::Digest;
use serde_json::json;
use url::Url;

use super::{
    auth::Auth,
    table::{SourceTable, Word},
};

/// [`SourceTable`] describes the fields.
#[derive(Clone, PartialEq)]
pub struct StdioSettings {
    /// Stands for the program wherever a source needs an address. It changes with the command, so that neither a list
    /// nor an approval passes to another program.
    pub url: Url,
    pub program: String,
    pub arguments: Vec<Word>,
    pub writable: Vec<PathBuf>,
    pub unconfined: bool,
    pub per_person: bool,
    pub max_processes: NonZeroUsize,
    pub idle_timeout: Duration,
    pub start_timeout: Duration,
}

/// Doorward's own files, from which a program is kept.
#[derive(Clone, Default, PartialEq)]
pub struct OwnFiles {
    pub data_dir: PathBuf,
    pub secret: Vec<PathBuf>,
    /// A program can read one of these only if its own table names it.
    pub private: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
}

impl StdioSettings {
    /// The error is a key, and what is wrong with it.
    pub(super) fn new(name: &str, table: &SourceTable) -> Result<Self, (&'static str, &'static str)> {
        let command = table.command.as_deref().unwrap_or_default();
        let Some((Word::Text(program), arguments)) = command.split_first() else {
            return Err((
                "command",
                "give the program and then each argument, as in [\"uvx\", \"mcp-server-time\"]",
            ));
        };
        if table.auth.as_ref().is_some_and(|auth| auth.variable().is_none()) {
            return Err((
                "auth",
                "a program takes `user_key` or `oauth`, with `env`; put a shared key in the source's `env`",
            ));
        }
        let mut names =
            table.env.keys().map(String::as_str).chain(table.auth.as_ref().and_then(Auth::variable));
        if names.any(|name| name.is_empty() || name.contains(['=', '\0'])) {
            return Err(("env", "a variable's name cannot be empty, or have `=` in it"));
        }
        if !table.headers.is_empty() || !table.document_headers.is_empty() {
            return Err(("command", "a program takes no headers; use `env`"));
        }
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        let url = format!("stdio:{name}?{}", Digest::of(&json!(command)).short());
        Ok(Self {
            url: url.parse().map_err(|_| ("command", "the source needs a plainer name"))?,
            program: program.clone(),
            arguments: arguments.to_vec(),
            writable: table.writable.clone(),
            unconfined: table.unconfined,
            per_person: table.per_person || table.auth.is_some(),
            max_processes: table.max_processes,
            idle_timeout: table.idle_timeout,
            start_timeout: table.start_timeout,
        })
    }
}
