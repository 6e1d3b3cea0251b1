//! Runs one role in a process of its own.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use doorward_audit::Audit;
use doorward_channel::{Channel, NotSent};
use doorward_edge::Services;
use doorward_grpc::Network;
use doorward_support::{Clock, db::Database, housekeeping};
use doorward_tokens::Tokens;
use sea_orm::DbErr;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::service::Routes;

use super::{call_deadline, listen, probes, roles, tls, webhooks};
use crate::{catalog, config::Config, reload, signals, storage};

/// For calls under way at shutdown, other than tool calls.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);
const DATABASE_RETRY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Role {
    /// HTTP: MCP, OAuth and pages
    Edge,
    /// People, credentials, sessions and rate limits
    Tokens,
    /// Calls to the APIs
    Tools,
    /// The audit trail
    Audit,
}

impl Role {
    /// Whose services it answers.
    pub fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Edge => &[],
            Self::Tokens => &["doorward.tokens.v1", "doorward.limits.v1"],
            Self::Tools => &["doorward.tools.v1"],
            Self::Audit => &["doorward.audit.v1"],
        }
    }
}

/// Serves until SIGINT or SIGTERM, then finishes what has begun.
pub async fn run(role: Role, config: &Config) -> anyhow::Result<()> {
    let network = config.network()?;
    let stop = signals::stop()?;
    match role {
        Role::Edge => edge(config, &network, stop).await,
        Role::Tokens => tokens(config, &network, stop).await,
        Role::Tools => tools(config, &network, stop).await,
        Role::Audit => audit(config, &network, stop).await,
    }
}

async fn edge(config: &Config, network: &Network, stop: CancellationToken) -> anyhow::Result<()> {
    let services = Services {
        tokens: network.connect("grpc.tokens", &config.grpc.tokens)?,
        tools: network.connect("grpc.tools", &config.grpc.tools)?.with_deadline(config.grpc.call_timeout),
        // Only pages need it.
        audit: if config.grpc.audit.0.is_empty() {
            let unset = || NotSent("this edge needs grpc.audit to show the audit trail".to_owned());
            Channel::new(move |_| Box::pin(std::future::ready(Err(unset().into()))))
        } else {
            network.connect("grpc.audit", &config.grpc.audit)?
        },
    };
    let listener = listen(config.server.listen).await?;
    let bound = listener.local_addr()?;
    let settings = roles::edge_settings(config, bound)?;
    tracing::info!(url = settings.site.public().url(settings.site.default_resource()), listen = %bound, "serving");
    Ok(doorward_edge::serve(listener, settings, services, stop).await?)
}

async fn tokens(config: &Config, network: &Network, stop: CancellationToken) -> anyhow::Result<()> {
    let backend = Backend::bind(Role::Tokens, config, network, &stop).await?;
    let audit = network.connect("grpc.audit", &config.grpc.audit)?;
    if config.server.public_url.is_none() {
        tracing::warn!(
            "OAuth and sign-in need server.public_url here: the URL at which clients reach the edges"
        );
    }
    let settings =
        roles::token_settings(config, config.site(config.server.listen)?, storage::keyring(config)?);
    let (sign_in, acme) = (roles::sign_in(config)?, tls::acme_settings(config, &settings.site)?);
    let Some(db) = backend.database(config).await? else { return Ok(()) };
    let tokens = Tokens::new(db.clone(), settings, audit.clone(), Clock::default())?.with_sign_in(sign_in);
    tokens.remove_demo().await?;
    let (routes, jobs) = roles::tokens_role(&tokens, &db, audit, &config.housekeeping);
    let routes = tls::with_acme(routes, &tokens, acme);
    let maintenance =
        stop.run_until_cancelled(housekeeping::run(db.clone(), Clock::default(), &config.housekeeping, jobs));
    // The background work stops with the server and not after it, because it holds streams open.
    tokio::join!(backend.serve(&db, routes, DRAIN_TIMEOUT), tokens.run(stop.clone()), maintenance).0?;
    // What fails stays queued, for another replica to deliver.
    _ = tokens.flush_events().await;
    Ok(())
}

