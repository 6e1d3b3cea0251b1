//! The administration pages. They pass the browser's credentials along, and each service decides what it opens.

mod access;
mod action;
mod catalog;
mod chart;
mod clients;
mod context;
mod fields;
mod log;
mod log_filters;
mod numbers;
mod overview;
mod people;
mod people_forms;
mod settings;
mod table;
mod tool;
mod webhooks;
mod workspaces;

use axum::{Router, routing::get};
use doorward_proto::tokens::v1::Actor;
pub use settings::AdminSettings;

pub const OVERVIEW: &str = "/admin";
const LOG: &str = "/admin/audit";
const EXPORT: &str = "/admin/audit/export";
const CATALOG: &str = "/admin/tools";
const TOOL: &str = "/admin/tool";
const PEOPLE: &str = "/admin/people";
const WORKSPACES: &str = "/admin/workspaces";
const CLIENTS: &str = "/admin/clients";
const CONNECTIONS: &str = "/admin/connections";
const TOKENS: &str = "/admin/tokens";

pub fn routes() -> Router {
    Router::new()
        .route(OVERVIEW, get(overview::show))
        .route(LOG, get(log::show))
        .route(EXPORT, get(log::export))
        .route(CATALOG, get(catalog::show))
        .route(TOOL, get(tool::show).post(tool::run))
        .route(PEOPLE, get(people::show).post(people_forms::change))
        .route(WORKSPACES, get(workspaces::show).post(workspaces::change))
        .route(CLIENTS, get(clients::show).post(clients::change))
        .route(CONNECTIONS, get(access::connections).post(access::disconnect))
        .route(TOKENS, get(access::tokens).post(access::revoke_token))
}

/// Whether these pages would have anything to show them.
pub fn is_open_to(actor: &Actor) -> bool {
    !actor.admin_scope().is_empty()
}
