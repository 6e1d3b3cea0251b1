//! Hears an MCP source say that its lists have changed, so that the change need not wait for a poll.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio_util::task::AbortOnDropHandle;

use super::fetch::{self, Fetcher, TIMEOUT};
use crate::{credential::Credential, service::Tools, settings::SourceSettings, upstream::mcp::Discovery};

const RECONNECT_AFTER: Duration = Duration::from_secs(2);

pub struct ChangeListener {
    has_changed: Arc<AtomicBool>,
    _task: AbortOnDropHandle<Option<()>>,
}

impl ChangeListener {
    /// `None` for any other kind of source, and for one that is never to be asked again.
    pub fn start(tools: &Tools, source: &SourceSettings, fetcher: &Arc<Fetcher>) -> Option<Self> {
        if !source.is_mcp() || source.poll.is_zero() {
            return None;
        }
        let (poll, tools) = (source.poll, tools.clone());
        let has_changed = Arc::new(AtomicBool::new(false));
        let (source, fetcher, flag) = (source.clone(), Arc::clone(fetcher), Arc::clone(&has_changed));
        let task = tokio::spawn(async move {
            loop {
                let opened = tokio::time::timeout(TIMEOUT, connect(&tools, source.clone(), &fetcher)).await;
                let is_silent = match opened {
                    Ok(Some(discovery)) => {
                        discovery.listen(|| flag.store(true, Ordering::Relaxed)).await.is_none()
                    }
                    _ => false,
                };
                tokio::time::sleep(if is_silent { poll.max(RECONNECT_AFTER) } else { RECONNECT_AFTER }).await;
            }
        });
        Some(Self { has_changed, _task: AbortOnDropHandle::new(task) })
    }

    /// Whether there has been one since this was last asked.
    pub fn take(&self) -> bool {
        self.has_changed.swap(false, Ordering::Relaxed)
    }
}

async fn connect(tools: &Tools, mut source: SourceSettings, fetcher: &Fetcher) -> Option<Discovery> {
    add_own_token(tools, &mut source).await;
    let url = source.address()?;
    let credential = Credential::for_document(&source, url).ok()?;
    fetch::connect(&source, &Arc::new(credential), fetcher, TIMEOUT).await.ok()
}

/// Gives a source that needs it Doorward's own credential as its `document_headers`, if one can be had just now.
pub async fn add_own_token(tools: &Tools, source: &mut SourceSettings) {
    let surface = tools.surface();
    if let Some(running) = surface.source_named(&source.name).filter(|_| source.needs_token_to_list())
        && let Some(credential) = running.credentials.for_doorward(&tools.pipeline().tokens).await
    {
        source.document_headers.extend(credential.headers());
    }
}
