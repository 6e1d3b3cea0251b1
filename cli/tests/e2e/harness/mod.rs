//! A place to run Doorward, an API to put behind it, and a client to call it with.

mod api;
mod browser;
mod client;
mod collector;
mod person;
mod process;
mod relay;
mod site;
pub mod split;

use std::time::{Duration, Instant};

pub use api::Api;
pub use browser::{Browser, PASSWORD, Page, attribute};
pub use client::{Client, text};
pub use collector::{Collector, Span};
pub use person::{Person, link_in, person};
pub use process::Process;
pub use relay::Relay;
pub use site::{Site, Stack};

/// Generous, because tests share a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Asks until there is an answer.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
