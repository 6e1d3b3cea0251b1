//! The `detail` of a call's audit row.

use doorward_json::Json;
use doorward_proto::audit::v1::Outcome;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The event of a row that counts the requests of one credential which were refused within one minute.
pub const RATE_LIMITED_EVENT: &str = "token.rate_limited";

/// Every text in it is the operator's or Doorward's own, but for the arguments that an operator chose to audit.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct CallDetail {
    /// Why the call was refused, or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Present if the call came from a page, and so with no token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// How many requests a [`RATE_LIMITED_EVENT`] stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    /// Whether a replica has stopped adding to `count`. Only then do those who follow the trail get the row again.
    #[serde(rename = "final", skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Json>,
    /// The least role that may use the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The scopes that the token lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The rule that refused the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The fact about the caller that the tool needs, such as `caller.email`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fact: Option<String>,
    /// The name of the budget that is spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_budget: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_state: Option<String>,
    /// Why the caller has no credential for the source: `unlinked`, `refused` or `unavailable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream_credential: Option<String>,
    /// The stored result that was read, and the tool that it came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_of: Option<String>,
    /// How many calls a script has made, and how many of them changed something or may have. Its `handle` is the same
    /// in the row of each run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes: Option<usize>,
}

impl CallDetail {
    /// A row of another event, or of an earlier release, may have none of these fields.
    pub fn parse(detail: &str) -> Self {
        serde_json::from_str(detail).unwrap_or_default()
    }

    /// A JSON object, or empty if there is nothing to say.
    pub fn encode(&self) -> String {
        serde_json::to_string(self).ok().filter(|json| json != "{}").unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    /// An admin tried the tool from its page.
    Trial,
    /// The person opened a file's link.
    Browser,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    UnknownTool,
    /// The lock withholds the tool.
    AwaitsReview,
    /// The tool is hidden from the caller's role.
    Role,
    /// The tool is not served at the endpoint that was called.
    Endpoint,
    /// A rule about the caller hides the tool.
    CallerRule,
    /// A rule about the arguments refused the call.
    Rule,
    Scope,
    /// A fact about the caller is missing or unusable.
    Fact,
    /// A write was asked for where only reads are allowed.
    NotReadOnly,
    InvalidArguments,
    RateLimited,
    OverBudget,
    ApprovalPending,
    ApprovalDenied,
    /// Nobody can be asked: there is no approver, or the call is too large, or too many are waiting.
    ApprovalUnavailable,
    /// The person has to link an account or enter a key.
    Unlinked,
    CredentialRefused,
    CredentialUnavailable,
    /// A stored result has expired, or is not the caller's.
    ResultGone,
    StoreUnavailable,
    /// `max_concurrent_calls` were under way.
    SourceBusy,
    /// The caller had used their share of memory, or all callers had used all of it.
    OutOfMemory,
    Dns,
    ConnectionRefused,
    Tls,
    /// No connection could be made, for another cause.
    Unreachable,
    Timeout,
    ConnectionBroken,
    ReplyTooLarge,
    ReplyUnreadable,
    /// Private fields could not be removed from it.
    ReplyWithheld,
    /// The row's `upstream_status` is an HTTP status.
    HttpStatus,
    /// The row's `upstream_status` is a gRPC code.
    GrpcStatus,
    /// An MCP server answered with a JSON-RPC error, or a result that is marked as an error.
    McpError,
    /// A script threw an error, or is not valid JavaScript.
    ScriptError,
    /// A script passed a limit on its CPU time, memory, calls or output.
    ScriptLimit,
    /// A script's worker died, or could not be started.
    ScriptCrashed,
    /// A script cannot be resumed.
    ScriptGone,
    /// The caller lost their access while a script ran.
    Revoked,
    /// The caller hung up.
    Cancelled,
}

impl Reason {
    /// As a row's detail spells it.
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| name.as_str().map(String::from)).unwrap_or_default()
    }

    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    /// Of a call that ended for this reason, and certainly changed nothing.
    pub fn outcome(self) -> Outcome {
        use Reason::*;
        match self {
            UnknownTool | AwaitsReview | Role | Endpoint | CallerRule | Rule | Scope | Fact | NotReadOnly
            | OverBudget | ApprovalPending | ApprovalDenied | ApprovalUnavailable | Unlinked
            | CredentialRefused | RateLimited | ResultGone | ScriptGone | Revoked => Outcome::Denied,
            InvalidArguments => Outcome::Invalid,
            CredentialUnavailable
            | StoreUnavailable
            | SourceBusy
            | OutOfMemory
            | Dns
            | ConnectionRefused
            | Tls
            | Unreachable
            | Timeout
            | ConnectionBroken
            | ReplyTooLarge
            | ReplyUnreadable
            | ReplyWithheld
            | HttpStatus
            | GrpcStatus
            | ScriptError
            | ScriptLimit
            | ScriptCrashed
            | McpError => Outcome::Error,
            Cancelled => Outcome::Cancelled,
        }
    }
}
