//! The commands, one to a file.

mod apply;
mod audit;
mod backup;
mod client;
mod config;
mod connection;
mod demo;
mod doctor;
mod follow;
mod gates;
mod import;
mod init;
mod init_mcp;
mod key;
mod links;
mod restore;
mod serve;
mod source_flags;
mod token;
mod tools;
mod user;
mod welcome;
mod workspace;

use std::{path::Path, time::Duration};

use clap::CommandFactory;
use doorward_channel::Channel;
use url::Url;

pub use self::{apply::ApplyFile, import::Import};
use crate::{
    config::{Config, DEFAULT_FILE},
    remote,
    server::Stores,
    storage,
    telemetry::export_during,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the bundled notes API, and print what to paste into a client
    Demo(demo::Command),
    /// Write a doorward.toml for an API or an MCP server
    Init(init::Command),
    /// Add the MCP servers of a Claude, Cursor, VS Code or Codex configuration as sources
    Import(import::Command),
    /// Serve the configured APIs, or the one that --openapi names
    Serve(serve::Command),
    /// Manage people
    #[command(subcommand)]
    User(user::Command),
    /// Manage personal tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Manage workspaces
    #[command(subcommand)]
    Workspace(workspace::Command),
    /// Manage OAuth clients
    #[command(subcommand)]
    Client(client::Command),
    /// See and end people's OAuth connections
    #[command(subcommand)]
    Connection(connection::Command),
    /// Manage the keys that sign access tokens
    #[command(subcommand)]
    Key(key::Command),
    /// Make workspaces, people, memberships and clients match a file
    Apply(apply::Command),
    /// List and try tools
    #[command(subcommand)]
    Tools(tools::Command),
    #[command(flatten)]
    Gate(gates::Command),
    /// Read the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
    /// Check doorward.toml, or print its JSON Schema
    #[command(subcommand)]
    Config(config::Command),
    /// Bring the database up to date (other commands do so too)
    Migrate,
    /// Write a checked copy of the SQLite database, even while a server runs
    Backup(backup::Command),
    /// Replace the SQLite database with a backup, and say what that undoes
    Restore(restore::Command),
    /// Check the configuration, database, services, APIs and public URL, and say what to fix
    Doctor(doctor::Command),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn can_use_server(&self) -> bool {
        use Command::{Apply, Audit, Client, Connection, Key, Token, User, Workspace};
        matches!(
            self,
            User(_) | Token(_) | Workspace(_) | Client(_) | Connection(_) | Key(_) | Apply(_) | Audit(_)
        )
    }

    pub async fn run(self, file: Option<&Path>, server: Option<Url>) -> anyhow::Result<()> {
        if server.is_some() && !self.can_use_server() {
            let advice = "--server is for user, token, workspace, client, connection, key, apply and audit";
            return Err(source_flags::misuse(advice));
        }
        let config = || anyhow::Ok(server.iter().cloned().fold(Config::load(file)?, Config::for_server));
        match self {
            Self::Demo(command) => export_during("doorward", command.run(file)).await,
            Self::Init(command) => command.run(file).await,
            Self::Import(command) => command.run(file).await,
            Self::Serve(command) => {
                export_during(&command.service_name(), command.run(config()?, file)).await
            }
            Self::User(command) => {
                let config = config()?;
                administer(&config, |tokens| command.run(&config, tokens)).await
            }
            Self::Token(command) => {
                let config = config()?;
                administer(&config, |tokens| command.run(tokens, &config)).await
            }
            Self::Workspace(command) => administer(&config()?, |tokens| command.run(tokens)).await,
            Self::Client(command) => administer(&config()?, |tokens| command.run(tokens)).await,
            Self::Connection(command) => administer(&config()?, |tokens| command.run(tokens)).await,
            Self::Key(command) => administer(&config()?, |tokens| command.run(tokens)).await,
            Self::Apply(command) => {
                let config = config()?;
                administer(&config, |tokens| command.run(tokens, &config)).await
            }
            Self::Tools(command) => command.run(config()?).await,
            Self::Gate(command) => command.run(config(), file.unwrap_or(Path::new(DEFAULT_FILE))).await,
            Self::Audit(command) => command.run(&config()?).await,
            Self::Config(command) => command.run(file),
            Self::Backup(command) => command.run(&config()?).await,
            Self::Restore(command) => command.run(&config()?).await,
            Self::Doctor(command) => command.run(&config()?).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "doorward", &mut script);
                crate::output::print(String::from_utf8(script)?.trim_end())
            }
            Self::Migrate => {
                storage::database(&config()?).await?;
                eprintln!("The database is up to date.");
                Ok(())
            }
        }
    }
}

/// Listing everybody, applying a long file or searching a long trail takes more than an ordinary RPC.
const DEADLINE: Duration = Duration::from_secs(60);

/// Runs a command against `--server`, or else a tokens service of its own, which needs no running server.
async fn administer(
    config: &Config,
    command: impl AsyncFnOnce(Channel) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if let Some(server) = &config.remote {
        return command(remote::connect(config, server)?).await;
    }
    let stores = Stores::open(config).await?;
    let outcome = command(stores.console().with_deadline(DEADLINE)).await;
    if let Err(status) = stores.tokens.flush_events().await {
        eprintln!("warning: a server will add this to the audit trail later: {}", status.message());
    }
    outcome
}
