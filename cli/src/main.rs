//! The `doorward` binary: configuration, wiring, telemetry and commands.

mod catalog;
mod commands;
mod config;
mod lock;
mod output;
mod reload;
mod server;
mod signals;
mod storage;
mod telemetry;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about, after_help = "Start with `doorward demo`, or `doorward serve --openapi FILE|URL`.")]
struct Cli {
    /// The configuration file [default: ./doorward.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: commands::Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    telemetry::init();
    match cli.command.run(cli.config.as_deref()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output::report(&error),
    }
}
