//! Stage 4: waits for room in the caller's share of memory, and takes one of the source's `max_concurrent_calls`.

use doorward_protocol::call_detail::Reason;
use doorward_quota::MemoryBudget;
use tokio::sync::SemaphorePermit;

use super::{credential::Credentialed, error::CallError};
use crate::memory::ADMISSION_WAIT;

pub struct Placed<'a> {
    pub credentialed: Credentialed<'a>,
    /// Held until the source has answered.
    pub permit: SemaphorePermit<'a>,
    _stage: (),
}

pub async fn take<'a>(
    credentialed: Credentialed<'a>,
    memory: &MemoryBudget,
) -> Result<Placed<'a>, CallError> {
    memory.wait_for_room(&credentialed.checked.call.input.caller.subject, ADMISSION_WAIT).await?;
    let source = credentialed.checked.source;
    let Some(permit) = source.bulkhead.acquire().await else {
        tracing::warn!(source = source.name, "refused a call: `max_concurrent_calls` are under way");
        let message =
            "The API gave no answer: it is busy with other calls. Nothing was sent; try again later.";
        return Err(CallError::failed(Reason::SourceBusy, message));
    };
    Ok(Placed { credentialed, permit, _stage: () })
}
