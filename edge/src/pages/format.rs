//! How pages put clients, scopes, workspaces, outcomes and times into words.

use std::time::SystemTime;

use doorward_proto::{
    Timestamp,
    audit::v1::{Outcome, Record},
    scope,
    tokens::v1::Connection,
};

use super::view::View;

impl View {
    pub fn initial(&self, name: &str) -> String {
        name.chars().find(|c| c.is_alphanumeric()).unwrap_or('?').to_uppercase().collect()
    }

    /// A client names itself, and must not reverse the sentence around its name.
    pub fn client_name(&self, name: &str) -> String {
        let name = name.replace(|c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), "");
        if name.trim().is_empty() { self.t("consent-unnamed") } else { name }
    }

    /// A name that the client merely chose for itself is in quotation marks.
    pub fn client(&self, connection: &Connection) -> String {
        match connection.assistant.as_str() {
            "" => format!("“{}”", self.client_name(&connection.client_name)),
            assistant => assistant.to_owned(),
        }
    }

    /// What a call was made with.
    pub fn client_among(&self, connections: &[Connection], client_id: &str, credential_id: &str) -> String {
        match connections.iter().find(|connection| connection.client_id == client_id) {
            Some(connection) => self.client(connection),
            None if !client_id.is_empty() => self.t("client-unknown"),
            None if credential_id.starts_with("tok_") => self.t("client-token"),
            None => self.t("client-admin"),
        }
    }

    /// A host, or an app's scheme as people see it written.
    pub fn destination(&self, destination: &str) -> String {
        if destination.ends_with(':') { format!("{destination}//") } else { destination.to_owned() }
    }

    /// What one scope allows, as a sentence.
    pub fn scope(&self, name: &str) -> String {
        let id = format!("scope-{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        self.message(&id, &[]).unwrap_or_else(|| self.t_with("consent-other-scope", &[("scope", name)]))
    }

    /// What a credential's scopes allow, in a few words.
    pub fn access(&self, scopes: &[String]) -> String {
        let writes = scopes.iter().any(|name| name == scope::WRITE);
        let usual = if writes { self.t("access-write") } else { self.t("consent-read-only") };
        let others = scopes.iter().filter(|name| ![scope::READ, scope::WRITE].contains(&name.as_str()));
        others.fold(usual, |words, name| format!("{words}, {name}"))
    }

    /// The name of one of the visitor's workspaces, or else its id.
    pub fn workspace(&self, id: &str) -> String {
        let mut seats = self.browser.actor.iter().flat_map(|actor| &actor.seats);
        seats.find(|seat| seat.workspace_id == id).map_or(id, |seat| &seat.workspace_name).to_owned()
    }

    pub fn outcome(&self, outcome: Outcome) -> String {
        self.t(&format!("outcome-{outcome}"))
    }

    /// The tone and the words of a record's badge.
    pub fn outcome_badge(&self, record: &Record) -> (&'static str, String) {
        let tone = match record.outcome() {
            _ if pending_approval(record).is_some() => return ("warning", self.t("outcome-held")),
            Outcome::Ok => "success",
            Outcome::Error | Outcome::Denied => "danger",
            Outcome::Invalid | Outcome::Unknown | Outcome::Unspecified => "warning",
            Outcome::Cancelled => "",
        };
        (tone, self.outcome(record.outcome()))
    }

    /// Relative to now, which needs no time zone.
    pub fn when(&self, time: Option<&Timestamp>) -> String {
        let Some(seconds) = time.map(seconds_since) else { return self.t("time-never") };
        let (unit, length) = match seconds.unsigned_abs() {
            0..60 if seconds >= -2 => return self.t("time-now"),
            0..5400 => ("minutes", 60),
            5400..172_800 => ("hours", 3600),
            _ => ("days", 86_400),
        };
        let count = ((seconds.unsigned_abs() + length / 2) / length).max(1).to_string();
        let id = if seconds < 0 { format!("time-in-{unit}") } else { format!("time-{unit}-ago") };
        self.t_with(&id, &[("count", &count)])
    }
}

/// The id of the approval that the call was held for.
pub fn pending_approval(call: &Record) -> Option<String> {
    let detail: serde_json::Value = serde_json::from_str(&call.detail).ok()?;
    detail["approval"].as_str().filter(|_| detail["approval_state"] == "pending").map(str::to_owned)
}

pub fn seconds_since(time: &Timestamp) -> i64 {
    Timestamp::from(SystemTime::now()).seconds.saturating_sub(time.seconds)
}
