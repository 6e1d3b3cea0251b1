//! Builds each role from the configuration, the same way for both layouts and for commands.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::OnceLock,
    time::Duration,
};

use doorward_audit::{Audit, Forwarder};
use doorward_catalog::{self as catalog, Catalog};
use doorward_channel::Channel;
use doorward_edge::{Branding, ServerInfo};
use doorward_limits::Limits;
use doorward_proto::identity::v1::Role;
use doorward_protocol::Site;
use doorward_quota::ProcessMemory;
use doorward_support::{Clock, Keyring, db::Database, housekeeping};
use doorward_tokens::{SignIn, Tokens};
use doorward_tools::{Dependencies, Tools};
use tonic::service::Routes;

use super::{tls, webhooks};
use crate::{
    config::{CALL_OVERHEAD, Config},
    storage,
};

/// The services that stand on the database alone.
pub struct Stores {
    pub audit: Channel,
    pub tokens: Tokens,
    pub(super) db: Database,
    pub(super) trail: Audit,
}

impl Stores {
    pub async fn open(config: &Config) -> anyhow::Result<Self> {
        Self::open_at(config, command_site(config)?).await
    }

    pub async fn open_at(config: &Config, site: Site) -> anyhow::Result<Self> {
        let settings = token_settings(config, site, storage::keyring(config)?);
        let db = storage::database(config).await?;
        let trail = audit(config, db.clone()).await?;
        let tokens = Tokens::new(db.clone(), settings, trail.channel(), Clock::default())?;
        let audit = trail.clone().with_tokens(Channel::local(tokens.routes())).channel();
        Ok(Self { db, audit, tokens, trail })
    }

