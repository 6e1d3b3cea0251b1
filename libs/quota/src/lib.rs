//! How much a caller may use: rates, and shares of the process's memory.

mod cpu;
mod memory;
mod process;
mod rate;

pub use cpu::work_on;
pub use memory::{MemoryBudget, MemoryError, Owner, Reservation, SMALL_BYTES, attach};
pub use process::{ProcessMemory, cgroup_limit};
pub use rate::{PartialRate, Rate};
