//! Swaps the catalogue when a source's definitions change, and reads the configuration again on SIGHUP. A version that
//! cannot be served is reported, and the one before it goes on serving.

mod redactions;

use std::time::{Duration, Instant};

use doorward_catalog::{Catalog, Location};
use doorward_gates::LOCK_FILE;
use doorward_tools::{DocumentCache, FileWatcher, Poller, Tools, Update};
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
    tools: Tools,
    watch: FileWatcher,
    poller: Poller,
    failed: Option<Instant>,
    redactions: Redactions,
}

/// Reloads until the handle is dropped.
pub fn start(config: &Config, tools: &Tools) -> anyhow::Result<AbortOnDropHandle<()>> {
    let mut hangups = signals::hangups()?;
    let (watch, poller) = (FileWatcher::new(&tools.catalog()), Poller::new(tools, &config.tool_settings()?));
    let mut reloader = Reloader {
        config: config.clone(),
        tools: tools.clone(),
        watch,
        poller,
        failed: None,
        redactions: Redactions::of(&tools.catalog()),
    };
    let (mut held_lists, started) = (Some(tools.hold_lists()), Instant::now());
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let is_waiting = || reloader.poller.awaits_first_list();
            held_lists = held_lists.filter(|_| started.elapsed() < FIRST_LIST_TIMEOUT && is_waiting());
            let pause = if held_lists.is_some() { FIRST_LIST_POLL } else { LOOK_EVERY };
            let is_asked = tokio::time::timeout(pause, hangups.recv()).await.is_ok();
            let look = tokio::task::spawn_blocking(move || {
                if let Err(error) = reloader.look(is_asked) {
                    report(&error);
                }
                reloader
            });
            let Ok(again) = look.await else { return };
            reloader = again;
        }
    })))
}

fn report(error: &anyhow::Error) {
    tracing::error!(cause = format!("{error:#}"), "cannot reload; the old tools are still served");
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
        let updates = self.poller.updates();
        self.adopt_or_refuse(updates);
        Ok(())
    }

    /// Each attempt builds the whole catalogue, so updates are tried together, and then in halves to find a bad one.
    fn adopt_or_refuse(&mut self, mut updates: Vec<Update>) {
        if updates.is_empty() {
            return;
        }
        let Err(error) = self.adopt(&updates) else { return };
        if updates.len() > 1 {
            let later = updates.split_off(updates.len() / 2);
            self.adopt_or_refuse(updates);
            self.adopt_or_refuse(later);
        } else if let Some(update) = updates.pop() {
            report(&error);
            self.poller.refuse(update, format!("{error:#}"));
        }
    }

    fn reread(&mut self, config: Config, is_asked: bool) -> anyhow::Result<()> {
        let cache = catalog::fetched(&config, DocumentCache::of(&self.tools.catalog()))?;
        let catalog = catalog::served_from(&config, &cache)?;
        self.swap(config, catalog, is_asked)?;
        (self.poller, self.failed) = (Poller::new(&self.tools, &self.config.tool_settings()?), None);
        Ok(())
    }

    /// Changes these sources, and leaves the others as they are.
    fn adopt(&mut self, updates: &[Update]) -> anyhow::Result<()> {
        let catalog =
            catalog::served_from(&self.config, &DocumentCache::of(&self.tools.catalog()).with(updates))?;
        let is_updated = |name: &str| updates.iter().any(|update| update.source == name);
        let mut down = catalog.sources().iter().filter(|source| source.down.is_some());
        if let Some(cause) =
            down.find(|source| is_updated(&source.name)).and_then(|source| source.down.as_ref())
        {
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
        (self.config, self.watch) = (config, watch);
        catalog::release_memory();
        tracing::info!(tools, "reloaded");
        Ok(())
    }
}