    pub fn tools(&self, config: &Config, catalog: Catalog) -> anyhow::Result<Tools> {
        let (tokens, _) = tokens_role(&self.tokens, &self.db, self.audit.clone(), &config.housekeeping);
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

/// The roles of one process share one budget.
fn memory(config: &Config) -> ProcessMemory {
    static MEMORY: OnceLock<ProcessMemory> = OnceLock::new();
    let given = config.server.memory_budget_bytes;
    MEMORY
        .get_or_init(|| given.map_or_else(ProcessMemory::default, |bytes| ProcessMemory::new(bytes.get())))
        .clone()
}

/// A command's rows too must come after the start of a new webhook's cursor.
pub(super) async fn audit(config: &Config, db: Database) -> anyhow::Result<Audit> {
    let audit = Audit::new(db, Clock::default()).with_subscriptions(webhooks::subscriptions(config));
    audit.prepare().await?;
    Ok(audit)
}

/// A command listens nowhere, and so needs no public URL.
pub(super) fn command_site(config: &Config) -> anyhow::Result<Site> {
    let listen = config.server.listen;
    config.site(if listen.ip().is_loopback() { listen } else { (Ipv4Addr::LOCALHOST, listen.port()).into() })
}

pub(super) fn token_settings(config: &Config, site: Site, keyring: Keyring) -> doorward_tokens::Settings {
    doorward_tokens::Settings {
        keyring,
        site,
        approver: config.approvals.approver.map(|role| match role {
            catalog::Role::Viewer => Role::Viewer,
            catalog::Role::Editor => Role::Editor,
            catalog::Role::Admin => Role::Admin,
        }),
        oauth: config.oauth.clone(),
        outbound: config.outbound.clone(),
        dir: config.dir.clone(),
    }
}

pub fn sign_in(config: &Config) -> anyhow::Result<SignIn> {
    SignIn::new(&config.sign_in_settings()?, &config.outbound, &config.dir).map_err(anyhow::Error::msg)
}

/// What the `tokens` role serves, and its housekeeping.
pub(super) fn tokens_role(
    tokens: &Tokens,
    db: &Database,
    audit: Channel,
    settings: &housekeeping::Settings,
) -> (Routes, Vec<housekeeping::Job>) {
    let limits = Limits::new(db.clone(), audit, Clock::default());
    let mut jobs = tokens.housekeeping(settings);
    jobs.extend(limits.housekeeping(settings));
    (tokens.routes().add_service(limits.service()), jobs)
}

/// Does the `audit` role's background work, and `jobs` along with its own.
pub(super) async fn maintain_audit(
    audit: &Audit,
    db: &Database,
    settings: &housekeeping::Settings,
    mut jobs: Vec<housekeeping::Job>,
    forwarders: &[Forwarder],
) {
    jobs.extend(audit.housekeeping(settings));
    tokio::join!(
        audit.run(),
        audit.forward(forwarders),
        housekeeping::run(db.clone(), Clock::default(), settings, jobs)
    );
}

/// Finds what would keep the tools service from starting, with no database or other role.
pub fn validate_tools(config: &Config, catalog: Catalog) -> anyhow::Result<()> {
    let nobody = Channel::local(Routes::default());
    let (db, keyring) = (Database::default(), Keyring::new(&"seals nothing".into(), &[]));
    let dependencies = Dependencies {
        db,
        keyring,
        tokens: nobody.clone(),
        audit: nobody,
        clock: Clock::default(),
        memory: memory(config).calls,
    };
    Tools::new(&config.tool_settings()?, catalog, dependencies)
        .map(drop)
        .map_err(|error| config.locate(error))
}

pub fn validate_webhooks(config: &Config) -> anyhow::Result<()> {
    webhooks::forwarders(config, command_site(config)?.public()).map(drop)
}

pub fn validate_tls(config: &Config) -> anyhow::Result<()> {
    tls::acceptor(config)?;
    tls::acme_settings(config, &command_site(config)?).map(drop)
}

/// The same for the OAuth server's keys and documents.
pub fn validate_oauth(config: &Config) -> anyhow::Result<Tokens> {
    // The real key would be generated by reading it.
    let settings = token_settings(config, command_site(config)?, Keyring::new(&"unused".into(), &[]));
    Ok(Tokens::new(Database::default(), settings, Channel::local(Routes::default()), Clock::default())?)
}

pub(super) fn tools(
    config: &Config,
    catalog: Catalog,
    db: Database,
    tokens: Channel,
    audit: Channel,
) -> anyhow::Result<Tools> {
    let dependencies = Dependencies {
        db,
        keyring: storage::keyring(config)?,
        tokens,
        audit,
        clock: Clock::default(),
        memory: memory(config).calls,
    };
    Tools::new(&config.tool_settings()?, catalog, dependencies).map_err(|error| config.locate(error))
}

/// Reads no secret and no document, since an edge that runs by itself has neither.
pub(super) fn edge_settings(config: &Config, bound: SocketAddr) -> anyhow::Result<doorward_edge::Settings> {
    Ok(doorward_edge::Settings {
        site: config.site(bound)?,
        tls: tls::acceptor(config)?,
        oauth: config.oauth_features(),
        branding: Branding::load(&config.branding, &config.dir).map_err(anyhow::Error::msg)?.into(),
        admin: config.admin.clone(),
        server: ServerInfo {
            name: config.surface.name.clone(),
            version: config.surface.version.to_string(),
            instructions: config.surface.instructions.clone(),
            endpoint_instructions: config.endpoint_instructions(),
        },
        mcp: config.mcp_settings(),
        limits: config.limits.clone(),
        max_requests: config.server.max_requests.get(),
        max_connections: max_connections(config),
        idle_timeout: config.server.idle_timeout,
        memory: memory(config),
    })
}

/// Only at this number do idle connections make way, so it must be reached before the process runs out of files.
fn max_connections(config: &Config) -> u32 {
    let files = rlimit::Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    let (wanted, most) =
        (config.server.max_connections.get(), u32::try_from(files / 4 * 3).unwrap_or(u32::MAX));
    if most < wanted {
        tracing::warn!(files, most, "the limit on open files lowers server.max_connections");
    }
    wanted.min(most)
}

pub fn call_deadline(config: &Config) -> Duration {
    config
        .sources
        .values()
        .map(|source| source.timeout)
        .fold(config.script_timeout(), Duration::max)
        .saturating_add(CALL_OVERHEAD)
}
