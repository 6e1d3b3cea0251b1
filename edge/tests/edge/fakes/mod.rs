//! Stand-ins for the services, which a test can watch and steer.

pub mod limits;
pub mod tokens;
pub mod tools;

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::watch;

#[derive(Default)]
pub struct Counter(AtomicUsize);

impl Counter {
    /// Returns the count so far.
    pub fn add(&self) -> usize {
        self.0.fetch_add(1, Ordering::SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

/// Holds replies back while it is closed. It starts open.
#[derive(Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn close(&self) {
        self.0.send_replace(true);
    }

    pub fn open(&self) {
        self.0.send_replace(false);
    }

    pub async fn pass(&self) {
        self.0.subscribe().wait_for(|closed| !closed).await.unwrap();
    }

    pub fn waiting(&self) -> usize {
        self.0.receiver_count()
    }
}
