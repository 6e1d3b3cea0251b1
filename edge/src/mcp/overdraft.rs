//! Drops the large results of a caller who has left too many unread.

use doorward_proto::tools::v1::{
    CallToolResponse, Content, ToolResult, call_tool_response::Answer, content::Kind,
};
use doorward_quota::{MemoryBudget, SMALL_BYTES};
use prost::Message;

use super::error::RequestError;
use crate::auth::Identity;

const DROPPED: &str = "The call was made, but its result was dropped, because too many of your large results are \
    waiting to be read. Do not repeat a write. Repeat a read later, or ask for less.";

/// A tools service in another process cannot see what its caller has left unread here, and so does not hold back.
pub fn drop_if_overdrawn(
    mut event: CallToolResponse,
    budget: &MemoryBudget,
    identity: &Identity,
) -> Result<CallToolResponse, RequestError> {
    if !budget.is_overdrawn(&identity.caller.subject) || event.encoded_len() <= SMALL_BYTES {
        return Ok(event);
    }
    match &mut event.answer {
        Some(Answer::Result(ToolResult { content, .. })) => {
            *content = vec![Content { kind: Some(Kind::Text(DROPPED.to_owned())) }];
        }
        Some(Answer::Message(_)) => {}
        _ => return Err(RequestError::NotServed(DROPPED.to_owned())),
    }
    Ok(event)
}
