//! How a call ends before anything is sent.

use doorward_proto::tools::v1::{self as wire, Rejection, call_tool_response::Answer};
use doorward_protocol::call_detail::Reason;
use doorward_quota::MemoryError;

use crate::{answer, audit::RecordError, memory::TreeError};

pub enum CallError {
    /// What the audit row says, and what the caller is told.
    Refused(Reason, Box<Answer>),
    /// A row that must come first could not be committed.
    Unrecorded,
}

impl CallError {
    pub fn new(reason: Reason, answer: Answer) -> Self {
        Self::Refused(reason, answer.into())
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::rejected(Reason::InvalidArguments, answer::rejection(wire::Reason::InvalidArguments, message))
    }

    pub fn forbidden(reason: Reason, message: impl Into<String>) -> Self {
        Self::rejected(reason, answer::rejection(wire::Reason::Forbidden, message))
    }

    /// For what is no fault of the call, nor a decision of policy.
    pub fn failed(reason: Reason, message: impl Into<String>) -> Self {
        Self::new(reason, Answer::Result(answer::error(message)))
    }

    pub fn rejected(reason: Reason, rejection: Rejection) -> Self {
        Self::new(reason, Answer::Rejection(rejection))
    }
}

impl From<RecordError> for CallError {
    fn from(_: RecordError) -> Self {
        Self::Unrecorded
    }
}

impl From<MemoryError> for CallError {
    fn from(cause: MemoryError) -> Self {
        Self::failed(Reason::OutOfMemory, format!("Nothing was sent: {cause}. Try again in a few seconds."))
    }
}

impl From<TreeError> for CallError {
    fn from(cause: TreeError) -> Self {
        match cause {
            TreeError::Busy(cause) => cause.into(),
            TreeError::TooLarge => Self::failed(
                Reason::OutOfMemory,
                format!("Nothing was sent: {cause}. Send fewer in each call."),
            ),
        }
    }
}
