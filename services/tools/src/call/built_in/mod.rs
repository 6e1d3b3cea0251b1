//! Runs the tools that Doorward itself provides.

mod arguments;
pub mod read_result;
pub mod search;

pub use self::arguments::{Forwarded, parse};
