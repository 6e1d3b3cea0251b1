//! The running service: the surface that it serves now, and the pipeline that its calls go through.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use doorward_catalog::Catalog;
use doorward_channel::Channel;
use doorward_proto::identity::v1::Caller;
use doorward_quota::MemoryBudget;
use doorward_support::{Clock, Keyring, db::Database, housekeeping::Job};
use tokio::sync::RwLock;
use tokio_util::task::TaskTracker;

use crate::{
    approvals,
    audit::Recorder,
    call::Pipeline,
    embeddings,
    personal::PersonalSurfaces,
    results,
    scripts::{self, Scripts},
    settings::{Settings, SetupError},
    surface::Surface,
    upstream::{Clients, mcp},
};

#[derive(Clone)]
pub struct Tools(Arc<State>);

struct State {
    surface: ArcSwap<Surface>,
    personal: Arc<ArcSwap<PersonalSurfaces>>,
    /// Held for writing while the first surface is about to be replaced.
    settling: Arc<RwLock<()>>,
    clients: Clients,
    pipeline: Arc<Pipeline>,
    scripts: Scripts,
}

pub struct Dependencies {
    pub db: Database,
    pub keyring: Keyring,
    /// The tokens role, which also serves limits.
    pub tokens: Channel,
    pub audit: Channel,
    pub clock: Clock,
    pub memory: MemoryBudget,
}

impl Tools {
    /// `catalog` is what [`load_catalog`](crate::load_catalog) made of the same settings.
    pub fn new(
        settings: &Settings,
        catalog: Catalog,
        dependencies: Dependencies,
    ) -> Result<Self, SetupError> {
        let Dependencies { db, keyring, tokens, audit, clock, memory } = dependencies;
        let clients = Clients::new(settings, db.clone(), keyring.clone(), clock.clone())?;
        let surface = Arc::new(Surface::new(settings, catalog, &clients)?);
        let personal = Arc::new(ArcSwap::from_pointee(PersonalSurfaces::new(Arc::clone(&surface), settings)));
        let journals = scripts::Store::new(db.clone(), keyring.clone(), clock.clone());
        let pipeline = Arc::new(Pipeline {
            recorder: Recorder::start(audit),
            approvals: approvals::Store::new(db.clone(), keyring.clone(), clock.clone()),
            embeddings: embeddings::Store::new(db.clone(), clock.clone()),
            results: results::Store::new(db, keyring, clock.clone(), settings.surface.max_stored_bytes),
            relay: Arc::clone(&clients.mcp.relay),
            tokens,
            clock,
            memory,
            tasks: TaskTracker::new(),
        });
        let scripts =
            Scripts::new(Arc::clone(&pipeline), Arc::clone(&personal), settings.script_limits, journals);
        Ok(Self(Arc::new(State {
            surface: ArcSwap::new(surface),
            personal,
            settling: Arc::default(),
            clients,
            pipeline,
            scripts,
        })))
    }

    /// Serves `catalog` from now on. Calls under way finish as they began, and a failure changes nothing.
    pub fn replace(&self, settings: &Settings, catalog: Catalog) -> Result<(), SetupError> {
        let surface = Surface::new(settings, catalog, &self.0.clients)?;
        let surface = Arc::new(surface.following(&self.surface()));
        self.0.personal.store(PersonalSurfaces::new(Arc::clone(&surface), settings).into());
        self.0.surface.store(surface);
        Ok(())
    }

    pub(crate) fn pipeline(&self) -> &Pipeline {
        &self.0.pipeline
    }

    pub(crate) fn scripts(&self) -> &Scripts {
        &self.0.scripts
    }

    pub(crate) fn surface(&self) -> Arc<Surface> {
        self.0.surface.load_full()
    }

    /// Until the guard is dropped, lists wait, and so do calls of what is not known yet. Many clients list only once.
    pub fn hold_lists(&self) -> impl Send + use<> {
        Arc::clone(&self.0.settling).try_write_owned()
    }

    /// With what servers list to this caller, and once lists are no longer held.
    pub(crate) async fn surface_for(&self, caller: &Caller) -> Arc<Surface> {
        drop(self.0.settling.read().await);
        let personal = self.0.personal.load_full();
        Box::pin(personal.of(caller, &self.pipeline().tokens)).await
    }

    pub async fn catalog_for(&self, caller: &Caller) -> Arc<Catalog> {
        Arc::clone(&self.surface_for(caller).await.catalog)
    }

    pub fn housekeeping(&self) -> Vec<Job> {
        let Pipeline { results, approvals, embeddings, relay, .. } = self.pipeline();
        vec![
            results.housekeeping(),
            approvals.housekeeping(),
            embeddings.housekeeping(),
            self.scripts().housekeeping(),
            relay.mailbox.housekeeping(),
        ]
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.0.surface.load().catalog)
    }

    /// Waits for calls whose callers have hung up, and for outcomes that are still to be recorded.
    pub async fn drain(&self, timeout: Duration) {
        self.pipeline().tasks.close();
        if tokio::time::timeout(timeout, self.pipeline().tasks.wait()).await.is_err() {
            tracing::warn!(
                calls = self.pipeline().tasks.len(),
                "stopping with outcomes that were not recorded"
            );
        }
        mcp::stop_processes().await;
    }
}
