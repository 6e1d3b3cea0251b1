//! The forms of the administration pages, and the page that shows what one of them has made.

use askama::Template;
use axum::response::Response;
use doorward_proto::{identity::v1::Role, tokens::v1::Actor};
use http::StatusCode;

use super::context::{AdminContext, Choice, Layout};
use crate::pages::{
    form::FormData,
    view::{View, render},
};

/// A form that sends `action`, `id` and its inputs to the page.
pub struct Action {
    /// Its button's line is `admin-{name}`.
    pub name: &'static str,
    pub id: String,
    /// What the item is called.
    pub subject: String,
    /// What will happen. The first is the line `admin-{name}-warning`.
    pub warnings: Vec<String>,
    pub inputs: Vec<Input>,
}

impl Action {
    pub fn new(admin: &AdminContext, name: &'static str, id: &str, subject: &str) -> Self {
        let warnings = vec![admin.t(&format!("admin-{name}-warning"))];
        Self { name, id: id.to_owned(), subject: subject.to_owned(), warnings, inputs: Vec::new() }
    }

    pub fn with(mut self, input: Input) -> Self {
        self.inputs.push(input);
        self
    }

    pub fn warn(mut self, warning: Option<String>) -> Self {
        self.warnings.extend(warning);
        self
    }

    pub fn takes_away(&self) -> bool {
        ["disable", "disconnect", "remove", "revoke"].iter().any(|verb| self.name.starts_with(verb))
    }

    /// Fills in what was sent, if this form has come back with a mistake.
    pub fn refilled(mut self, sent: &FormData) -> Self {
        for input in self.inputs.iter_mut().filter(|_| sent.field("action") == self.name) {
            input.value = sent.field(input.name);
        }
        self
    }
}

pub struct Input {
    pub name: &'static str,
    /// The id of its label.
    pub line: &'static str,
    pub value: String,
    /// Each value and its label. Without any it takes text, and with only one it is not shown.
    pub options: Vec<(String, String)>,
}

impl Input {
    pub fn text(name: &'static str, line: &'static str, value: &str) -> Self {
        Self { name, line, value: value.to_owned(), options: Vec::new() }
    }

    pub fn hidden(name: &'static str, value: &str) -> Self {
        Self { options: vec![(value.to_owned(), String::new())], ..Self::text(name, "", value) }
    }

    pub fn role(admin: &AdminContext, chosen: Role) -> Self {
        let options =
            [Role::Viewer, Role::Editor, Role::Admin].map(|role| (role.to_string(), admin.view().role(role)));
        Self { options: options.into(), ..Self::text("role", "role", &chosen.to_string()) }
    }

    pub fn workspace<'a>(admin: &AdminContext, ids: impl IntoIterator<Item = &'a str>) -> Self {
        let options = ids.into_iter().map(|id| (id.to_owned(), admin.workspace_label(id))).collect();
        Self { options, ..Self::text("workspace", "workspace", "default") }
    }

    /// For something new: the workspace that is being looked at, or else any.
    pub fn target_workspace(admin: &AdminContext) -> Self {
        let ids = admin.workspaces.iter().map(|workspace| workspace.id.as_str());
        let ids = Vec::from_iter(ids.filter(|id| admin.workspace.is_empty() || *id == admin.workspace));
        Self::workspace(admin, if ids.is_empty() { vec!["default"] } else { ids })
    }

    pub fn choices(&self) -> Vec<Choice> {
        self.options.iter().map(|(value, label)| Choice::new(value, label.clone(), &self.value)).collect()
    }
}

/// The number of the role that a form names. Unspecified if it names none.
pub fn role(form: &FormData) -> i32 {
    match form.field("role").as_str() {
        "" => Role::Unspecified.into(),
        // No role has this number, so the service refuses it.
        word => word.parse::<Role>().map_or(-1, i32::from),
    }
}

#[derive(Template)]
#[template(path = "admin/secret.html")]
struct SecretPage<'a> {
    view: &'a View,
    actor: &'a Actor,
    admin: &'a AdminContext,
    layout: Layout,
    title: String,
    advice: String,
    values: &'a [(&'a str, &'a str)],
}

/// Shows `values`, each after the id of its heading, in this answer and nowhere else. The page's lines are
/// `{line}-title` and `{line}`.
pub fn show_once(admin: &AdminContext, line: &str, name: &str, values: &[(&str, &str)]) -> Response {
    let (view, layout) = (admin.view(), admin.layout(&admin.path));
    let [title, advice] =
        ["-title", ""].map(|suffix| view.t_with(&format!("{line}{suffix}"), &[("name", name)]));
    render(StatusCode::OK, &SecretPage { view, actor: &admin.actor, admin, layout, title, advice, values })
}
