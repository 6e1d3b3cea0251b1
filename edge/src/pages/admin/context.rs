//! What every administration page starts from: who is there, the workspace that they chose, and the URL's query.

use std::collections::{BTreeMap, HashMap};

use axum::{
    extract::FromRequestParts,
    response::{IntoResponse, Response},
};
use doorward_proto::{
    AdminScope,
    tokens::v1::{Actor, GetClientNamesRequest, ListWorkspacesRequest, Workspace},
};
use http::{StatusCode, request::Parts};
use tonic::Status;
use url::form_urlencoded;

use crate::pages::{
    context::PageContext,
    error::PageError,
    form::FormData,
    notice::{self, Notice},
    return_path::ReturnPath,
    sign_in,
    view::View,
};

const SECTIONS: [(&str, &str); 8] = [
    (super::OVERVIEW, "admin-overview"),
    (super::LOG, "admin-log"),
    (super::CATALOG, "admin-catalog"),
    (super::PEOPLE, "admin-people"),
    (super::WORKSPACES, "admin-workspaces"),
    (super::CLIENTS, "admin-clients"),
    (super::CONNECTIONS, "admin-connections"),
    (super::TOKENS, "admin-tokens"),
];

pub struct AdminContext {
    pub page: PageContext,
    pub actor: Actor,
    /// Its id. Empty for an operator who is looking at all of them.
    pub workspace: String,
    /// Without the prefix.
    pub path: String,
    /// Those that the actor administers.
    pub workspaces: Vec<Workspace>,
    /// Where each id is in `workspaces`.
    workspace_indexes: HashMap<String, usize>,
    /// What was wrong with the form in `sent`.
    pub error: Option<PageError>,
    pub sent: FormData,
    query: BTreeMap<String, String>,
}

/// An option of a `select`, or a tab.
pub struct Choice {
    pub value: String,
    pub label: String,
    pub is_chosen: bool,
}

impl Choice {
    pub fn new(value: &str, label: String, chosen: &str) -> Self {
        Self { value: value.to_owned(), label, is_chosen: value == chosen }
    }
}

/// What `admin/layout.html` needs.
pub struct Layout {
    /// The id of the section's name. That of the sentence below it ends in `-lead`.
    pub line: &'static str,
    pub tabs: Vec<Choice>,
    pub workspaces: Vec<Choice>,
}

impl<S: Send + Sync> FromRequestParts<S> for AdminContext {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Response> {
        let Some(page) = request.extensions.get::<PageContext>().cloned() else {
            return Err(StatusCode::INTERNAL_SERVER_ERROR.into_response());
        };
        let Some(actor) = page.view.browser.actor.clone() else {
            let next =
                ReturnPath::new(request.uri.path_and_query().map_or(super::OVERVIEW, |it| it.as_str()));
            return Err(sign_in::require(&page, &next).await.into_response());
        };
        let pairs = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        let mut query: BTreeMap<_, _> =
            pairs.map(|(name, value)| (name.into_owned(), value.trim().to_owned())).collect();
        query.remove(notice::PARAMETER);
        let mut workspace = query.remove("workspace").unwrap_or_default();
        if let AdminScope::Workspaces(ids) = actor.admin_scope() {
            let chosen = ids.into_iter().find(|id| workspace.is_empty() || *id == workspace);
            let forbidden = || PageError::new(StatusCode::FORBIDDEN, "problem-forbidden").into_response();
            workspace = chosen.ok_or_else(forbidden)?;
        }
        let listed = page.tokens(None).directory().list_workspaces(ListWorkspacesRequest {}).await;
        let workspaces =
            listed.map_err(|status| PageError::from(status).into_response())?.into_inner().workspaces;
        let path = request.uri.path().to_owned();
        let workspace_indexes = workspaces.iter().map(|it| it.id.clone()).zip(0..).collect();
        Ok(Self {
            page,
            actor,
            workspace,
            path,
            workspaces,
            workspace_indexes,
            error: None,
            sent: FormData::default(),
            query,
        })
    }
}

impl AdminContext {
    pub fn view(&self) -> &View {
        &self.page.view
    }

    pub fn t(&self, id: &str) -> String {
        self.view().t(id)
    }

