//! What every template has, as `view`: the words, the brand, and who is looking.

use std::sync::Arc;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};
use doorward_proto::{identity::v1::Role, tokens::v1::VisitResponse};
use doorward_protocol::Base;
use fluent_bundle::FluentArgs;
use http::StatusCode;
use unic_langid::{CharacterDirection, LanguageIdentifier};
use uuid::Uuid;

use super::Branding;

#[derive(Clone)]
pub struct View {
    pub branding: Arc<Branding>,
    pub language: LanguageIdentifier,
    pub base: Base,
    /// Empty until the tokens service has answered.
    pub browser: VisitResponse,
    /// What the last form did, after its tone.
    pub notice: Option<(&'static str, String)>,
    /// How many calls wait for the visitor's decision.
    pub waiting_approvals: u32,
}

impl View {
    /// The line with this id, in the visitor's language.
    pub fn t(&self, id: &str) -> String {
        self.t_with(id, &[])
    }

    /// A line that names values, as in `{ $client }`. Every line may name `$product`.
    pub fn t_with(&self, id: &str, values: &[(&str, &str)]) -> String {
        self.message(id, values).unwrap_or_else(|| id.to_owned())
    }

    pub fn message(&self, id: &str, values: &[(&str, &str)]) -> Option<String> {
        let values = values.iter().copied().chain([("product", self.branding.name.as_str())]);
        self.branding.packs.message(&self.language, id, &FluentArgs::from_iter(values))
    }

    pub fn role(&self, role: Role) -> String {
        self.t(&format!("role-{role}"))
    }

    pub fn direction(&self) -> &'static str {
        if self.language.character_direction() == CharacterDirection::RTL { "rtl" } else { "ltr" }
    }

    /// A link to one of these pages, which keeps the browser on the host that holds its cookie.
    pub fn href(&self, path: &str) -> String {
        format!("{}{path}", self.base.prefix())
    }

    /// Tells one showing of a form from another.
    pub fn form_id(&self) -> String {
        Uuid::new_v4().simple().to_string()
    }

    /// People who are signed in by the team's app also sign out there.
    pub fn follows_app(&self) -> bool {
        self.browser.ways.as_ref().is_some_and(|ways| ways.app)
    }
}

pub fn render(status: StatusCode, page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => (status, Html(html)).into_response(),
        Err(cause) => {
            tracing::error!(%cause, "a page could not be rendered");
            StatusCode::INTERNAL_SERVER_ERROR.into_response()
        }
    }
}
