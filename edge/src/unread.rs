//! Counts a large response against its caller's share of memory until the client has read it.

use std::sync::Arc;

use axum::{
    body::{Body, HttpBody},
    response::Response,
};
use doorward_quota::{MemoryBudget, Owner, SMALL_BYTES, attach};
use http::header;
use http_body_util::BodyExt;

use crate::peer::Peer;

pub fn is_small(response: &Response) -> bool {
    response.body().size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BYTES as u64)
}

/// The count goes with the bytes themselves, which the connection holds after it has dropped the body.
pub fn count(response: Response, budget: MemoryBudget, owner: Owner, peer: Option<Arc<Peer>>) -> Response {
    let hold =
        move |bytes| Arc::new((budget.charge(owner, bytes), peer.as_ref().map(|it| it.await_reading(bytes))));
    let length = response.headers().get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
    // A stream has no length, and its events count one by one.
    let whole = length.map(&hold);
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            frame.map_data(|data| {
                match whole.clone().or_else(|| (data.len() > SMALL_BYTES).then(|| hold(data.len()))) {
                    Some(held) => attach(data, held),
                    None => data,
                }
            })
        }))
    })
}
