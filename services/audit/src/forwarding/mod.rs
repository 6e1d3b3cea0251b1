//! Sends the trail to other systems, at least once and in order. It reads what has been committed, so no call waits
//! for it, and its place is a row, so any replica can carry on.

mod cursor;
mod forwarder;
mod subscription;

use std::time::Duration;

use doorward_proto::audit::v1::Record;

pub use self::{
    forwarder::Forwarder,
    subscription::{EventPattern, Subscription},
};

/// Where records go.
#[tonic::async_trait]
pub trait Sink: Send + Sync {
    /// The most records that it is given at once.
    fn batch_size(&self) -> usize;

    /// `Ok` only if the receiver has taken them all.
    async fn send(&self, records: &[Record]) -> Result<(), SendError>;
}

#[derive(Debug)]
pub struct SendError {
    /// For operators. It must hold no secret, and so no URL.
    pub message: String,
    /// How long the receiver asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl From<String> for SendError {
    fn from(message: String) -> Self {
        Self { message, retry_after: None }
    }
}
