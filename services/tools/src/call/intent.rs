//! Stage 6: commits the rows that must exist before the request leaves: a write's own, and that of its approval.

use futures_util::future::{OptionFuture, join};

use super::{error::CallError, reserve::Reserved};
use crate::audit::{CallRecord, Receipt, RecordError, Recorder};

pub struct Recorded<'a> {
    pub reserved: Reserved<'a>,
    pub receipt: Receipt,
    _stage: (),
}

pub async fn record<'a>(
    reserved: Reserved<'a>,
    record: &mut CallRecord,
    recorder: &Recorder,
) -> Result<Recorded<'a>, CallError> {
    let is_write = !reserved.placed.credentialed.checked.call.tool.is_read_only();
    let used = reserved.reservations.approval.as_ref().map(|it| Box::pin(recorder.commit(it.used.clone())));
    match join(record.commit_intent(recorder, is_write), OptionFuture::from(used)).await {
        (Ok(receipt), None | Some(Ok(()))) => Ok(Recorded { reserved, receipt, _stage: () }),
        (Err(RecordError), _) | (_, Some(Err(RecordError))) => {
            reserved.reservations.release(&mut record.detail).await;
            Err(CallError::Unrecorded)
        }
    }
}
