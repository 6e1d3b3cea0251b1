//! Swaps the catalogue when a source's definitions change, and reads the configuration again on SIGHUP. A version that
//! cannot be served is reported, and the one before it goes on serving.

use std::time::{Duration, Instant};

use doorward_catalog::Catalog;
use doorward_tools::{Copies, Polls, Tools, Version, Watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{catalog, config::Config, server, signals};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How long lists wait at the start for sources that must be asked with a token, and how often those are looked at.
const INTRODUCTIONS: Duration = Duration::from_secs(3);
const HURRY: Duration = Duration::from_millis(20);
/// A failure may pass with no change that is watched: a missing file appears.
const RETRY_AFTER: Duration = Duration::from_secs(60);

struct Reloader {
    /// What is being served. Edits to the file count only on SIGHUP, since they may be unfinished.
    config: Config,
    tools: Tools,
    watch: Watch,
    polls: Polls,
    failed: Option<Instant>,
}

/// Reloads until the handle is dropped.
pub fn start(config: &Config, tools: &Tools) -> std::io::Result<AbortOnDropHandle<()>> {
    let mut hangups = signals::hangups()?;
    let (watch, polls) = (Watch::new(&tools.catalog()), Polls::new(tools));
    let mut reloader = Reloader { config: config.clone(), tools: tools.clone(), watch, polls, failed: None };
    let (mut held_lists, started) = (Some(tools.hold_lists()), Instant::now());
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let is_waiting = || reloader.polls.is_introducing(&reloader.config.tool_settings());
            held_lists = held_lists.filter(|_| started.elapsed() < INTRODUCTIONS && is_waiting());
            let pause = if held_lists.is_some() { HURRY } else { LOOK_EVERY };
            let is_asked = tokio::time::timeout(pause, hangups.recv()).await.is_ok();
            let look = tokio::task::spawn_blocking(move || {
                if let Err(error) = reloader.look(is_asked) {
                    tracing::error!(
                        cause = format!("{error:#}"),
                        "cannot reload; the old tools are still served"
                    );
                }
                reloader
            });
            let Ok(again) = look.await else { return };
            reloader = again;
        }
    })))
}

impl Reloader {
    fn look(&mut self, is_asked: bool) -> anyhow::Result<()> {
        if is_asked {
            return self.reread(self.config.reloaded()?);
        }
        let is_retry = self.failed.is_some_and(|at| at.elapsed() >= RETRY_AFTER);
        if self.watch.has_changed() || is_retry {
            self.failed = Some(Instant::now());
            return self.reread(self.config.clone());
        }
        let Some(version) = self.polls.next(&self.config.tool_settings()) else { return Ok(()) };
        self.adopt(&version).inspect_err(|error| self.polls.refuse(version, format!("{error:#}")))
    }

    fn reread(&mut self, config: Config) -> anyhow::Result<()> {
        let copies = catalog::fetched(&config, Copies::of(&self.tools.catalog()))?;
        let catalog = catalog::served_from(&config, &copies)?;
        self.swap(config, catalog)?;
        (self.polls, self.failed) = (Polls::new(&self.tools), None);
        Ok(())
    }

    /// Changes one source and leaves the others as they are, so that its faults cannot hold them back.
    fn adopt(&mut self, version: &Version) -> anyhow::Result<()> {
        let catalog = catalog::served_from(&self.config, &Copies::of(&self.tools.catalog()).with(version))?;
        let source = catalog.sources().iter().find(|source| source.name == version.source);
        if let Some(cause) = source.and_then(|source| source.down.as_ref()) {
            anyhow::bail!("{cause}");
        }
        self.swap(self.config.clone(), catalog)
    }

    fn swap(&mut self, config: Config, catalog: Catalog) -> anyhow::Result<()> {
        let (watch, tools) = (Watch::new(&catalog), catalog.tools().len());
        self.tools.replace(&config.tool_settings(), catalog).map_err(|error| config.locate(error))?;
        if (config.resources(), config.scopes()) != (self.config.resources(), self.config.scopes())
            || server::call_deadline(&config) > server::call_deadline(&self.config)
        {
            tracing::warn!(
                "a new endpoint, a new scope or a longer `timeout` takes effect at the next restart"
            );
        }
        (self.config, self.watch) = (config, watch);
        tracing::info!(tools, "reloaded");
        Ok(())
    }
}