    /// Empty if the URL does not have it.
    pub fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// Whether the search box is empty, or one of `texts` has what is in it.
    pub fn matches_search(&self, texts: &[&str]) -> bool {
        let wanted = self.parameter("q").to_lowercase();
        texts.iter().any(|text| text.to_lowercase().contains(&wanted))
    }

    /// A link that keeps the workspace. Empty values are left out, and a later value replaces an earlier one.
    pub fn link(&self, path: &str, parameters: &[(&str, &str)]) -> String {
        let mut pairs = BTreeMap::from([("workspace", self.workspace.as_str())]);
        pairs.extend(parameters.iter().copied());
        pairs.retain(|_, value| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        self.view().href(&if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") })
    }

    /// A link that keeps this page's filters too.
    pub fn link_with_filters(&self, path: &str, changes: &[(&str, &str)]) -> String {
        let kept = self.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.link(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }

    /// The filters that still make sense in another workspace.
    pub fn portable_filters(&self) -> impl Iterator<Item = (&String, &String)> {
        self.query.iter().filter(|(name, _)| *name != "page")
    }

    /// This page, for its forms to be sent to.
    pub fn here(&self) -> String {
        self.link_with_filters(&self.path, &[])
    }

    /// Goes back to the page, which then shows the notice.
    pub fn back(&self, notice: &Notice) -> Response {
        notice.redirect(self.view(), &self.here()).into_response()
    }

    /// Goes back with the line `admin-done-{action}`, after a form that acts on the row in its `id`.
    pub fn finish<T>(
        &self,
        form: &FormData,
        action: &str,
        outcome: Result<T, Status>,
    ) -> Result<Response, PageError> {
        let message_id = format!("admin-done-{action}");
        Ok(self.back(&Notice::of_action(self.view(), form, &form.field("id"), &message_id, outcome)?))
    }

    /// For showing the page again, with the mistake above it and the form as it was filled in.
    pub fn with_mistake(self, error: PageError, form: FormData) -> Result<Self, PageError> {
        match error.status {
            StatusCode::BAD_REQUEST | StatusCode::CONFLICT => {
                Ok(Self { error: Some(error), sent: form, ..self })
            }
            _ => Err(error),
        }
    }

    fn find_workspace(&self, id: &str) -> Option<&Workspace> {
        self.workspaces.get(*self.workspace_indexes.get(id)?)
    }

    /// Its name, or else its id.
    pub fn workspace_name(&self, id: &str) -> String {
        self.find_workspace(id).map_or(id, |it| &it.name).to_owned()
    }

    pub fn is_disabled(&self, workspace_id: &str) -> bool {
        self.find_workspace(workspace_id).is_some_and(|it| it.disabled)
    }

    /// Its name, and whether it is disabled.
    pub fn workspace_label(&self, id: &str) -> String {
        let name = self.workspace_name(id);
        if self.is_disabled(id) {
            self.view().t_with("admin-disabled-workspace", &[("name", &name)])
        } else {
            name
        }
    }

    pub fn layout(&self, section: &str) -> Layout {
        let all = self.actor.operator.then(|| (String::new(), self.t("admin-all-workspaces")));
        let workspaces = self.workspaces.iter().map(|it| (it.id.clone(), self.workspace_label(&it.id)));
        let workspaces =
            all.into_iter().chain(workspaces).map(|(id, name)| Choice::new(&id, name, &self.workspace));
        let tab = |(path, line): (&str, &str)| Choice {
            value: self.link(path, &[]),
            label: self.t(line),
            is_chosen: path == section,
        };
        let sections =
            SECTIONS.into_iter().filter(|(path, _)| self.actor.operator || *path != super::WORKSPACES);
        Layout {
            line: SECTIONS.iter().find(|(path, _)| *path == section).map_or("", |(_, line)| *line),
            tabs: sections.map(tab).collect(),
            workspaces: workspaces.collect(),
        }
    }

    /// What to call each of these clients. One that has no name, or is gone, goes by its id.
    pub async fn client_names(&self, ids: Vec<String>) -> Result<impl Fn(&str) -> String + use<>, PageError> {
        let request = GetClientNamesRequest { ids, ..Default::default() };
        let names = self.page.tokens(None).clients().get_client_names(request).await?.into_inner().names;
        Ok(move |id: &str| {
            names.get(id).filter(|name| !name.is_empty()).map_or(id, String::as_str).to_owned()
        })
    }
}
