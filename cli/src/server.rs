//! Builds each role, the same way for both layouts, and runs them all in one process.

mod probes;
pub mod split;

use std::{
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, ensure};
use doorward_audit::Audit;
use doorward_catalog::Catalog;
use doorward_edge::{Branding, ServerInfo, Services};
use doorward_limits::Limits;
use doorward_proto::{Channel, Site};
use doorward_support::{Keyring, housekeeping};
use doorward_tokens::{SignIn, Tokens};
use doorward_tools::{Copies, Dependencies, SetupError, Tools};
use sea_orm::DatabaseConnection;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tonic::service::Routes;

use crate::{config::Config, reload, signals, storage};

/// What a call may take besides its API's own deadline: its two audit commits.
const CALL_OVERHEAD: Duration = Duration::from_secs(15);

/// The services that stand on the database alone.
pub struct Stores {
    pub audit: Channel,
    pub tokens: Tokens,
    db: DatabaseConnection,
}

impl Stores {
    /// For a command, which listens nowhere and so needs no public URL.
    pub async fn open(config: &Config) -> anyhow::Result<Self> {
        let listen = config.server.listen;
        let local =
            if listen.ip().is_loopback() { listen } else { (Ipv4Addr::LOCALHOST, listen.port()).into() };
        Self::open_at(config, config.site(local)?).await
    }

    pub async fn open_at(config: &Config, site: Site) -> anyhow::Result<Self> {
        let settings = token_settings(config, site)?;
        let db = storage::database(config).await?;
        let audit = Channel::local(Audit::new(db.clone()).routes());
        let tokens = Tokens::new(db.clone(), settings, audit)?;
        let audit =
            Channel::local(Audit::new(db.clone()).with_tokens(Channel::local(tokens.routes())).routes());
        Ok(Self { db, audit, tokens })
    }

    pub fn tools(&self, config: &Config, catalog: Catalog) -> anyhow::Result<Tools> {
        let (tokens, _) = tokens_role(&self.tokens, &self.db, &config.housekeeping);
        tools(config, catalog, self.db.clone(), Channel::local(tokens), self.audit.clone())
    }

    /// For a command that calls tools. It reads a provider's secret only if a source's token comes from there.
    pub fn able_to_refresh_logins(self, config: &Config) -> anyhow::Result<Self> {
        if !config.has_auth(doorward_tools::Auth::uses_login) {
            return Ok(self);
        }
        Ok(Self { tokens: self.tokens.with_sign_in(sign_in(config)?), ..self })
    }

    /// The tokens service, for someone who may do anything.
    pub fn console(&self) -> Channel {
        Channel::local(self.tokens.routes()).for_console()
    }
}

fn token_settings(config: &Config, site: Site) -> anyhow::Result<doorward_tokens::Settings> {
    Ok(doorward_tokens::Settings {
        keyring: storage::keyring(config)?,
        site,
        oauth: config.oauth.clone(),
        outbound: config.outbound.clone(),
        dir: config.dir.clone(),
    })
}

fn sign_in(config: &Config) -> anyhow::Result<SignIn> {
    SignIn::new(&config.sign_in_settings()?, &config.outbound, &config.dir).map_err(anyhow::Error::msg)
}

/// What the `tokens` role serves, and what it tidies.
fn tokens_role(
    tokens: &Tokens,
    db: &DatabaseConnection,
    settings: &housekeeping::Settings,
) -> (Routes, Vec<housekeeping::Job>) {
    let limits = Limits::new(db.clone());
    let mut jobs = tokens.housekeeping(settings);
    jobs.extend(limits.housekeeping(settings));
    (tokens.routes().add_service(limits.service()), jobs)
}

/// Finds what would keep the tools service from starting, with no database or other role.
pub fn rehearse_tools(config: &Config, catalog: Catalog) -> anyhow::Result<()> {
    let nobody = Channel::local(Routes::default());
    let (db, keyring) = (DatabaseConnection::default(), Keyring::new(&"seals nothing".into(), &[]));
    let dependencies = Dependencies { db, keyring, tokens: nobody.clone(), audit: nobody };
    Tools::new(&config.tool_settings(), catalog, dependencies).map(drop).map_err(|error| config.locate(error))
}

fn tools(
    config: &Config,
    catalog: Catalog,
    db: DatabaseConnection,
    tokens: Channel,
    audit: Channel,
) -> anyhow::Result<Tools> {
    let dependencies = Dependencies { db, keyring: storage::keyring(config)?, tokens, audit };
    Tools::new(&config.tool_settings(), catalog, dependencies).map_err(|error| config.locate(error))
}

