//! The hidden subcommand that runs scripts for its parent.

use std::{fs::File, io, os::fd::AsFd, process::ExitCode};

use doorward_sandbox::Limits;

/// The parent holds it to its limits, script by script, and ends it.
pub fn run() -> ExitCode {
    // `Stdout` would flush at every line break.
    let serve = || {
        let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        doorward_sandbox::isolate(Limits::default()).map_err(io::Error::other)?;
        doorward_script::serve(io::stdin().lock(), output)
    };
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
