//! The row of a call that waits for a person, or did.

use doorward_proto::{audit::v1::Record, tools::v1::ApprovalState};
use doorward_support::Clock;
use sea_orm::entity::prelude::*;

use crate::audit::new_record;

#[derive(Clone, Debug, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "approvals")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: Uuid,
    /// Unique, so that racing repeats of a call share one row. It is cleared to make way for the next.
    pub fingerprint: Option<String>,
    /// A digest of where the call goes. A row from before this column has none, and is good for anywhere.
    pub destination: Option<String>,
    /// The same for this call with any of its person's credentials, so that a denial covers them all.
    pub call_digest: Option<String>,
    /// Absent where `approvals.second_person` decides.
    pub second_person: Option<bool>,
    /// Once the call has run, a `Record` with its outcome.
    pub ending: Option<Vec<u8>>,
    /// An [`ApprovalState`], though never `Expired`.
    pub state: i32,
    pub subject: String,
    pub email: String,
    pub workspace_id: String,
    pub resource: String,
    pub client_id: String,
    pub credential_id: String,
    pub tool: String,
    pub title: String,
    /// An `Approval` that holds the description and the arguments.
    pub sealed: Vec<u8>,
    /// An email, for people to read.
    pub decided_by: String,
    /// Absent until it is decided, or if an earlier release took the decision.
    pub decider_id: Option<String>,
    pub created_at: i64,
    pub expires_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}

impl Model {
    pub fn current_state(&self, clock: &Clock) -> ApprovalState {
        match ApprovalState::try_from(self.state).unwrap_or_default() {
            ApprovalState::Pending | ApprovalState::Allowed if self.expires_at <= clock.now() => {
                ApprovalState::Expired
            }
            state => state,
        }
    }

    /// An audit record about this call, whose outcome is `unknown`.
    pub fn event(&self, event: &str, clock: &Clock) -> Record {
        Record {
            workspace_id: self.workspace_id.clone(),
            resource: self.resource.clone(),
            subject: self.subject.clone(),
            email: self.email.clone(),
            client_id: self.client_id.clone(),
            credential_id: self.credential_id.clone(),
            tool: self.tool.clone(),
            detail: serde_json::json!({ "approval": self.id }).to_string(),
            ..new_record(event, clock)
        }
    }
}
