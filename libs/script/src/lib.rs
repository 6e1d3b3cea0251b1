//! The worker that runs scripts, and the [`protocol`] in which the tools service talks to it.
//!
//! A worker can do nothing but compute. Its parent is the event loop: it makes the calls, keeps the timers and tells
//! the time. So the same code and the same events always give the same run, which is what lets a script be resumed.

mod engine;
pub mod protocol;
mod source;

use std::{
    cell::RefCell,
    io::{self, BufReader, BufWriter, Read, Write},
    rc::Rc,
};

use crate::protocol::Event;
pub use crate::source::readings;

/// The hidden subcommand that makes the binary a worker.
pub const WORKER_COMMAND: &str = "script-worker";

/// Runs one script after another, each in a fresh engine, until `input` ends.
pub fn serve(input: impl Read, output: impl Write + 'static) -> io::Result<()> {
    let (mut input, output) = (BufReader::new(input), Rc::new(RefCell::new(BufWriter::new(output))));
    while let (Event::Start(start), code) = protocol::read(&mut input)? {
        engine::run(&start, &code, &mut input, output.clone())?;
    }
    Err(io::Error::other("an event came for a script that has ended"))
}
