//! The `requestState` that a client is given. It holds the server's own, if any, and is good for one call only.

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::seal::Sealer;
use crate::input::CallInput;

pub fn seal(sealer: &Sealer, input: &CallInput, servers: Option<&str>) -> String {
    sealer.seal(&input.caller, &purpose(input), &servers)
}

/// `None` if the client sent none, or one that is not this call's.
pub fn open(sealer: &Sealer, input: &CallInput) -> Option<Option<String>> {
    let sealed = Some(&input.client.request_state).filter(|it| !it.is_empty())?;
    sealer.open(&input.caller, &purpose(input), sealed)
}

fn purpose(CallInput { action, name, arguments, .. }: &CallInput) -> String {
    let mut arguments = Value::from(doorward_json::parse_object(arguments).unwrap_or_default());
    arguments.sort_all_objects();
    let call = digest(&SHA256, format!("{action:?} {name:?} {arguments}").as_bytes());
    format!("state {}", BASE64_STANDARD.encode(call))
}
