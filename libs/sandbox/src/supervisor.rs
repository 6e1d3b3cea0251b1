//! Stands between the parent and a program, and ends the program with everything that it has started. A launcher such
//! as `npx` makes the server a grandchild, which no signal on the parent's death would reach.

use std::{
    io,
    os::unix::process::{CommandExt, parent_id},
    process::{Command, ExitCode},
};

use nix::{
    sys::{
        signal::{SigSet, Signal, kill, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, alarm},
};

use crate::{
    platform,
    program::{EXEC, PARENT},
};

/// Between SIGTERM and SIGKILL.
const GRACE_SECONDS: u32 = 2;
const PARENT_DIED: Signal = Signal::SIGHUP;

/// Sends SIGTERM to the program of this supervisor, and SIGKILL to whatever is left two seconds later.
pub fn terminate(supervisor: &tokio::process::Child) {
    if let Some(id) = supervisor.id() {
        _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGTERM);
    }
}

/// Exits with the program's code, or with 128 plus the signal that ended it.
pub fn supervise() -> ExitCode {
    match run() {
        Ok(code) => u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from),
        Err(error) => {
            eprintln!("cannot start the program: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<i32> {
    let signals = SigSet::from_iter([PARENT_DIED, Signal::SIGTERM, Signal::SIGALRM, Signal::SIGCHLD]);
    signals.thread_block()?;
    platform::signal_on_parent_death(PARENT_DIED)?;
    platform::adopt_orphans()?;
    if std::env::var(PARENT) != Ok(parent_id().to_string()) {
        return Err(io::Error::other("its parent has ended"));
    }
    // In a process of its own, so that the program's confinement keeps it from signalling the supervisor.
    let program = Command::new(platform::own_binary()?).arg(EXEC).process_group(0).spawn()?;
    let program = Pid::from_raw(program.id().cast_signed());
    let code = loop {
        match signals.wait() {
            Ok(Signal::SIGCHLD) => {
                if let Some(code) = reap(program) {
                    break code;
                }
            }
            Ok(Signal::SIGTERM) => {
                _ = killpg(program, Signal::SIGTERM);
                alarm::set(GRACE_SECONDS);
            }
            _ => break exit_code(Signal::SIGKILL),
        }
    };
    _ = killpg(program, Signal::SIGKILL);
    kill_descendants();
    Ok(code)
}

/// Collects each child that has ended, and gives the program's exit code if it is one of them.
fn reap(program: Pid) -> Option<i32> {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)).ok()? {
            WaitStatus::Exited(pid, code) if pid == program => return Some(code),
            WaitStatus::Signaled(pid, signal, _) if pid == program => return Some(exit_code(signal)),
            WaitStatus::StillAlive => return None,
            _ => {}
        }
    }
}

/// The children of each one that dies become the supervisor's, even if they have left the process group.
fn kill_descendants() {
    loop {
        let children = platform::children();
        children.iter().for_each(|child| _ = kill(*child, Signal::SIGKILL));
        if children.is_empty() || waitpid(None, None).is_err() {
            return;
        }
    }
}

fn exit_code(signal: Signal) -> i32 {
    128 + signal as i32
}
