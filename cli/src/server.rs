//! Runs every role in one process.

mod probes;
mod roles;
pub mod split;
mod tls;
mod webhooks;

use std::{io::ErrorKind, net::SocketAddr, time::Duration};

use anyhow::anyhow;
use doorward_audit::Forwarder;
use doorward_channel::Channel;
use doorward_edge::Services;
use doorward_protocol::Site;
use doorward_support::housekeeping;
use doorward_tokens::AcmeSettings;
use doorward_tools::Tools;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub use self::roles::{
    Stores, call_deadline, sign_in, validate_oauth, validate_tls, validate_tools, validate_webhooks,
};
use self::roles::{edge_settings, maintain_audit, tokens_role};
pub use self::webhooks::subscriptions;
use crate::{catalog, config::Config, reload, signals};

async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    // The usual allowance of 1,024 files would run out before any limit of ours, and take the database with it.
    if let Err(cause) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!(%cause, "could not raise the limit on open files");
    }
    TcpListener::bind(address).await.map_err(|cause| match cause.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("cannot listen on {address}: it is in use; stop what has it, or choose another address")
        }
        _ => anyhow!("cannot listen on {address}: {cause}"),
    })
}

/// A server that has its port and has found nothing wrong, but does not answer yet.
pub struct Server {
    listener: TcpListener,
    edge: doorward_edge::Settings,
    housekeeping: housekeeping::Settings,
    forwarders: Vec<Forwarder>,
    acme: Option<AcmeSettings>,
    call_deadline: Duration,
    stop: CancellationToken,
    _reloading: AbortOnDropHandle<()>,
    pub stores: Stores,
    pub tools: Tools,
}

impl Server {
    pub async fn prepare(config: &Config) -> anyhow::Result<Self> {
        let catalog = catalog::served(config)?;
        let listener = listen(config.server.listen).await?;
        let edge = edge_settings(config, listener.local_addr()?)?;
        let forwarders = webhooks::forwarders(config, edge.site.public())?;
        let acme = tls::acme_settings(config, &edge.site)?;
        let sign_in = sign_in(config)?;
        let stores = Stores::open_at(config, edge.site.clone()).await?;
        let stores = Stores { tokens: stores.tokens.with_sign_in(sign_in), ..stores };
        let tools = stores.tools(config, catalog)?;
        let (stop, _reloading) = (signals::stop()?, reload::start(config, &tools)?);
        let housekeeping = config.housekeeping.clone();
        Ok(Self {
            listener,
            edge,
            housekeeping,
            forwarders,
            acme,
            call_deadline: call_deadline(config),
            stop,
            _reloading,
            stores,
            tools,
        })
    }

    pub fn site(&self) -> &Site {
        &self.edge.site
    }

    pub fn address(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    pub fn mcp_url(&self) -> String {
        self.edge.site.public().url(self.edge.site.default_resource())
    }

    /// Serves until SIGINT or SIGTERM, then finishes what has begun.
    pub async fn run(self) -> anyhow::Result<Stores> {
        tracing::info!(url = self.mcp_url(), tools = self.tools.catalog().tools().len(), "serving");
        let Stores { tokens, db, audit, trail } = &self.stores;
        let (token_routes, mut jobs) = tokens_role(tokens, db, audit.clone(), &self.housekeeping);
        jobs.extend(self.tools.housekeeping());
        let services = Services {
            tokens: Channel::local(tls::with_acme(token_routes, tokens, self.acme)),
            tools: self.tools.channel().with_deadline(self.call_deadline),
            audit: self.stores.audit.clone(),
        };
        let drained = CancellationToken::new();
        let serve = async {
            let _drained = drained.drop_guard_ref();
            let served = doorward_edge::serve(self.listener, self.edge, services, self.stop).await;
            self.tools.drain(self.call_deadline).await;
            served
        };
        let maintenance = drained.run_until_cancelled(maintain_audit(
            trail,
            db,
            &self.housekeeping,
            jobs,
            &self.forwarders,
        ));
        tokio::join!(serve, tokens.run(drained.clone()), maintenance).0?;
        Ok(self.stores)
    }
}
