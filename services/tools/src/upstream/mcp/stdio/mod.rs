//! Servers that run as child processes.

mod child;
mod launch;
mod log;
mod pool;
mod process;

pub use self::{
    pool::{Pool, stop_processes},
    process::Lease,
};
