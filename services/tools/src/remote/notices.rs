//! Hears an MCP source say that its lists have changed, so that the change need not wait for a poll.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio_util::task::AbortOnDropHandle;

use super::fetch::TIMEOUT;
use crate::{Settings, Tools, credential::Credential, upstream::mcp::Inquiry};

const RECONNECT_AFTER: Duration = Duration::from_secs(2);

pub struct Notices {
    has_changed: Arc<AtomicBool>,
    _task: AbortOnDropHandle<Option<()>>,
}

impl Notices {
    /// `None` for any other kind of source, and for one that is never to be asked again.
    pub fn start(tools: &Tools, name: &str, settings: &Settings) -> Option<Self> {
        let source =
            settings.sources.get(name).filter(|source| source.mcp.is_some() && !source.poll.is_zero())?;
        let (poll, tools) = (source.poll, tools.clone());
        let has_changed = Arc::new(AtomicBool::new(false));
        let (name, settings, flag) = (name.to_owned(), settings.clone(), Arc::clone(&has_changed));
        let task = tokio::spawn(async move {
            loop {
                let opened = tokio::time::timeout(TIMEOUT, connect(&tools, &name, &settings)).await;
                let is_silent = match opened {
                    Ok(Some(inquiry)) => {
                        inquiry.listen(|| flag.store(true, Ordering::Relaxed)).await.is_none()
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

async fn connect(tools: &Tools, name: &str, settings: &Settings) -> Option<Inquiry> {
    let mut source = settings.sources.get(name)?.clone();
    if source.is_described_with_a_token() {
        let surface = tools.surface();
        let index = surface.catalog.sources().iter().position(|info| info.name == name)?;
        surface.credentials[index].introduce(&tools.tokens(), &mut source).await;
    }
    let url = source.mcp.as_ref()?;
    let credential = Credential::for_document(name, &source, url, settings.dir_of(&source)).ok()?;
    Inquiry::open(name, url, Arc::new(credential), settings).await.ok()
}
