//! The audit log's filters: what each suggests, and the query that they make. Text that names one thing exactly
//! finds only that, by its index. Any other text finds whatever contains it.

use std::collections::BTreeSet;

use doorward_proto::{
    Timestamp,
    audit::v1::{Outcome, QueryRequest, TextSearch},
    tools::v1::ListEntriesRequest,
};
use http::StatusCode;

use super::{access, clients, context::AdminContext, people};
use crate::pages::error::PageError;

const MAX_SUGGESTIONS: usize = 500;
const EVENTS: &str = "tool.call prompt.get resource.read account.linked account.unlinked approval.allowed \
    approval.denied approval.requested approval.used client.added client.disabled client.enabled \
    client.removed client.renamed consent.denied grant.created grant.revoked key.created key.rotated member.added \
    member.removed member.role_changed token.created token.revoked user.added user.disabled user.email_changed \
    user.enabled user.lapsed user.link_created user.operator_changed user.password_changed user.removed \
    user.sessions_ended user.sign_in_refused user.signed_in workspace.added workspace.disabled workspace.enabled \
    workspace.renamed";

pub struct Field {
    pub name: &'static str,
    pub line: &'static str,
    pub kind: &'static str,
    pub suggestions: Vec<String>,
}

pub struct Filters {
    emails: Vec<String>,
    tools: Vec<String>,
    /// Each id and name.
    clients: BTreeSet<(String, String)>,
}

pub fn unreadable<E>(_: E) -> PageError {
    PageError::new(StatusCode::BAD_REQUEST, "admin-bad-filter").retry_at(super::LOG)
}

impl Filters {
    pub async fn load(admin: &AdminContext) -> Result<Self, PageError> {
        let mut catalog = admin.page.tools_for_hint().catalog();
        let (people, clients, connections, entries) = tokio::join!(
            people::list(admin, &admin.workspace),
            clients::list(admin),
            access::list_connections(admin, &admin.workspace),
            catalog.list_entries(ListEntriesRequest {
                workspace_id: admin.workspace.clone(),
                ..Default::default()
            }),
        );
        let clients = clients?.into_iter().map(|client| (client.id, client.name));
        Ok(Self {
            emails: people?.into_iter().map(|person| person.email).collect(),
            // The log is needed most when the tools service is down.
            tools: entries
                .into_iter()
                .flat_map(|it| it.into_inner().entries)
                .map(|entry| entry.name)
                .collect(),
            clients: clients
                .chain(connections?.into_iter().map(|it| (it.client_id, it.client_name)))
                .collect(),
        })
    }

    pub fn fields(&self) -> [Field; 7] {
        let text = |name, line, values: &mut dyn Iterator<Item = &str>| {
            let distinct = BTreeSet::from_iter(values.filter(|value| !value.is_empty()));
            Field {
                name,
                line,
                kind: "text",
                suggestions: distinct.into_iter().take(MAX_SUGGESTIONS).map(String::from).collect(),
            }
        };
        let time = |name, line| Field { name, line, kind: "datetime-local", suggestions: Vec::new() };
        let emails = || self.emails.iter().map(String::as_str);
        [
            text("user", "admin-person", &mut emails()),
            text("actor", "admin-actor", &mut emails().chain(["console"])),
            text("tool", "admin-tool", &mut self.tools.iter().map(String::as_str)),
            text("client", "admin-client", &mut self.clients.iter().map(|(_, name)| name.as_str())),
            text("event", "admin-event", &mut EVENTS.split(' ')),
            time("since", "admin-since"),
            time("until", "admin-until"),
        ]
    }

    pub fn query(&self, admin: &AdminContext) -> Result<QueryRequest, PageError> {
        let time = |name: &str| match admin.parameter(name) {
            "" => Ok(None),
            // A browser leaves out the seconds.
            text => text
                .parse::<Timestamp>()
                .or_else(|_| format!("{text}:00").parse())
                .map(Some)
                .map_err(unreadable),
        };
        let outcomes = match admin.parameter("outcome") {
            "" => Vec::new(),
            word => match word.parse().map_err(unreadable)? {
                Outcome::Denied => vec![Outcome::Denied.into(), Outcome::Invalid.into()],
                outcome => vec![i32::from(outcome)],
            },
        };
        let (tool, tool_part) = exact_or_part(admin.parameter("tool"), self.tools.iter().map(String::as_str));
        let (event, event_part) = exact_or_part(admin.parameter("event"), EVENTS.split(' '));
        let user = admin.parameter("user");
        let is_whole = |(local, domain): (&str, &str)| {
            !local.is_empty() && domain.contains('.') && !domain.ends_with('.')
        };
        let names_one = user.starts_with("usr_") || user.split_once('@').is_some_and(is_whole);
        let is_cut_short = self.emails.iter().any(|email| contains(email, user))
            && !self.emails.iter().any(|email| email.eq_ignore_ascii_case(user));
        let (user, person) = if names_one && !is_cut_short { (user, "") } else { ("", user) };
        let actor = admin.parameter("actor").to_owned();
        Ok(QueryRequest {
            workspace_id: admin.workspace.clone(),
            tool,
            event,
            outcomes,
            client_ids: self.client_ids(admin.parameter("client")),
            containing: Some(TextSearch {
                tool: tool_part,
                event: event_part,
                person: person.to_owned(),
                actor,
            }),
            since: time("since")?,
            until: time("until")?,
            ..QueryRequest::about(user.to_owned())
        })
    }

    /// The text itself, since a client that is gone has only its id, and the clients whose id or name contains it.
    fn client_ids(&self, text: &str) -> Vec<String> {
        if text.is_empty() {
            return Vec::new();
        }
        let is_an_id = self.clients.iter().any(|(id, _)| id == text);
        let named = self
            .clients
            .iter()
            .filter(|(id, name)| !is_an_id && (contains(id, text) || contains(name, text)));
        named.map(|(id, _)| id.clone()).take(MAX_SUGGESTIONS).chain([text.to_owned()]).collect()
    }
}

fn contains(text: &str, part: &str) -> bool {
    text.to_lowercase().contains(&part.to_lowercase())
}

/// One of the two is empty.
fn exact_or_part<'a>(text: &str, mut known: impl Iterator<Item = &'a str>) -> (String, String) {
    if known.any(|name| name == text) {
        (text.to_owned(), String::new())
    } else {
        (String::new(), text.to_owned())
    }
}
