//! Stage 4: takes one of the source's `max_concurrent_calls`.

use doorward_protocol::call_detail::Reason;
use tokio::sync::SemaphorePermit;

use super::{credential::Credentialed, error::CallError};

pub struct Placed<'a> {
    pub credentialed: Credentialed<'a>,
    /// Held until the source has answered.
    pub permit: SemaphorePermit<'a>,
    _stage: (),
}

pub async fn take(credentialed: Credentialed<'_>) -> Result<Placed<'_>, CallError> {
    let source = credentialed.checked.source;
    let Some(permit) = source.bulkhead.acquire().await else {
        tracing::warn!(source = source.name, "refused a call: `max_concurrent_calls` are under way");
        let message =
            "The API gave no answer: it is busy with other calls. Nothing was sent; try again later.";
        return Err(CallError::failed(Reason::SourceBusy, message));
    };
    Ok(Placed { credentialed, permit, _stage: () })
}
