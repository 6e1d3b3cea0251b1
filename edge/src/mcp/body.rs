//! Reads a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use super::error::RequestError;

const MAX_MEBIBYTES: usize = 4;
const MAX_BYTES: usize = MAX_MEBIBYTES << 20;
const TOO_LARGE: RequestError = RequestError::TooLarge { mebibytes: MAX_MEBIBYTES };
/// For the whole body, so that trickling it gains nothing.
const TIMEOUT: Duration = Duration::from_secs(30);

pub async fn read(body: Body) -> Result<Bytes, RequestError> {
    if body.size_hint().lower() > MAX_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    let mut body = Limited::new(body, MAX_BYTES);
    // One buffer, since a list of frames would let one-byte chunks take up many times the limit.
    let mut received = Vec::new();
    let receive = async {
        while let Some(frame) = body.frame().await {
            received.extend_from_slice(&frame?.into_data().unwrap_or_default());
        }
        Ok::<_, axum::BoxError>(())
    };
    match timeout(TIMEOUT, receive).await {
        Ok(Ok(())) => Ok(received.into()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(TOO_LARGE),
        Ok(Err(_)) => Err(RequestError::invalid("The request's body was cut short or wrongly encoded.")),
        Err(_) => Err(RequestError::TooSlow { seconds: TIMEOUT.as_secs() }),
    }
}
