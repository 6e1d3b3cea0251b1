//! Starts child processes that are confined, and that end with their parent.
//!
//! Safe Rust can run nothing between `fork` and `exec`. So a child is this binary again, with a hidden subcommand,
//! and confines itself. There are two kinds:
//!
//! - A worker runs our own code. It is started with [`own_command`], and calls [`isolate`].
//! - A [`Program`] is somebody else's. It runs under a supervisor, with the [`FileRules`] that it is given.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;
mod program;
mod spawn;
mod supervisor;

pub use self::{
    platform::{check, isolate},
    program::{EXEC, FileRules, Program, SUPERVISE, exec},
    spawn::{own_command, spawn},
    supervisor::{supervise, terminate},
};

/// What a worker may use in its whole life.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// Of private, writable memory (`RLIMIT_DATA`). What the allocator has reserved counts too.
    pub memory_bytes: Option<u64>,
    pub cpu_seconds: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("cannot confine the process: {0}")]
    Failed(Box<dyn std::error::Error + Send + Sync>),
}
