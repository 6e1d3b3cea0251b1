//! Where the pipeline and scripts meet. A call may run a script, whose own calls come back to the pipeline.

use bytes::Bytes;
use doorward_catalog::{ReplyMetadata, Tool};
use doorward_proto::{audit::v1::Record, tools::v1::call_tool_response::Answer};
use doorward_protocol::call_detail::Reason;
use futures_util::future::BoxFuture;
use uuid::Uuid;

use super::error::CallError;
use crate::{audit::CallRecord, input::CallInput, surface::Surface};

pub trait ScriptRunner: Sync {
    /// The handle of the script that this same call of `tool` left waiting, if there is one.
    fn find<'a>(
        &'a self,
        input: &'a CallInput,
        tool: &'a Tool,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<Option<Uuid>, CallError>>;

    /// After an error, nothing of the script has run.
    fn run<'a>(
        &'a self,
        script: Script<'a>,
        surface: &'a Surface,
        input: &'a CallInput,
        record: &'a mut CallRecord,
    ) -> BoxFuture<'a, Result<ScriptResult, CallError>>;
}

pub enum Script<'a> {
    Code {
        code: String,
        reads_only: bool,
    },
    /// A `[scripts.NAME]`. The arguments are canonical JSON.
    Tool {
        tool: &'a Tool,
        arguments: String,
    },
    Suspended {
        handle: Uuid,
        reads_only: bool,
    },
}

pub struct ScriptResult {
    /// A result that is not yet paged. A script that has a parent may give it a link instead.
    pub answer: Answer,
    /// Present unless it returned a value.
    pub reason: Option<Reason>,
    pub writes: Vec<Write>,
    /// The `[scripts.NAME]` that ran, if it was one.
    pub tool: Option<String>,
}

/// What came of one call from a script.
pub struct Step {
    /// Redacted, and not paged.
    pub answer: Answer,
    /// Present if it was refused, or failed.
    pub reason: Option<Reason>,
    /// Zero if no API answered.
    pub status: u32,
    pub metadata: ReplyMetadata,
    /// More than one if the tool is a script too.
    pub writes: Vec<Write>,
    /// The row of a call that changed nothing. The script commits it before its next write, and before it answers.
    pub row: Option<Record>,
}

/// A change that was made, or may have been.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Write {
    #[prost(string, tag = 1)]
    pub tool: String,
    /// Enough of them to tell it from others, as a JSON object.
    #[prost(bytes = "bytes", tag = 2)]
    pub arguments: Bytes,
    #[prost(bool, tag = 3)]
    pub is_in_doubt: bool,
}

const MAX_SHOWN_ARGUMENTS: usize = 12;
const MAX_SHOWN_BYTES: usize = 100;

impl Write {
    pub fn new(input: &CallInput, is_in_doubt: bool) -> Self {
        let given = doorward_json::parse_object(&input.arguments).unwrap_or_default();
        let shown =
            given.into_iter().filter(|(name, _)| name.len() <= MAX_SHOWN_BYTES).map(|(name, value)| {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let is_long = text.len() > MAX_SHOWN_BYTES;
                (
                    name,
                    if is_long {
                        doorward_catalog::text::shorten(&text, MAX_SHOWN_BYTES).into()
                    } else {
                        value
                    },
                )
            });
        let arguments = serde_json::Value::from_iter(shown.take(MAX_SHOWN_ARGUMENTS)).to_string().into();
        Self { tool: input.name.clone(), arguments, is_in_doubt }
    }
}
