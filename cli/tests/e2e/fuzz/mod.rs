//! Mutations of what clients and browsers send, against a server on each database.

mod mcp;
mod oauth;

use crate::harness::Process;

/// Bad input is the sender's fault, and a server that logs it as its own has met something unforeseen.
#[track_caller]
fn assert_untroubled(server: &Process) {
    let output = server.output();
    let is_trouble =
        |line: &&str| [r#""ERROR""#, "panicked", "could not be served"].iter().any(|it| line.contains(it));
    assert_eq!(output.lines().find(is_trouble), None);
}
