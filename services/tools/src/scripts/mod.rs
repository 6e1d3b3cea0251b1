//! Runs scripts. The code runs in a confined [`worker`], and each call that it makes enters the pipeline from here.

mod allowance;
mod calls;
mod ending;
mod entity;
mod journal;
mod log;
mod pool;
mod reply;
mod report;
mod rights;
mod run;
mod runner;
mod steps;
mod store;
mod trail;
mod watchdog;
mod worker;

pub use self::{runner::Scripts, store::Store, worker::check_workers};
