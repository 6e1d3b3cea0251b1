//! Keeps a reload that nobody asked for from dropping a redaction. A file that is being rewritten may be a valid
//! document that ends before its `x-mcp-redact-response`.

use std::collections::HashMap;

use anyhow::bail;
use doorward_catalog::{Catalog, Tool};

/// What each tool redacted when it was last served, even if it has gone since, as tools do from half a file.
#[derive(Default)]
pub struct Redactions(HashMap<Key, Vec<String>>);

/// A tool is the same one if either of these is.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Name(String),
    /// Its source, method and path.
    Operation([String; 3]),
}

impl Redactions {
    pub fn of(catalog: &Catalog) -> Self {
        let mut redactions = Self::default();
        redactions.note(catalog);
        redactions
    }

    /// Takes in a catalogue that is now served.
    pub fn note(&mut self, catalog: &Catalog) {
        for tool in catalog.operations() {
            self.0.extend(keys(tool).map(|key| (key, tool.exposure().redact.clone())));
        }
    }

    /// Fails if `catalog` would serve a tool without one of them.
    pub fn check(&self, catalog: &Catalog) -> anyhow::Result<()> {
        for tool in catalog.operations() {
            let mut earlier = keys(tool).into_iter().filter_map(|key| self.0.get(&key)).flatten();
            if let Some(path) = earlier.find(|path| !tool.exposure().redact.contains(path)) {
                bail!(
                    "`{}` would no longer redact `{path}`; if that is meant, send SIGHUP or restart",
                    tool.name()
                );
            }
        }
        Ok(())
    }
}

fn keys(tool: &Tool) -> [Key; 2] {
    let operation = [&tool.exposure().source, tool.kind().as_str(), tool.path()].map(String::from);
    [Key::Name(tool.name().to_owned()), Key::Operation(operation)]
}