/// Reads no secret and no document, since an edge that runs by itself has neither.
fn edge_settings(config: &Config, bound: SocketAddr) -> anyhow::Result<doorward_edge::Settings> {
    Ok(doorward_edge::Settings {
        site: config.site(bound)?,
        oauth: config.oauth_features(),
        branding: Branding::load(&config.branding, &config.dir).map_err(anyhow::Error::msg)?.into(),
        server: ServerInfo {
            name: config.surface.name.clone(),
            version: config.surface.version.to_string(),
            instructions: config.surface.instructions.clone(),
            endpoint_instructions: config.endpoint_instructions(),
        },
        mcp: config.mcp_settings(),
        limits: config.limits.clone(),
        max_requests: config.server.max_requests.get(),
    })
}

async fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// The tools to serve: those of the sources that are up, less any that the lock withholds.
pub fn catalog(config: &Config) -> anyhow::Result<Catalog> {
    if config.sources_are_given {
        return whole_catalog(config);
    }
    catalog_from(config, &fetched(config, Copies::default())?)
}

/// Remote definitions as they are now, or else as `earlier` has them.
pub fn fetched(config: &Config, earlier: Copies) -> anyhow::Result<Copies> {
    earlier.refreshed(&config.tool_settings()).map_err(|error| config.locate(error))
}

pub fn catalog_from(config: &Config, copies: &Copies) -> anyhow::Result<Catalog> {
    let mut catalog = load(config, |settings| doorward_tools::load_from_copies(settings, copies))?;
    for source in catalog.sources() {
        if let Some(cause) = &source.down {
            tracing::warn!(source = source.name, cause, "a source is down, so its tools are not served");
        }
    }
    for setting in catalog.unconfirmed() {
        tracing::warn!(cause = %setting, "a setting fits no tool, unless a source that is down has it");
    }
    if !config.sources_are_given {
        crate::lock::enforce(&config.dir, &mut catalog)?;
    }
    Ok(catalog)
}

/// Every tool of every source, whatever the lock says. It fails if a source is down.
pub fn whole_catalog(config: &Config) -> anyhow::Result<Catalog> {
    load(config, doorward_tools::load_catalog)
}

/// Also names each operation that is not served.
fn load(
    config: &Config,
    build: impl FnOnce(&doorward_tools::Settings) -> Result<Catalog, SetupError>,
) -> anyhow::Result<Catalog> {
    ensure!(
        !config.sources.is_empty(),
        "there is no API to serve: run `doorward init --openapi FILE`, or pass --openapi to `doorward serve`"
    );
    let catalog = build(&config.tool_settings()).map_err(|error| config.locate(error))?;
    for skipped in catalog.skipped() {
        eprintln!("warning: {}", crate::output::printable(&skipped.to_string()));
    }
    Ok(catalog)
}

pub fn call_deadline(config: &Config) -> Duration {
    config
        .sources
        .values()
        .map(|source| source.timeout)
        .max()
        .unwrap_or_default()
        .saturating_add(CALL_OVERHEAD)
}

/// A server that has its port and has found nothing wrong, but does not answer yet.
pub struct Server {
    listener: TcpListener,
    edge: doorward_edge::Settings,
    housekeeping: housekeeping::Settings,
    call_deadline: Duration,
    stop: CancellationToken,
    _reloading: AbortOnDropHandle<()>,
    pub stores: Stores,
    pub tools: Tools,
}

impl Server {
    pub async fn prepare(config: &Config) -> anyhow::Result<Self> {
        let catalog = catalog(config)?;
        let listener = listen(config.server.listen).await?;
        let edge = edge_settings(config, listener.local_addr()?)?;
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
        let Stores { tokens, db, .. } = &self.stores;
        let (token_routes, mut jobs) = tokens_role(tokens, db, &self.housekeeping);
        jobs.extend(Audit::new(db.clone()).housekeeping(&self.housekeeping));
        jobs.extend(self.tools.housekeeping());
        let services = Services {
            tokens: Channel::local(token_routes),
            tools: Channel::local(self.tools.routes()).with_deadline(self.call_deadline),
        };
        let drained = CancellationToken::new();
        let serve = async {
            let _drained = drained.drop_guard_ref();
            let served = doorward_edge::serve(self.listener, self.edge, services, self.stop).await;
            self.tools.drain(self.call_deadline).await;
            served
        };
        let tidy = drained.run_until_cancelled(housekeeping::run(db, &self.housekeeping, jobs));
        tokio::join!(serve, tokens.run(drained.clone()), tidy).0?;
        Ok(self.stores)
    }
}
