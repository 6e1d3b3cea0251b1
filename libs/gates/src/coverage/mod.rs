//! Every route is a tool or is excluded with a reason, and every tool has a route.

mod actions;
mod list;
mod next;
mod route;
mod routes;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::next::{SCRIPT_EXTENSIONS, Script};
use self::route::Route;
use super::finding::Place;
use super::{Finding, Level};
use doorward_catalog::Catalog;
use doorward_catalog::text::suggestion;

/// The `[coverage]` table.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CoverageSettings {
    /// A file that lists the app's routes, as `METHOD /path` on each line.
    pub routes: Option<PathBuf>,
    /// The `app` folder of a Next.js project.
    pub next: Option<PathBuf>,
    /// Other folders that hold server actions.
    pub action_folders: Vec<PathBuf>,
    /// The sources that the app serves. By default, all those with an OpenAPI document.
    pub sources: Vec<String>,
    /// What the app puts before the document's paths. By default, the base URL's path if routes have it.
    pub base_path: Option<String>,
    /// Routes that are not tools, each with the reason: `"GET /healthz" = "for the load balancer"`.
    pub exclude: BTreeMap<String, String>,
    /// The tool that does each server action's job: `"app/actions.ts#save" = "save_document"`.
    pub actions: BTreeMap<String, String>,
    /// Server actions that have no tool, each with the reason.
    pub exclude_actions: BTreeMap<String, String>,
}

/// What an app is found to serve.
#[derive(Debug, Default)]
pub struct App {
    routes: Vec<Route>,
    actions: Vec<Action>,
    /// Where the app could not be read.
    errors: Vec<Finding>,
}

/// A Next.js server action.
#[derive(Debug)]
struct Action {
    /// `path#name`.
    id: String,
    place: Place,
}

/// With no `app`, the routes are the operations of the documents.
pub fn coverage(catalog: &Catalog, settings: &CoverageSettings, app: Option<&App>) -> Vec<Finding> {
    let sources = || catalog.sources().iter().map(|source| source.name.as_str());
    let unknown = settings.sources.iter().filter(|name| sources().all(|source| source != *name));
    let mut findings: Vec<_> = unknown
        .map(|name| format!("coverage.sources: there is no source `{name}`{}", suggestion(name, sources())))
        .map(|message| Finding::error("stale", message))
        .chain(app.into_iter().flat_map(|app| app.errors.clone()))
        .collect();
    // With part of the app unknown, sound tools and exclusions would be reported as stale.
    if !findings.is_empty() {
        return findings;
    }
    let actions = app.map_or(&[][..], |app| &app.actions);
    let routes = routes::check(catalog, settings, app.map(|app| &app.routes[..]), &mut findings);
    actions::check(catalog, settings, actions, &mut findings);
    let origin = if app.is_some() { "the app" } else { "the OpenAPI documents" };
    let mut summary = format!("routes in {origin}: {routes}; tools: {}", catalog.tools().len());
    if !actions.is_empty() {
        summary = format!("{summary}; server actions: {}", actions.len());
    }
    findings.push(Finding::new(Level::Notice, "summary", summary));
    findings
}

fn lacks_reason(table: &str, subject: &str, reason: &str) -> Option<Finding> {
    let message = format!("its entry in `[coverage.{table}]` gives no reason");
    reason.trim().is_empty().then(|| Finding::error("no-reason", message).about(subject))
}
