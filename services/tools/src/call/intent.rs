//! Stage 6: commits the rows that must exist before the request leaves: a write's own, and that of its approval.

use futures_util::future::{OptionFuture, join};

use super::{
    error::CallError,
    reserve::{Reservations, Reserved},
};
use crate::audit::{CallRecord, Receipt, RecordError, Recorder};

pub struct Recorded<'a> {
    pub reserved: Reserved<'a>,
    pub receipt: Receipt,
    _stage: (),
}

pub async fn record<'a>(
    mut reserved: Reserved<'a>,
    record: &mut CallRecord,
    recorder: &Recorder,
) -> Result<Recorded<'a>, CallError> {
    let is_write = !reserved.placed.credentialed.checked.call.tool.is_read_only();
    let receipt = commit(&mut reserved.reservations, is_write, record, recorder).await?;
    Ok(Recorded { reserved, receipt, _stage: () })
}

/// If it fails, the reservations go back.
pub async fn commit(
    reservations: &mut Reservations<'_>,
    is_write: bool,
    record: &mut CallRecord,
    recorder: &Recorder,
) -> Result<Receipt, CallError> {
    let used = reservations.approval.as_ref().map(|it| Box::pin(recorder.commit(it.used.clone())));
    match join(record.commit_intent(recorder, is_write), OptionFuture::from(used)).await {
        (Ok(receipt), None | Some(Ok(()))) => Ok(receipt),
        (Err(RecordError), _) | (_, Some(Err(RecordError))) => {
            std::mem::take(reservations).release(&mut record.detail).await;
            Err(CallError::Unrecorded)
        }
    }
}
