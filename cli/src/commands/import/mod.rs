//! `doorward import`: the MCP servers of an assistant's configuration, as sources.

mod file;
mod secrets;
mod source;

use std::{
    fs,
    io::Write as _,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, ensure};
use futures_util::future::try_join_all;

pub use self::{
    file::Server,
    secrets::Variables,
    source::{Source, source_name},
};
use crate::{
    config::{Config, DEFAULT_FILE},
    output::printable,
};

#[derive(clap::Args)]
pub struct Command {
    /// Such as claude_desktop_config.json, .mcp.json, .cursor/mcp.json, .vscode/mcp.json or ~/.codex/config.toml
    file: PathBuf,
}

/// What an assistant's file would add to the configuration, before any server is asked.
#[derive(Default)]
pub struct Import {
    pub sources: Vec<Source>,
    variables: Variables,
    /// Each server's name as it is written, and why it is left out.
    skipped: Vec<(String, &'static str)>,
}

impl Import {
    /// `project` is what `${workspaceFolder}` stands for.
    pub fn read(text: &str, config: &Config, project: &Path) -> anyhow::Result<Self> {
        let mut import = Self::default();
        for (written, server) in file::servers(text)? {
            let name = source_name(&written);
            let is_taken =
                config.sources.contains_key(&name) || import.sources.iter().any(|it| it.name == name);
            let source = server.and_then(|server| match server {
                Server { enabled: Some(false), .. } | Server { disabled: true, .. } => {
                    Err("it is switched off")
                }
                _ if is_taken => Err("there is a source of that name already"),
                server => Source::new(name, server, project, &mut import.variables),
            });
            match source {
                Ok(source) => import.sources.push(source),
                Err(why) => import.skipped.push((written, why)),
            }
        }
        Ok(import)
    }
}

impl Command {
    pub async fn run(self, target: Option<&Path>) -> anyhow::Result<()> {
        let target = target.unwrap_or(Path::new(DEFAULT_FILE));
        let config = if target.exists() { Config::load(Some(target))? } else { Config::without_file()? };
        let cannot_read = || format!("cannot read {}", self.file.display());
        let bytes = fs::read(&self.file).with_context(cannot_read)?;
        let text = doorward_catalog::decode_text(&bytes)
            .map_err(|cause| anyhow!(cause))
            .with_context(cannot_read)?;
        let Import { mut sources, variables, skipped } =
            Import::read(&text, &config, &self.project()?).with_context(cannot_read)?;
        for (name, why) in skipped {
            eprintln!("warning: `{}` was not imported: {why}", printable(&name));
        }
        if sources.is_empty() {
            eprintln!("Nothing was added to {}.", target.display());
            return Ok(());
        }
        try_join_all(sources.iter_mut().map(|source| source.detect_oauth(&config))).await?;
        // An assistant keeps each server's tools apart, so their names may well be the same.
        if sources.len() + config.sources.len() > 1 {
            sources.iter_mut().for_each(|source| source.set("prefix", source.name.clone()));
        }
        append(target, &String::from_iter(sources.iter().map(Source::to_string)))?;
        let names = Vec::from_iter(sources.iter().map(|source| source.name.as_str()));
        eprintln!("Added to {}: {}.", target.display(), names.join(", "));
        for Source { name, notes, .. } in &sources {
            notes.iter().for_each(|note| eprintln!("{name}: {note}"));
        }
        variables.report();
        Ok(())
    }

    /// The folder that the file belongs to, which is above `.vscode` or `.cursor`.
    fn project(&self) -> anyhow::Result<PathBuf> {
        let file = self.file.canonicalize()?;
        let is_hidden = |folder: &&Path| folder.ends_with(".vscode") || folder.ends_with(".cursor");
        Ok(file.ancestors().skip(1).find(|folder| !is_hidden(folder)).unwrap_or(&file).to_owned())
    }
}

/// Leaves what is there as it is written.
fn append(target: &Path, tables: &str) -> anyhow::Result<()> {
    let earlier = fs::read_to_string(target).unwrap_or_default();
    let tables = if earlier.is_empty() { tables.trim_start() } else { tables };
    ensure!(
        format!("{}{tables}", earlier.trim_start_matches('\u{feff}')).parse::<toml::Table>().is_ok(),
        "{} has `sources` as an inline table, to which nothing can be added",
        target.display()
    );
    let write = || fs::File::options().create(true).append(true).open(target)?.write_all(tables.as_bytes());
    write().with_context(|| format!("cannot write {}", target.display()))
}
