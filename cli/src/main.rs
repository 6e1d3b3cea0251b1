//! The `doorward` binary: configuration, wiring, telemetry and commands.

mod catalog;
mod command_line;
mod commands;
mod config;
mod lock;
mod output;
mod reload;
mod remote;
mod script_worker;
mod server;
mod signals;
mod storage;
mod telemetry;

use std::{env, ffi::OsStr, path::PathBuf, process::ExitCode, thread};

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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

/// Validating the deepest value against the deepest schema takes more than the usual 2 MiB. What is not used costs
/// no memory.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    // A child must confine itself before it has a second thread.
    match env::args_os().nth(1).as_deref().and_then(OsStr::to_str) {
        Some(doorward_sandbox::SUPERVISE) => return doorward_sandbox::supervise(),
        Some(doorward_sandbox::EXEC) => return doorward_sandbox::exec(),
        Some(doorward_script::WORKER_COMMAND) => return script_worker::run(),
        _ => {}
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // One core is left for the database's thread and the kernel. A worker there would spend its time being woken.
    if env::var_os("TOKIO_WORKER_THREADS").is_none() {
        runtime.worker_threads(thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1)));
    }
    match runtime.thread_stack_size(STACK_BYTES).enable_all().build() {
        Ok(runtime) => runtime.block_on(run()),
        Err(error) => output::report(&error.into()),
    }
}

async fn run() -> ExitCode {
    let cli = Cli::parse();
    telemetry::init();
    let outcome = cli.command.run(cli.config.as_deref(), cli.server).await;
    storage::close().await;
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output::report(&error),
    }
}
