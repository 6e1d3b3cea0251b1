//! What is known of a POST once its caller and its revision are settled.

use std::sync::Arc;

use bytes::Bytes;
use doorward_json::RawJson;
use http::HeaderMap;

use super::{
    error::RequestError,
    json::{self, Raw},
};
use crate::{
    auth::{Identity, Session},
    revision::Revision,
};

/// What all the messages of one POST have in common.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    /// `None` for an anonymous caller.
    pub identity: Option<&'a Arc<Identity>>,
    pub revision: Revision,
    pub session: Option<&'a Session>,
    pub headers: &'a HeaderMap,
    /// Whether the reply may be a stream of messages.
    pub can_stream: bool,
    /// What the messages are borrowed from.
    pub body: &'a Bytes,
}

impl RequestContext<'_> {
    pub fn share(&self, part: RawJson<'_>) -> Bytes {
        self.body.slice_ref(part.get().as_bytes())
    }

    /// An optional parameter that must be an object, shared with the body rather than copied.
    pub fn object(&self, name: &str, parameter: Raw<'_>) -> Result<Bytes, RequestError> {
        match parameter {
            None => Ok(Bytes::from_static(b"{}")),
            Some(value) if json::is_object(value) => Ok(self.share(value)),
            Some(_) => Err(RequestError::invalid_params(format!("`params.{name}` must be an object."))),
        }
    }
}
