//! How a call ended, in plain words: the outcome, its cause, and the way out.

use doorward_proto::audit::v1::{Outcome, Record};
use doorward_protocol::{
    actor::CALL_EVENTS,
    call_detail::{CallDetail, RATE_LIMITED_EVENT, Reason},
};

use super::{path, view::View};

#[derive(Default)]
pub struct Explanation {
    pub tone: &'static str,
    pub outcome: String,
    /// Empty if there is no more to say.
    pub cause: String,
    /// For the person who made the call.
    pub advice: String,
    /// The text and the path of a link to where they can act, or to the call's approval.
    pub link: Option<(String, String)>,
    pub awaits_approval: bool,
}

impl View {
    /// Invalid arguments are refused too, and are counted with the other refusals.
    pub fn outcome(&self, outcome: Outcome) -> String {
        self.t(&format!("outcome-{}", if outcome == Outcome::Invalid { Outcome::Denied } else { outcome }))
    }

    /// Why a source's last call went wrong.
    pub fn source_error(&self, reason: &str, status: u32) -> Option<String> {
        let (cause, _) = lines(Reason::named(reason)?, status);
        self.message(&format!("reason-{cause}"), &[("status", &status.to_string())])
    }

    pub fn explain(&self, record: &Record) -> Explanation {
        let outcome = record.outcome();
        let tone = match outcome {
            Outcome::Ok => "success",
            Outcome::Error | Outcome::Denied | Outcome::Invalid => "danger",
            Outcome::Unknown | Outcome::Unspecified => "warning",
            Outcome::Cancelled => "",
        };
        let bare = Explanation { tone, outcome: self.outcome(outcome), ..Default::default() };
        if !is_about_calls(record) {
            return bare;
        }
        let detail = CallDetail::parse(&record.detail);
        let reason =
            detail.reason.or_else(|| infer_reason(record, &detail)).filter(|_| outcome != Outcome::Ok);
        let (cause, advice) = reason.map(|reason| lines(reason, record.upstream_status)).unwrap_or_default();
        let advice = if outcome == Outcome::Unknown { "check" } else { advice };

        let role = detail.role.as_deref().and_then(|role| role.parse().ok()).map(|role| self.role(role));
        let (status, scopes) = (record.upstream_status.to_string(), detail.scopes.join(", "));
        let count = detail.count.unwrap_or(1).to_string();
        let values = [
            ("status", status.as_str()),
            ("scopes", &scopes),
            ("count", &count),
            ("role", role.as_deref().unwrap_or_default()),
            ("fact", detail.fact.as_deref().unwrap_or_default()),
        ];
        let is_read_only = cause == "scope" && detail.scopes == [doorward_proto::scope::WRITE];
        let cause = if is_read_only { "read-only" } else { cause };
        let link = match (detail.approval, advice) {
            (Some(id), _) => Some(("activity-see-approval", format!("{}/{id}", path::APPROVALS))),
            (None, "link") => Some(("nav-linked-accounts", path::LINKED_ACCOUNTS.to_owned())),
            _ => None,
        };
        Explanation {
            cause: self.message(&format!("reason-{cause}"), &values).unwrap_or_default(),
            advice: self.message(&format!("advice-{advice}"), &[]).unwrap_or_default(),
            link: link.map(|(text, path)| (self.t(text), path)),
            awaits_approval: reason == Some(Reason::ApprovalPending),
            ..bare
        }
    }
}

/// A call, or the count of those that a rate limit refused.
pub fn is_about_calls(record: &Record) -> bool {
    CALL_EVENTS.contains(&record.event.as_str()) || record.event == RATE_LIMITED_EVENT
}

/// Rows of the first release have no `reason`.
fn infer_reason(record: &Record, detail: &CallDetail) -> Option<Reason> {
    match (detail.approval_state.as_deref(), record.outcome()) {
        (Some("pending"), _) => Some(Reason::ApprovalPending),
        (Some("denied"), _) => Some(Reason::ApprovalDenied),
        (_, Outcome::Invalid) => Some(Reason::InvalidArguments),
        _ if detail.upstream_credential.as_deref() == Some("unlinked") => Some(Reason::Unlinked),
        _ => (record.upstream_status >= 300).then_some(Reason::HttpStatus),
    }
}

/// The ends of the ids of a `reason-` line and an `advice-` line.
fn lines(reason: Reason, status: u32) -> (&'static str, &'static str) {
    use Reason::*;
    match (reason, status) {
        (UnknownTool, _) => ("unknown-tool", "refresh"),
        (Role, _) => ("role", "ask"),
        (Endpoint, _) => ("endpoint", "ask"),
        (CallerRule, _) => ("caller-rule", "ask"),
        (Rule, _) => ("rule", "rule"),
        (Scope, _) => ("scope", "reconnect"),
        (Fact, _) => ("fact", "ask"),
        (NotReadOnly, _) => ("not-read-only", "correct"),
        (InvalidArguments, _) => ("arguments", "correct"),
        (RateLimited, _) => ("rate-limited", "later"),
        (AwaitsReview, _) => ("awaits-review", "ask"),
        (OverBudget, _) => ("budget", "later"),
        (ApprovalPending, _) => ("approval-pending", "approve"),
        (ApprovalDenied, _) => ("approval-denied", "denied"),
        (ApprovalUnavailable, _) => ("approval-unavailable", "tell"),
        (Unlinked, _) => ("unlinked", "link"),
        (CredentialRefused | CredentialUnavailable, _) => ("credential", "tell"),
        (ResultGone, _) => ("result-gone", "repeat"),
        (StoreUnavailable, _) => ("store", "later"),
        (SourceBusy | OutOfMemory, _) => ("busy", "later"),
        (Dns | ConnectionRefused | Unreachable, _) => ("unreachable", "tell"),
        (Tls, _) => ("tls", "tell"),
        (Timeout, _) | (GrpcStatus, 4) => ("timeout", "later"),
        (ConnectionBroken, _) => ("broken", "later"),
        (ReplyTooLarge, _) => ("too-large", "narrow"),
        (ReplyUnreadable | ReplyWithheld, _) => ("unreadable", "tell"),
        (HttpStatus, 401) | (GrpcStatus, 16) => ("api-unauthorized", "link"),
        (HttpStatus, 403) | (GrpcStatus, 7) => ("api-forbidden", "ask"),
        (HttpStatus, 404 | 410) | (GrpcStatus, 5) => ("api-not-found", "correct"),
        (HttpStatus, 429) | (GrpcStatus, 8) => ("api-busy", "later"),
        (HttpStatus, 400..500) | (GrpcStatus, 3 | 6 | 9 | 10 | 11) => ("api-refused", "correct"),
        (HttpStatus | GrpcStatus, _) => ("api-failed", "tell"),
        (McpError, _) => ("tool-error", "correct"),
        (ScriptError, _) => ("script-error", "correct"),
        (ScriptLimit, _) => ("script-limit", "narrow"),
        (ScriptCrashed, _) => ("script-crashed", "tell"),
        (ScriptGone, _) => ("script-gone", ""),
        (Revoked, _) => ("revoked", "ask"),
        (Cancelled, _) => ("cancelled", ""),
    }
}
