//! The memory that the running call holds, from its caller's share.
//!
//! It travels with the call's task, as its trace does, so whatever reads a reply can ask for room. Work that is for
//! no caller, such as fetching definitions, is not counted.

use std::{cell::RefCell, time::Duration};

use bytes::Bytes;
pub use doorward_quota::work_on;
use doorward_quota::{MemoryBudget, MemoryError, Reservation, SMALL_BYTES};
use doorward_support::outbound::{self, BodyError};
use tokio::time::timeout;

use crate::input::CallInput;

/// Before anything is sent.
pub const ADMISSION_WAIT: Duration = Duration::from_secs(2);
/// Once the source has answered. It is less than what an edge allows for a call besides the source's own deadline.
const REPLY_WAIT: Duration = Duration::from_secs(10);
/// How many times its size a text takes up on its way: as it came, redacted, in pages and encoded.
const COPIES: usize = 4;

/// Why JSON may not be parsed into a tree.
#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error(transparent)]
    Busy(#[from] MemoryError),
    #[error("it has more JSON values than this server has memory for")]
    TooLarge,
}

tokio::task_local! {
    static CALL: RefCell<CallMemory>;
}

struct CallMemory {
    /// Taken out while it grows.
    reservation: Option<Reservation>,
    /// The size of reply that it covers.
    reply_bytes: usize,
}

/// Runs `call`, and gives back what it has reserved when it ends.
pub fn scope<F: Future>(
    budget: &MemoryBudget,
    caller: &str,
    call: F,
) -> impl Future<Output = F::Output> + use<F> {
    CALL.scope(
        RefCell::new(CallMemory { reservation: Some(budget.open(caller)), reply_bytes: SMALL_BYTES }),
        call,
    )
}

pub async fn reserve_for_input(CallInput { arguments, client, .. }: &CallInput) -> Result<(), TreeError> {
    for json in [arguments, &client.input_responses, &client.capabilities] {
        reserve_for_tree(json, json.len() * COPIES, ADMISSION_WAIT).await?;
    }
    Ok(())
}

/// Before a reply, whose text is already counted, is parsed into a tree.
pub async fn reserve_for_json(json: &[u8]) -> Result<(), TreeError> {
    reserve_for_tree(json, 0, REPLY_WAIT).await
}

async fn reserve_for_tree(json: &[u8], besides: usize, wait: Duration) -> Result<(), TreeError> {
    if json.len() <= SMALL_BYTES {
        return Ok(());
    }
    let bytes = work_on(json.len(), || doorward_json::tree_bytes(json));
    let largest = CALL.try_with(|call| Some(call.borrow().reservation.as_ref()?.budget().largest_job()));
    if largest.ok().flatten().is_some_and(|largest| bytes > largest) {
        return Err(TreeError::TooLarge);
    }
    Ok(Box::pin(grow(bytes + besides, wait)).await?)
}

/// Before a reply is read up to `bytes` in all. While this waits, the source is held back by flow control.
pub async fn reserve_for_reply(bytes: usize) -> Result<(), MemoryError> {
    let covered = CALL.try_with(|call| call.borrow().reply_bytes).unwrap_or(usize::MAX);
    if bytes <= covered {
        return Ok(());
    }
    // A reply of unknown length grows in steps, and not with each chunk.
    let bytes = bytes.max(covered + covered / 4);
    Box::pin(grow((bytes - covered).saturating_mul(COPIES), REPLY_WAIT)).await?;
    CALL.with(|call| call.borrow_mut().reply_bytes = bytes);
    Ok(())
}

pub async fn read_body(response: reqwest::Response, limit: usize) -> Result<Bytes, BodyError> {
    outbound::read_body_within(response, limit, reserve_for_reply).await
}

async fn grow(bytes: usize, wait: Duration) -> Result<(), MemoryError> {
    let Ok(reservation) = CALL.try_with(|call| call.borrow_mut().reservation.take()) else { return Ok(()) };
    let mut reservation = reservation.ok_or(MemoryError)?;
    let grown = timeout(wait, reservation.grow(bytes)).await;
    CALL.with(|call| call.borrow_mut().reservation = Some(reservation));
    grown.map_err(|_| MemoryError)
}
