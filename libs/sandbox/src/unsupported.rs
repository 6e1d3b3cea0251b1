//! Any system but Linux, where a program can be supervised but not confined.

use std::{io, os::unix::process::parent_id, path::PathBuf, thread, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{FileRules, Limits, SandboxError};

const LOOK_EVERY: Duration = Duration::from_millis(100);

pub fn check() -> Result<(), SandboxError> {
    Err(SandboxError::Unsupported("only Linux can confine a process"))
}

pub fn isolate(_: Limits) -> Result<(), SandboxError> {
    check()
}

pub fn confine(_: &FileRules) -> Result<(), SandboxError> {
    check()
}

pub fn own_binary() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn signal_on_parent_death(signal: Signal) -> io::Result<()> {
    let parent = parent_id();
    thread::spawn(move || {
        while parent_id() == parent {
            thread::sleep(LOOK_EVERY);
        }
        kill(Pid::this(), signal)
    });
    Ok(())
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn children() -> Vec<Pid> {
    Vec::new()
}
