//! What a person calls the token or the assistant with which a call was made, even after it is gone.

use std::collections::HashMap;

use doorward_proto::{
    audit::v1::{QueryRequest, Record},
    identity::v1::CredentialKind,
    tokens::v1::{ListConnectionsRequest, ListPersonalTokensRequest},
};
use doorward_protocol::call_detail::{CallDetail, Via};
use serde::Deserialize;

use super::{context::PageContext, view::View};

/// The events that record a credential's name. One of them is newer than its last call, unless it expired.
const NAMING_EVENTS: [&str; 4] = ["token.revoked", "grant.revoked", "token.created", "grant.created"];

/// The ids of a call's client and credential. The first is empty for a personal token.
pub type Credential<'a> = (&'a str, &'a str);

/// By the client's id, or else the credential's.
#[derive(Default)]
pub struct CredentialNames(HashMap<String, String>);

impl CredentialNames {
    /// What the visitor may not see, or a service cannot tell just now, keeps a general name.
    pub async fn load(context: &PageContext, person_id: &str, wanted: &[Credential<'_>]) -> Self {
        let (view, mut names) = (&context.view, HashMap::new());
        let theirs = ListConnectionsRequest { user: person_id.to_owned(), ..Default::default() };
        if let Ok(listed) = context.tokens(None).connections().list_connections(theirs).await {
            names.extend(
                listed.get_ref().connections.iter().map(|it| (it.client_id.clone(), view.client(it))),
            );
        }
        let theirs = ListPersonalTokensRequest {
            user: person_id.to_owned(),
            include_revoked: true,
            ..Default::default()
        };
        if let Ok(listed) = context.tokens(None).personal_tokens().list_personal_tokens(theirs).await {
            names.extend(
                listed.into_inner().personal_tokens.into_iter().map(|it| (it.id, token(view, &it.name))),
            );
        }
        for event in NAMING_EVENTS {
            let is_for_clients = event.starts_with("grant.");
            let is_missing =
                |it: &Credential<'_>| it.0.is_empty() != is_for_clients && !names.contains_key(key(*it));
            if !wanted.iter().any(is_missing) {
                continue;
            }
            let events = QueryRequest {
                event: event.to_owned(),
                page_size: 1_000,
                ..QueryRequest::about(person_id.to_owned())
            };
            let Ok(found) = context.audit().audit().query(events).await else { break };
            for record in found.into_inner().records {
                let Ok(Named { name }) = serde_json::from_str(&record.detail) else { continue };
                let name = if is_for_clients {
                    format!("“{}”", view.client_name(&name))
                } else {
                    token(view, &name)
                };
                names.entry(key((&record.client_id, &record.credential_id)).to_owned()).or_insert(name);
            }
        }
        Self(names)
    }

    pub fn of_call(&self, view: &View, record: &Record) -> String {
        match CallDetail::parse(&record.detail).via {
            Some(Via::Trial) => view.t("client-admin"),
            Some(Via::Browser) => view.t("client-browser"),
            None => self.of(view, (&record.client_id, &record.credential_id), CredentialKind::Unspecified),
        }
    }

    pub fn of(&self, view: &View, credential: Credential<'_>, kind: CredentialKind) -> String {
        let (client_id, credential_id) = credential;
        match self.0.get(key(credential)) {
            Some(name) => name.clone(),
            _ if !client_id.is_empty() => view.t("client-unknown"),
            // A call from the command line has no credential.
            _ if kind == CredentialKind::Trial || credential_id.is_empty() => view.t("client-admin"),
            _ if kind == CredentialKind::PersonalToken => view.t("client-token"),
            // The first release did not record which.
            _ => view.t("client-token-or-test"),
        }
    }
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

fn key((client_id, credential_id): Credential<'_>) -> &str {
    if client_id.is_empty() { credential_id } else { client_id }
}

fn token(view: &View, name: &str) -> String {
    if name.is_empty() {
        view.t("client-token")
    } else {
        view.t_with("client-named-token", &[("name", name)])
    }
}
