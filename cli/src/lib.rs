//! Doorward's configuration, wiring, telemetry and commands. It is a library so that the fuzzer can link to it.

mod catalog;
mod command_line;
mod commands;
mod config;
mod lock;
mod output;
mod reload;
mod remote;
pub mod script_worker;
mod server;
mod signals;
mod storage;
mod telemetry;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use tokio::runtime::Runtime;

pub use crate::{
    commands::{ApplyFile, Import},
    config::Config,
    output::report,
    server::Server,
};

/// Validating the deepest value against the deepest schema takes more than the usual 2 MiB. What is not used costs
/// no memory.
pub const STACK_BYTES: usize = 16 << 20;

#[derive(Parser)]
#[command(version, about, after_help = "Start with `doorward demo`, or `doorward serve --openapi FILE|URL`.")]
struct Cli {
    /// The configuration file [default: ./doorward.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    config: Option<PathBuf>,
    /// Administer the server at this URL, with the token in DOORWARD_ADMIN_TOKEN, and not the database
    #[arg(long, global = true, value_name = "URL", value_parser = remote::parse_server, display_order = 101)]
    server: Option<url::Url>,
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command that the arguments name.
pub fn run(runtime: &Runtime) -> ExitCode {
    let cli = Cli::parse();
    let outcome = runtime.block_on(async {
        telemetry::init();
        let outcome = Box::pin(cli.command.run(cli.config.as_deref(), cli.server)).await;
        storage::close().await;
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output::report(&error),
    }
}
