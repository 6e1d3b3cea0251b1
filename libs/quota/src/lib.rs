//! How much a caller may use: rates, and shares of the process's memory.

mod memory;
mod rate;

pub use memory::{MemoryBudget, MemoryError, Reservation};
pub use rate::{PartialRate, Rate};
