//! Swaps the catalogue when a document changes, and reads the configuration again on SIGHUP. A version that
//! cannot be served is reported, and the one before it goes on serving.

use std::time::{Duration, Instant};

use doorward_tools::{Tools, Watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{config::Config, server, signals};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A failure may pass with no change that is watched: a server comes back, or a missing file appears.
const RETRY_AFTER: Duration = Duration::from_secs(60);

struct Reloader {
    /// What is being served. Edits to the file count only on SIGHUP, since they may be unfinished.
    config: Config,
    tools: Tools,
    watch: Watch,
    failed: Option<Instant>,
}

/// Reloads until the handle is dropped.
pub fn start(config: &Config, tools: &Tools) -> std::io::Result<AbortOnDropHandle<()>> {
    let mut hangups = signals::hangups()?;
    let watch = Watch::new(&tools.catalog());
    let mut reloader = Reloader { config: config.clone(), tools: tools.clone(), watch, failed: None };
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let is_asked = tokio::time::timeout(LOOK_EVERY, hangups.recv()).await.is_ok();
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
            return self.swap(self.config.reloaded()?);
        }
        let is_retry = self.failed.is_some_and(|at| at.elapsed() >= RETRY_AFTER);
        if self.watch.has_changed(&self.config.tool_settings()) || is_retry {
            self.failed = Some(Instant::now());
            self.swap(self.config.clone())?;
        }
        Ok(())
    }

    fn swap(&mut self, config: Config) -> anyhow::Result<()> {
        let catalog = server::catalog(&config)?;
        let (watch, tools) = (Watch::new(&catalog), catalog.tools().len());
        self.tools.replace(&config.tool_settings(), catalog).map_err(|error| config.locate(error))?;
        if (config.resources(), config.scopes()) != (self.config.resources(), self.config.scopes())
            || server::call_deadline(&config) > server::call_deadline(&self.config)
        {
            tracing::warn!(
                "a new endpoint, a new scope or a longer `timeout` takes effect at the next restart"
            );
        }
        (self.config, self.watch, self.failed) = (config, watch, None);
        tracing::info!(tools, "reloaded");
        Ok(())
    }
}
