//! Landlock guards files and other processes, and seccomp what Landlock does not.

mod files;
mod syscalls;

use std::{error::Error, fs, io, path::PathBuf};

use caps::CapSet;
use landlock::AccessFs;
use nix::{
    sys::{prctl, signal::Signal},
    unistd::Pid,
};
use rlimit::Resource;

use crate::{FileRules, Limits, SandboxError};

type Result<T, E = Box<dyn Error + Send + Sync>> = std::result::Result<T, E>;

/// Whether this system can confine a process.
pub fn check() -> Result<(), SandboxError> {
    let missing = if !files::can_guard(AccessFs::ReadFile) {
        "Landlock is not available: it needs Linux 5.13 or later, with `landlock` among its security modules"
    } else if !syscalls::can_filter() {
        "seccomp filters are not available for this kernel or processor"
    } else {
        return Ok(());
    };
    Err(SandboxError::Unsupported(missing))
}

/// Leaves this process its memory and the descriptors that it has open: no file, network, thread or other process.
/// It must have no other thread yet.
pub fn isolate(Limits { memory_bytes, cpu_seconds }: Limits) -> Result<(), SandboxError> {
    restrict(|| {
        signal_on_parent_death(Signal::SIGKILL)?;
        // The allocator asks for huge pages, which would make a small worker several times its size.
        _ = prctl::set_thp_disable(true);
        let limits =
            [(Resource::DATA, memory_bytes), (Resource::CPU, cpu_seconds), (Resource::CORE, Some(0))];
        for (resource, limit) in limits {
            limit.map(|limit| resource.set(limit, limit)).transpose()?;
        }
        files::deny_all()?;
        syscalls::allow_only_computing()
    })
}

pub fn confine(rules: &FileRules) -> Result<(), SandboxError> {
    restrict(|| {
        files::apply(rules)?;
        syscalls::deny_ways_out()
    })
}

fn restrict(apply: impl FnOnce() -> Result<()>) -> Result<(), SandboxError> {
    check()?;
    // Root's capabilities reach past Landlock. It sets `no_new_privs`, so no `exec` brings them back.
    let dropped = caps::clear(None, CapSet::Permitted).and_then(|()| caps::clear(None, CapSet::Inheritable));
    dropped.map_err(Into::into).and_then(|()| apply()).map_err(SandboxError::Failed)
}

/// This works even after an upgrade has replaced the file.
pub fn own_binary() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn signal_on_parent_death(signal: Signal) -> io::Result<()> {
    Ok(prctl::set_pdeathsig(signal)?)
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(prctl::set_child_subreaper(true)?)
}

pub fn children() -> Vec<Pid> {
    let listed = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    listed.split_whitespace().filter_map(|id| id.parse().ok()).map(Pid::from_raw).collect()
}
