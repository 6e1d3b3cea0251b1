//! Who did what an audit row records. That is not always the person whom the row is about.

use doorward_proto::audit::v1::Record;
use serde::Deserialize;

/// The events that a caller causes through MCP.
pub const CALL_EVENTS: [&str; 3] = ["tool.call", "prompt.get", "resource.read"];
/// Nobody knows who tried.
pub const ANONYMOUS_EVENT: &str = "user.sign_in_refused";

#[derive(Default, Deserialize)]
pub struct AuditActor {
    /// A person's or a client's id, or a word such as `console`. Empty if it is not known.
    #[serde(rename = "actor")]
    pub id: String,
    #[serde(default, rename = "actor_email")]
    pub email: String,
}

impl AuditActor {
    /// Whoever the row's detail names, or else its subject.
    pub fn of(record: &Record) -> Self {
        if record.event == ANONYMOUS_EVENT {
            return Self::default();
        }
        let is_call = CALL_EVENTS.contains(&record.event.as_str());
        let named = (!is_call).then(|| serde_json::from_str::<Self>(&record.detail).ok()).flatten();
        let subject = || Self { id: record.subject.clone(), email: record.email.clone() };
        named.filter(|actor| actor.id != record.subject).unwrap_or_else(subject)
    }

    pub fn name(&self) -> &str {
        if self.email.is_empty() { &self.id } else { &self.email }
    }
}
