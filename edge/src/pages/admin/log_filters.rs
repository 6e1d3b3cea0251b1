//! The audit log's filters: what each suggests, and the query that they make. Text that names one thing exactly
//! finds only that, by its index. Any other text finds whatever contains it.

use std::collections::BTreeSet;

use doorward_proto::{
    Timestamp,
    audit::v1::{Outcome, QueryRequest, TextSearch},
    tokens::v1::{GetClientNamesRequest, ListClientsRequest, ListConnectionsRequest, ListPeopleRequest},
    tools::v1::ListEntriesRequest,
};
use http::StatusCode;

use super::{access, clients, context::AdminContext, people};
use crate::pages::error::PageError;

const MAX_SUGGESTIONS: u32 = 200;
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
    tools: Vec<String>,
}

pub fn unreadable<E>(_: E) -> PageError {
    PageError::new(StatusCode::BAD_REQUEST, "admin-bad-filter").retry_at(super::LOG)
}

impl Filters {
    pub async fn load(admin: &AdminContext) -> Self {
        let request = ListEntriesRequest { workspace_id: admin.workspace.clone(), ..Default::default() };
        // The log is needed most when the tools service is down.
        let listed = admin.page.tools_for_hint().catalog().list_entries(request).await;
        Self {
            tools: listed
                .into_iter()
                .flat_map(|it| it.into_inner().entries)
                .map(|entry| entry.name)
                .collect(),
        }
    }

    pub async fn fields(&self, admin: &AdminContext) -> Result<[Field; 7], PageError> {
        let page_size = MAX_SUGGESTIONS;
        let (people, clients, connections) = tokio::join!(
            people::list(admin, ListPeopleRequest { page_size, ..Default::default() }),
            clients::list(admin, ListClientsRequest { page_size, ..Default::default() }),
            access::list_connections(admin, ListConnectionsRequest { page_size, ..Default::default() }),
        );
        let (people, clients, connections) = (people?.people, clients?.clients, connections?.connections);
        let added = clients.iter().map(|client| client.name.as_str());
        let mut client_names = added.chain(connections.iter().map(|it| it.client_name.as_str()));
        let text = |name, line, values: &mut dyn Iterator<Item = &str>| {
            let distinct = BTreeSet::from_iter(values.filter(|value| !value.is_empty()));
            Field {
                name,
                line,
                kind: "text",
                suggestions: distinct.into_iter().take(MAX_SUGGESTIONS as usize).map(String::from).collect(),
            }
        };
        let time = |name, line| Field { name, line, kind: "datetime-local", suggestions: Vec::new() };
        let emails = || people.iter().map(|person| person.email.as_str());
        Ok([
            text("user", "admin-person", &mut emails()),
            text("actor", "admin-actor", &mut emails().chain(["console"])),
            text("tool", "admin-tool", &mut self.tools.iter().map(String::as_str)),
            text("client", "admin-client", &mut client_names),
            text("event", "admin-event", &mut EVENTS.split(' ')),
            time("since", "admin-since"),
            time("until", "admin-until"),
        ])
    }

    pub async fn query(&self, admin: &AdminContext) -> Result<QueryRequest, PageError> {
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
        let (user, person) = if names_one_person(admin, user).await? { (user, "") } else { ("", user) };
        let client_ids = client_ids(admin, admin.parameter("client")).await?;
        let actor = admin.parameter("actor").to_owned();
        Ok(QueryRequest {
            workspace_id: admin.workspace.clone(),
            tool,
            event,
            outcomes,
            client_ids,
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
}

/// Whether `text` is an id, or a whole email that is not merely a part of someone's.
async fn names_one_person(admin: &AdminContext, text: &str) -> Result<bool, PageError> {
    let is_whole =
        |(local, domain): (&str, &str)| !local.is_empty() && domain.contains('.') && !domain.ends_with('.');
    if !text.split_once('@').is_some_and(is_whole) {
        return Ok(text.starts_with("usr_"));
    }
    let exactly = ListPeopleRequest { users: vec![text.to_owned()], page_size: 1, ..Default::default() };
    let partly = ListPeopleRequest { query: text.to_owned(), page_size: 1, ..Default::default() };
    Ok(!people::list(admin, exactly).await?.people.is_empty()
        || people::list(admin, partly).await?.people.is_empty())
}

/// The text itself, since a client that is gone has only its id, and the clients whose id or name contains it.
async fn client_ids(admin: &AdminContext, text: &str) -> Result<Vec<String>, PageError> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let (mut clients, mut ids) = (admin.page.tokens(None).clients(), vec![text.to_owned()]);
    let by_id = GetClientNamesRequest { ids: ids.clone(), ..Default::default() };
    if clients.get_client_names(by_id).await?.into_inner().names.is_empty() {
        let by_name = GetClientNamesRequest { query: text.to_owned(), ..Default::default() };
        let found = clients.get_client_names(by_name).await?.into_inner();
        if found.incomplete {
            return Err(PageError::new(StatusCode::BAD_REQUEST, "admin-many-clients").retry_at(super::LOG));
        }
        ids.extend(found.names.into_keys());
    }
    Ok(ids)
}

/// One of the two is empty.
fn exact_or_part<'a>(text: &str, mut known: impl Iterator<Item = &'a str>) -> (String, String) {
    if known.any(|name| name == text) {
        (text.to_owned(), String::new())
    } else {
        (String::new(), text.to_owned())
    }
}
