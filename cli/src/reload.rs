//! Swaps the catalogue when a source's definitions change, and reads the configuration again on SIGHUP. A version that
//! cannot be served is reported, and the one before it goes on serving.

mod redactions;

use std::time::{Duration, Instant};

use doorward_catalog::{Catalog, Location};
use doorward_gates::LOCK_FILE;
use doorward_tools::{DocumentCache, FileWatcher, Poller, Settings, Tools, Update};
use tokio_util::task::AbortOnDropHandle;

use self::redactions::Redactions;
use crate::{catalog, config::Config, server, signals};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How long lists wait at the start for sources that must be asked with a token, and how often those are looked at.
const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(3);
const FIRST_LIST_POLL: Duration = Duration::from_millis(20);
/// A failure may pass with no change that is watched: a missing file appears.
const RETRY_AFTER: Duration = Duration::from_secs(60);

struct Reloader {
    /// What is being served. Edits to the file count only on SIGHUP, since they may be unfinished.
    config: Config,
    /// What `config` says about tools.
    settings: Settings,
    tools: Tools,
    watch: FileWatcher,
    poller: Poller,
    failed: Option<Instant>,
    redactions: Redactions,
}

/// Reloads until the handle is dropped.
pub fn start(config: &Config, tools: &Tools) -> anyhow::Result<AbortOnDropHandle<()>> {
    let mut hangups = signals::hangups()?;
    let (watch, poller) = (FileWatcher::new(&tools.catalog()), Poller::new(tools));
    let mut reloader = Reloader {
        config: config.clone(),
        settings: config.tool_settings()?,
        tools: tools.clone(),
        watch,
        poller,
        failed: None,
        redactions: Redactions::of(&tools.catalog()),
    };
    let (mut held_lists, started) = (Some(tools.hold_lists()), Instant::now());
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let is_waiting = || reloader.poller.awaits_first_list(&reloader.settings);
            held_lists = held_lists.filter(|_| started.elapsed() < FIRST_LIST_TIMEOUT && is_waiting());
            let pause = if held_lists.is_some() { FIRST_LIST_POLL } else { LOOK_EVERY };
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
            return self.reread(self.config.reloaded()?, true);
        }
        let is_retry = self.failed.is_some_and(|at| at.elapsed() >= RETRY_AFTER);
        if self.watch.has_changed() || is_retry {
            self.failed = Some(Instant::now());
            return self.reread(self.config.clone(), false);
        }
        let Some(update) = self.poller.next(&self.settings) else { return Ok(()) };
        self.adopt(&update).inspect_err(|error| self.poller.refuse(update, format!("{error:#}")))
    }

    fn reread(&mut self, config: Config, is_asked: bool) -> anyhow::Result<()> {
        let cache = catalog::fetched(&config, DocumentCache::of(&self.tools.catalog()))?;
        let catalog = catalog::served_from(&config, &cache)?;
        self.swap(config, catalog, is_asked)?;
        (self.poller, self.failed) = (Poller::new(&self.tools), None);
        Ok(())
    }

    /// Changes one source and leaves the others as they are, so that its faults cannot hold them back.
    fn adopt(&mut self, update: &Update) -> anyhow::Result<()> {
        let catalog =
            catalog::served_from(&self.config, &DocumentCache::of(&self.tools.catalog()).with(update))?;
        let source = catalog.sources().iter().find(|source| source.name == update.source);
        if let Some(cause) = source.and_then(|source| source.down.as_ref()) {
            anyhow::bail!("{cause}");
        }
        self.swap(self.config.clone(), catalog, false)
    }

    fn swap(&mut self, config: Config, catalog: Catalog, is_asked: bool) -> anyhow::Result<()> {
        // Under a lock, only reviewed tools are served.
        let lock = Location::File(config.dir.join(LOCK_FILE));
        let is_approved = is_asked || catalog.documents().iter().any(|document| document.location == lock);
        if !is_approved {
            self.redactions.check(&catalog)?;
        }
        let (watch, tools) = (FileWatcher::new(&catalog), catalog.tools().len());
        let settings = config.tool_settings()?;
        self.tools.replace(&settings, catalog).map_err(|error| config.locate(error))?;
        if is_asked {
            self.redactions = Redactions::default();
        }
        self.redactions.note(&self.tools.catalog());
        if (config.resources(), config.scopes()) != (self.config.resources(), self.config.scopes())
            || server::call_deadline(&config) > server::call_deadline(&self.config)
        {
            tracing::warn!(
                "a new endpoint, a new scope or a longer `timeout` takes effect at the next restart"
            );
        }
        (self.config, self.settings, self.watch) = (config, settings, watch);
        tracing::info!(tools, "reloaded");
        Ok(())
    }
}
