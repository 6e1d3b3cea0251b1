//! Holds back a call until a person has approved exactly that call.

mod entity;
mod service;
mod store;

use std::time::Duration;

use doorward_catalog::{Role, Tool};
use doorward_proto::{
    audit::v1::{Outcome, Record},
    identity::v1::Caller,
    tools::v1::{ApprovalState, Link, Reason, call_tool_response::Answer},
};
use doorward_support::{db, duration};
use schemars::JsonSchema;
use sea_orm::DbErr;
use serde::Deserialize;
use serde_json::Value;
pub use store::Store;
use uuid::Uuid;

use self::entity::Model;
use crate::{
    admission::{Admission, annotate, rejection},
    call::Context,
    recorder::NotRecorded,
    service::State,
};

/// More than anyone will read.
const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// The `[approvals]` table.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ApprovalSettings {
    /// The least role that may decide on other people's calls in its workspace. By default, none may.
    pub approver: Option<Role>,
    /// How long after a call it can be approved and repeated.
    #[serde(with = "duration::AboveZero")]
    pub lifetime: Duration,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { approver: None, lifetime: Duration::from_mins(10) }
    }
}

/// All that an approval covers.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    caller: &'a Caller,
    tool: &'a Tool,
    /// Canonical JSON.
    arguments: &'a str,
}

impl<'a> Wish<'a> {
    /// `None` if the admitted call needs no approval.
    pub fn of(caller: &'a Caller, tool: &'a Tool, admission: &'a Admission<'_>) -> Option<Self> {
        Some(Self { caller, tool, arguments: admission.to_approve.as_deref()? })
    }
}

/// Why a call may not run now.
pub enum Held {
    /// Its approval is pending or denied.
    By(Box<Model>),
    CannotAsk(&'static str),
}

impl Held {
    /// What the caller is told. `detail` is that of the call's audit row.
    pub fn explain(self, detail: &mut String) -> Answer {
        let why = match self {
            Self::CannotAsk(why) => why,
            Self::By(approval) => {
                let state = ApprovalState::try_from(approval.state).unwrap_or_default();
                mention(detail, &approval, state);
                if state == ApprovalState::Pending {
                    let message = format!(
                        "Nothing was sent yet: {} needs a person's approval. Once it is given, repeat the \
                         call with the same arguments.",
                        approval.tool
                    );
                    return Answer::Link(Link { url: format!("/approvals/{}", approval.id), message });
                }
                "a person denied this call. Do not repeat it."
            }
        };
        Answer::Rejection(rejection(Reason::Forbidden, format!("Nothing was sent: {why}")))
    }
}

/// An approval that one call has used.
pub struct Spent<'a> {
    id: Uuid,
    wish: Wish<'a>,
}

impl Spent<'_> {
    /// For a call that its source answered with a question. The approval then covers one reply to that question,
    /// and no new start of the call: the source may have acted before it asked.
    pub async fn pass_on(self, state: &State, question: &[u8]) {
        let question: Value = serde_json::from_slice(question).unwrap_or_default();
        let Some(round) = question["requestState"].as_str() else { return };
        if let Err(cause) = state.approvals.pass_on(self.id, self.wish, round).await {
            tracing::warn!(%cause, "the reply to a source's question will need another approval");
        }
    }
}

/// Finds the call's approval if it has been given, and otherwise asks for it.
pub async fn look(context: Context<'_>, wish: Wish<'_>) -> Result<Result<Box<Model>, Held>, NotRecorded> {
    let (state, settings) = (context.state, context.surface.approvals);
    let refuse = |why| Ok(Err(Held::CannotAsk(why)));
    if wish.caller.is_machine() && settings.approver.is_none() {
        return refuse("this call needs a person's approval, and this server names no approver role.");
    }
    if wish.arguments.len() > MAX_ARGUMENT_BYTES {
        return refuse("this call needs a person's approval, so its arguments may be at most 1 MiB.");
    }
    let found = state.approvals.open_or_ask(wish, &context.relay.client.request_state, settings.lifetime);
    let Some(approval) = found.await.map_err(unstored)? else {
        return refuse("too many of your calls are waiting for approval. Retry when they are decided.");
    };
    if approval.state == i32::from(ApprovalState::Allowed) {
        return Ok(Ok(approval.into()));
    }
    // Under the approval's own id, so that repeats add no row.
    let id = approval.id.as_bytes().to_vec().into();
    state.recorder.commit(Record { id, ..done(&approval, "approval.requested") }).await?;
    Ok(Err(Held::By(approval.into())))
}

/// Like [`look`], and uses the approval up. `detail` is that of the call's audit row.
pub async fn spend<'a>(
    context: Context<'_>,
    wish: Wish<'a>,
    detail: &mut String,
) -> Result<Result<Spent<'a>, Held>, NotRecorded> {
    // Each turn means that a racing repeat of the call has used an approval.
    loop {
        let approval = match look(context, wish).await? {
            Ok(approval) => approval,
            Err(held) => return Ok(Err(held)),
        };
        if context.state.approvals.spend(&approval).await.map_err(unstored)? {
            mention(detail, &approval, ApprovalState::Used);
            context.state.recorder.commit(done(&approval, "approval.used")).await?;
            return Ok(Ok(Spent { id: approval.id, wish }));
        }
    }
}

fn done(approval: &Model, event: &str) -> Record {
    Record { outcome: Outcome::Ok.into(), ..approval.event(event) }
}

fn mention(detail: &mut String, approval: &Model, state: ApprovalState) {
    annotate(detail, "approval", &approval.id.to_string());
    annotate(detail, "approval_state", &state.to_string());
}

fn unstored(cause: DbErr) -> NotRecorded {
    db::unavailable(cause);
    NotRecorded
}
