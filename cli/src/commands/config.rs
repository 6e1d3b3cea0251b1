//! `doorward config`: the configuration file by itself.

use std::path::Path;

use crate::{
    config::{Config, DEFAULT_FILE, schema},
    output::print,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the JSON Schema of doorward.toml, for an editor
    Schema,
    /// Check each key and value, with no document, secret or database (`doctor` checks those too)
    Validate,
}

impl Command {
    pub fn run(self, file: Option<&Path>) -> anyhow::Result<()> {
        match self {
            Self::Schema => print(schema()),
            Self::Validate => {
                let file = file.unwrap_or(Path::new(DEFAULT_FILE));
                Config::load(Some(file))?;
                eprintln!("The keys and values in {} are well formed.", file.display());
                Ok(())
            }
        }
    }
}
