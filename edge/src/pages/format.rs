//! How pages put clients, scopes, workspaces and times into words.

use std::time::SystemTime;

use doorward_proto::{
    Timestamp,
    identity::v1::Role,
    scope,
    tokens::v1::{Connection, Seat},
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

    /// A host, or an app's scheme as people see it written.
    pub fn destination(&self, destination: &str) -> String {
        if destination.ends_with(':') { format!("{destination}//") } else { destination.to_owned() }
    }

    /// What one scope allows, as a sentence.
    pub fn scope(&self, name: &str) -> String {
        let id = format!("scope-{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        self.message(&id, &[]).unwrap_or_else(|| self.t_with("consent-other-scope", &[("scope", name)]))
    }

    /// What a credential's scopes allow, in a few words. No scope lets a viewer write.
    pub fn access(&self, scopes: &[String], role: Option<Role>) -> String {
        if scopes == [scope::ADMIN] {
            return self.t("access-admin");
        }
        let writes = role != Some(Role::Viewer) && scopes.iter().any(|name| name == scope::WRITE);
        let usual = if writes { self.t("access-write") } else { self.t("consent-read-only") };
        let others = scopes.iter().filter(|name| ![scope::READ, scope::WRITE].contains(&name.as_str()));
        others.fold(usual, |words, name| format!("{words}, {name}"))
    }

    /// The name of one of the visitor's workspaces, or else its id.
    pub fn workspace(&self, id: &str) -> String {
        self.membership(id).map_or(id, |membership| &membership.workspace_name).to_owned()
    }

    /// The visitor's role. They have none in a workspace that is disabled.
    pub fn role_in(&self, workspace_id: &str) -> Option<Role> {
        self.membership(workspace_id).map(Seat::role)
    }

    pub fn may_write_somewhere(&self) -> bool {
        self.memberships().any(|membership| membership.role() != Role::Viewer)
    }

    pub fn is_viewer_somewhere(&self) -> bool {
        self.memberships().any(|membership| membership.role() == Role::Viewer)
    }

    fn membership(&self, workspace_id: &str) -> Option<&Seat> {
        self.memberships().find(|membership| membership.workspace_id == workspace_id)
    }

    fn memberships(&self) -> impl Iterator<Item = &Seat> {
        self.browser.actor.iter().flat_map(|actor| &actor.seats)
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

/// The date and the time to the second, with `separator` between them.
pub fn utc(time: &Timestamp, separator: &str) -> String {
    Timestamp { nanos: 0, ..*time }.to_string().replace('T', separator).replace('Z', "")
}

pub fn seconds_since(time: &Timestamp) -> i64 {
    Timestamp::from(SystemTime::now()).seconds.saturating_sub(time.seconds)
}
