//! One tool: its schema and policy, and a form to try it.

use askama::Template;
use axum::response::Response;
use doorward_proto::{
    tokens::v1::Actor,
    tools::v1::{
        ApprovalNeed, GetEntryRequest, GetEntryResponse, TryToolRequest, call_tool_response::Answer,
        content::Kind,
    },
};
use http::StatusCode;

use super::{
    catalog,
    context::{AdminContext, Choice, Layout},
    fields::{self, Field},
    table::Cell,
};
use crate::pages::{
    error::PageError,
    form::FormData,
    view::{View, render},
};

#[derive(Template)]
#[template(path = "admin/tool.html")]
struct Page<'a> {
    view: &'a View,
    actor: &'a Actor,
    admin: &'a AdminContext,
    layout: Layout,
    name: String,
    description: String,
    effect: Cell,
    is_read_only: bool,
    facts: Vec<(String, String)>,
    /// Each has a heading, its items, and what to say if there are none.
    lists: Vec<(String, Vec<String>, String)>,
    /// Each has a heading and JSON.
    schemas: Vec<(String, String)>,
    fields: Vec<Field>,
    /// The workspaces in which the actor can try it.
    seats: Vec<Choice>,
    trial: Option<Trial>,
}

struct Trial {
    line: &'static str,
    tone: &'static str,
    texts: Vec<String>,
    /// Where the person must go before the call can be made.
    link: String,
}

impl Trial {
    fn of(admin: &AdminContext, answer: Option<Answer>) -> Self {
        let failed = |texts| Self { line: "admin-try-failed", tone: "danger", texts, link: String::new() };
        let held = |line, text, link| Self { line, tone: "warning", texts: vec![text], link };
        match answer {
            Some(Answer::Result(result)) => {
                let texts = result.content.into_iter().filter_map(|it| shown(admin, it.kind?)).collect();
                match result.is_error {
                    true => failed(texts),
                    false => {
                        Self { line: "admin-try-succeeded", tone: "success", texts, link: String::new() }
                    }
                }
            }
            Some(Answer::Rejection(rejection)) => held("admin-try-refused", rejection.message, String::new()),
            Some(Answer::Link(link)) => {
                held("admin-try-waits", link.message, admin.view().base.resolve(link.url))
            }
            Some(Answer::Fault(fault)) => failed(vec![fault.message]),
            Some(Answer::InputRequired(_) | Answer::Message(_) | Answer::Members(_)) | None => {
                failed(vec![admin.t("admin-try-needs-client")])
            }
        }
    }
}

impl<'a> Page<'a> {
    async fn load(admin: &'a AdminContext, form: Option<&FormData>) -> Result<Self, PageError> {
        let name = admin.parameter("name").to_owned();
        let request = GetEntryRequest { workspace_id: admin.workspace.clone(), name: name.clone() };
        let GetEntryResponse {
            entry,
            definition,
            operation,
            scopes,
            rules,
            has_rules,
            redactions,
            bound,
            audits_arguments,
            argument_redactions,
        } = admin.page.tools(None).catalog().get_entry(request).await?.into_inner();
        let entry = entry.unwrap_or_default();
        let definition = doorward_json::parse(&definition).unwrap_or_default();
        let yes = |is_so| admin.t(if is_so { "admin-yes" } else { "admin-no" });
        let approval = match entry.approval() {
            ApprovalNeed::ByRule => admin.t("admin-some-calls"),
            need => yes(need == ApprovalNeed::Always),
        };
        let facts = [
            ("admin-source", entry.source.clone()),
            ("admin-operation", operation),
            ("admin-least-role", admin.view().role(entry.role())),
            ("admin-scopes", scopes.join(" ")),
            ("admin-needs-approval", approval),
            ("admin-audits-arguments", yes(audits_arguments)),
        ];
        let lists = [
            ("admin-rules", rules, if has_rules { "admin-rules-hidden" } else { "admin-nothing" }),
            ("admin-redactions", redactions, "admin-nothing"),
            ("admin-argument-redactions", argument_redactions, "admin-nothing"),
            ("admin-bound", bound, "admin-nothing"),
        ];
        let schemas = [("admin-input-schema", "inputSchema"), ("admin-output-schema", "outputSchema")];
        let schemas = schemas
            .iter()
            .filter_map(|(line, key)| Some((admin.t(line), format!("{:#}", definition.get(*key)?))));
        let chosen = form.map(|form| form.field("seat")).unwrap_or_default();
        let seats = admin
            .actor
            .seats
            .iter()
            .filter(|it| admin.workspace.is_empty() || it.workspace_id == admin.workspace);
        let schemas = schemas.collect();
        let seats =
            seats.map(|it| Choice::new(&it.workspace_id, it.workspace_name.clone(), &chosen)).collect();
        Ok(Self {
            view: admin.view(),
            actor: &admin.actor,
            admin,
            layout: admin.layout(super::CATALOG),
            name,
            description: definition["description"].as_str().unwrap_or_default().to_owned(),
            effect: catalog::effect(admin, &entry),
            is_read_only: entry.read_only,
            facts: facts.map(|(line, value)| (admin.t(line), value)).into(),
            lists: lists.map(|(line, items, otherwise)| (admin.t(line), items, admin.t(otherwise))).into(),
            schemas,
            fields: fields::of(&definition["inputSchema"], form),
            seats,
            trial: None,
        })
    }

    fn calls(&self) -> String {
        self.admin.link(super::LOG, &[("tool", &self.name)])
    }
}

pub async fn show(admin: AdminContext) -> Result<Response, PageError> {
    let page = Page::load(&admin, None).await?;
    Ok(render(StatusCode::OK, &page))
}

pub async fn run(admin: AdminContext, form: FormData) -> Result<Response, PageError> {
    let page = Page::load(&admin, Some(&form)).await?;
    let again = format!("{}?{}", super::TOOL, admin.here().split_once('?').unwrap_or_default().1);
    let already_called = |error: PageError| match error.status {
        StatusCode::CONFLICT => PageError::new(error.status, "admin-already-called"),
        _ => error,
    };
    admin.page.claim(&form).await.map_err(|error| already_called(error).retry_at(&again))?;
    let arguments = fields::arguments(&page.fields).into();
    let request = TryToolRequest { workspace_id: form.field("seat"), name: page.name.clone(), arguments };
    let call = admin.page.tools_for_call(Some(&form)).catalog().try_tool(request).await?.into_inner().call;
    let trial = Trial::of(&admin, call.and_then(|call| call.answer));
    Ok(render(StatusCode::OK, &Page { trial: Some(trial), ..page }))
}

fn shown(admin: &AdminContext, content: Kind) -> Option<String> {
    let indented = |json: &[u8]| match doorward_json::parse(json) {
        Ok(json) => format!("{json:#}"),
        Err(_) => String::from_utf8_lossy(json).into_owned(),
    };
    match content {
        Kind::Text(text) => Some(text),
        Kind::Json(json) => Some(indented(&json)),
        Kind::Block(block) => Some(indented(&block.json)),
        // The other contents show it.
        Kind::Structured(_) => None,
        Kind::Blob(blob) => {
            let size = admin.number(blob.data.len() as u64);
            Some(admin.view().t_with("admin-try-file", &[("type", &blob.media_type), ("size", &size)]))
        }
    }
}
