//! Reads a request's body, within limits of size, time and memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use doorward_quota::{Reservation, SMALL_BYTES, attach};
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use super::{endpoint::Endpoint, error::RequestError};
use crate::auth::BearerError;

const MAX_MEBIBYTES: usize = 4;
const MAX_BYTES: usize = MAX_MEBIBYTES << 20;
const TOO_LARGE: RequestError = RequestError::TooLarge { mebibytes: MAX_MEBIBYTES };
/// For the whole body, so that trickling it gains nothing.
const TIMEOUT: Duration = Duration::from_secs(30);
const MEMORY_WAIT: Duration = Duration::from_secs(3);
/// At most: as it came, encoded for the tools service, and decoded there.
const COPIES: usize = 3;

impl Endpoint {
    pub(super) async fn read_body(&self, request: &Parts, body: Body) -> Result<Bytes, RequestError> {
        let size = body.size_hint();
        if size.lower() > MAX_BYTES as u64 {
            return Err(TOO_LARGE);
        }
        let (declared, most) = (size.lower() as usize, size.exact().map_or(MAX_BYTES, |size| size as usize));
        let mut body = Limited::new(body, MAX_BYTES);
        // One buffer, since a list of frames would let one-byte chunks take up many times the limit.
        let (mut received, mut reservation) = (Vec::new(), None);
        let receive = async {
            loop {
                if reservation.is_none() && declared.max(received.len()) > SMALL_BYTES {
                    reservation = Some(Box::pin(self.reserve(request, most)).await?);
                    received.reserve_exact(declared);
                }
                match body.frame().await {
                    Some(Ok(frame)) => received.extend_from_slice(&frame.into_data().unwrap_or_default()),
                    Some(Err(cause)) if cause.is::<LengthLimitError>() => return Err(TOO_LARGE),
                    Some(Err(_)) => {
                        return Err(RequestError::invalid(
                            "The request's body was cut short or wrongly encoded.",
                        ));
                    }
                    None => return Ok(()),
                }
            }
        };
        timeout(TIMEOUT, receive)
            .await
            .unwrap_or(Err(RequestError::TooSlow { seconds: TIMEOUT.as_secs() }))?;
        let Some(mut reservation) = reservation else { return Ok(received.into()) };
        reservation.resize(received.len() * COPIES);
        Ok(attach(received.into(), reservation))
    }

    /// Only someone with a token may send a large body, so it is checked before the body is read.
    async fn reserve(&self, request: &Parts, bytes: usize) -> Result<Reservation, RequestError> {
        let Ok(Some(identity)) = self.identify(request).await else {
            return Err(self.admit(request, 1).await.err().unwrap_or(BearerError::NoToken.into()));
        };
        let subject = &identity.caller.subject;
        let reserved = self.memory.requests.reserve(subject, bytes * COPIES, MEMORY_WAIT).await;
        let reservation = reserved.map_err(|_| RequestError::Overloaded)?;
        // A response may repeat what the request holds, such as its id, and need never be read.
        let has_room = self.memory.calls.wait_for_room(subject, MEMORY_WAIT).await;
        has_room.map(|()| reservation).map_err(|_| RequestError::Overloaded)
    }
}
