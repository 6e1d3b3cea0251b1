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

impl Command {
    pub async fn run(self, target: Option<&Path>) -> anyhow::Result<()> {
        let target = target.unwrap_or(Path::new(DEFAULT_FILE));
        let config = if target.exists() { Config::load(Some(target))? } else { Config::without_file()? };
        let cannot_read = || format!("cannot read {}", self.file.display());
        let bytes = fs::read(&self.file).with_context(cannot_read)?;
        let text = doorward_catalog::decode_text(&bytes)
            .map_err(|cause| anyhow!(cause))
            .with_context(cannot_read)?;
        let (mut sources, mut variables, project) =
            (Vec::<Source>::new(), Variables::default(), self.project()?);
        for (written, server) in file::servers(&text).with_context(cannot_read)? {
            let name = source_name(&written);
            let source = server.and_then(|server| match server {
                Server { enabled: Some(false), .. } | Server { disabled: true, .. } => {
                    Err("it is switched off")
                }
                _ if config.sources.contains_key(&name) || sources.iter().any(|it| it.name == name) => {
                    Err("there is a source of that name already")
                }
                server => Source::new(name, server, &project, &mut variables),
            });
            match source {
                Ok(source) => sources.push(source),
                Err(why) => eprintln!("warning: `{}` was not imported: {why}", printable(&written)),
            }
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