async fn tools(config: &Config, network: &Network, stop: CancellationToken) -> anyhow::Result<()> {
    let backend = Backend::bind(Role::Tools, config, network, &stop).await?;
    let audit = network.connect("grpc.audit", &config.grpc.audit)?;
    let tokens = network.connect("grpc.tokens", &config.grpc.tokens)?;
    let deadline = call_deadline(config);
    ensure!(
        deadline <= config.grpc.call_timeout,
        "grpc.call_timeout must be at least {}, or an edge would give up before the slowest source does",
        humantime::format_duration(deadline)
    );
    let catalog = catalog::served(config)?;
    let Some(db) = backend.database(config).await? else { return Ok(()) };
    let tools = roles::tools(config, catalog, db.clone(), tokens, audit)?;
    let _reloading = reload::start(config, &tools)?;
    let maintenance = stop.run_until_cancelled(housekeeping::run(
        db.clone(),
        Clock::default(),
        &config.housekeeping,
        tools.housekeeping(),
    ));
    let (served, _) = tokio::join!(backend.serve(&db, tools.routes(), deadline), maintenance);
    tools.drain(deadline).await;
    served
}

async fn audit(config: &Config, network: &Network, stop: CancellationToken) -> anyhow::Result<()> {
    let backend = Backend::bind(Role::Audit, config, network, &stop).await?;
    // Only queries need it.
    let tokens = Some(&config.grpc.tokens).filter(|urls| !urls.0.is_empty());
    let tokens = tokens.map(|urls| network.connect("grpc.tokens", urls)).transpose()?;
    let forwarders = webhooks::forwarders(config, roles::command_site(config)?.public())?;
    let Some(db) = backend.database(config).await? else { return Ok(()) };
    let audit = tokens.into_iter().fold(roles::audit(config, db.clone()).await?, Audit::with_tokens);
    let maintenance = stop.run_until_cancelled(roles::maintain_audit(
        &audit,
        &db,
        &config.housekeeping,
        Vec::new(),
        &forwarders,
    ));
    tokio::join!(backend.serve(&db, audit.routes(), DRAIN_TIMEOUT), maintenance).0
}

/// A role behind the edge that has its ports and answers probes, but no calls yet.
struct Backend {
    server: doorward_grpc::Server,
    listener: TcpListener,
    is_ready: watch::Sender<bool>,
    stop: CancellationToken,
    _probes: AbortOnDropHandle<std::io::Result<()>>,
}

impl Backend {
    async fn bind(
        role: Role,
        config: &Config,
        network: &Network,
        stop: &CancellationToken,
    ) -> anyhow::Result<Self> {
        let server = network.server(role.packages())?;
        ensure!(config.database.url.is_some(), "split roles share one PostgreSQL database: set database.url");
        let address = config.grpc.listen.context("this role needs grpc.listen, such as 127.0.0.1:50051")?;
        let (listener, http) = (listen(address).await?, listen(config.server.listen).await?);
        tracing::info!(url = format!("http://{}", http.local_addr()?), grpc = %listener.local_addr()?, "serving");
        let (is_ready, readiness) = watch::channel(false);
        let _probes = AbortOnDropHandle::new(tokio::spawn(probes::serve(http, readiness)));
        Ok(Self { server, listener, is_ready, stop: stop.clone(), _probes })
    }

    /// Waits for it as long as it takes. `None` means that a signal came first.
    async fn database(&self, config: &Config) -> anyhow::Result<Option<Database>> {
        let wait = async {
            loop {
                match storage::database(config).await {
                    Err(error) if error.is::<DbErr>() => {
                        tracing::warn!(cause = format!("{error:#}"), "waiting for the database");
                    }
                    outcome => return outcome,
                }
                tokio::time::sleep(DATABASE_RETRY).await;
            }
        };
        self.stop.run_until_cancelled(wait).await.transpose()
    }

    async fn serve(self, db: &Database, routes: Routes, drain_timeout: Duration) -> anyhow::Result<()> {
        self.is_ready.send_replace(true);
        let report = async {
            self.stop.run_until_cancelled(probes::follow_database(db, &self.is_ready)).await;
            self.is_ready.send_replace(false);
        };
        let serve = async {
            let _stops_with_it = self.stop.drop_guard_ref();
            self.server.run(self.listener, routes, self.is_ready.subscribe(), &self.stop, drain_timeout).await
        };
        tokio::join!(serve, report).0.map_err(|cause| anyhow!(cause))
    }
}
