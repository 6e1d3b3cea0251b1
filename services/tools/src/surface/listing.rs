//! Which tools a caller's list holds: all that it may call, or the few with which to find and call them.

use std::collections::BTreeSet;

use bytes::Bytes;
use doorward_catalog::{Caller, Catalog, CatalogError, Mode, Tool, text::suggestion};

use super::{built_in::BuiltIn, outline::outline};
use crate::settings::Settings;

/// `auto` lists an endpoint's tools if it has at most this many.
const MAX_LISTED: usize = 100;

pub struct Listing {
    /// The names of the endpoints in search mode. That of the main one is empty.
    searched: BTreeSet<String>,
    pinned: BTreeSet<String>,
    /// The names of the endpoints on which a model may run scripts.
    scripted: BTreeSet<String>,
}

impl Listing {
    pub fn check_pinned(settings: &Settings, catalog: &Catalog) -> Result<(), CatalogError> {
        let Some(name) = settings.surface.pinned.iter().find(|name| catalog.get(name).is_none()) else {
            return Ok(());
        };
        // It may be a tool of a source that is down.
        if (0..catalog.sources().len())
            .any(|source| catalog.tools().iter().all(|tool| tool.source() != source))
            || settings.sources.values().any(|source| source.discovers_oauth())
        {
            return Ok(());
        }
        let advice = suggestion(name, catalog.tools().iter().map(Tool::name));
        Err(CatalogError::config("surface.pinned".to_owned(), format!("there is no tool `{name}`{advice}")))
    }

    pub fn new(settings: &Settings, catalog: &Catalog) -> Self {
        let own_mode = |endpoint: &String| settings.policy.endpoints.get(endpoint)?.mode;
        let is_searched = |endpoint: &String| match own_mode(endpoint).unwrap_or(settings.surface.mode) {
            Mode::Auto => {
                catalog.tools().iter().filter(|it| it.exposure().is_served_at(endpoint)).count() > MAX_LISTED
            }
            Mode::List => false,
            Mode::Search => true,
        };
        let endpoints = settings.policy.endpoints.keys().cloned().chain([String::new()]);
        let searched = BTreeSet::from_iter(endpoints.clone().filter(is_searched));
        let mut scripted = BTreeSet::from_iter(
            endpoints.filter(|it| settings.surface.scripts.unwrap_or(searched.contains(it))),
        );
        if !scripted.is_empty()
            && let Err(cause) = doorward_sandbox::check()
        {
            tracing::warn!(%cause, "scripts are off, since their workers cannot be confined");
            scripted.clear();
        }
        Self { searched, pinned: settings.surface.pinned.clone(), scripted }
    }

    pub fn runs_scripts(&self, endpoint: &str) -> bool {
        self.scripted.contains(endpoint)
    }

    fn searches(&self, endpoint: &str) -> bool {
        self.searched.contains(endpoint)
    }

    /// The built-in tool of this name, if the endpoint has it.
    pub fn built_in(&self, catalog: &Catalog, name: &str, endpoint: &str) -> Option<BuiltIn> {
        BuiltIn::named(name).filter(|tool| match tool {
            BuiltIn::ReadResult => true,
            // An API's tool keeps these names. Where they are not listed, they still resume a tool that is a script.
            BuiltIn::RunScript | BuiltIn::RunReadScript => {
                !catalog.get(name).is_some_and(|it| it.exposure().is_served_at(endpoint))
                    && (self.runs_scripts(endpoint) || catalog.tools().iter().any(|it| it.script().is_some()))
            }
            _ => self.searches(endpoint),
        })
    }

    pub fn definitions<'a>(&self, catalog: &'a Catalog, caller: Caller<'a>) -> Vec<&'a Bytes> {
        let searches = self.searches(caller.endpoint);
        let visible: Vec<_> = catalog.visible_to(caller).collect();
        let may = |read_only| visible.iter().any(|tool| tool.is_read_only() == read_only);
        let built_in =
            |tool: BuiltIn, is_of_use: bool| (is_of_use && !visible.is_empty()).then(|| tool.definition());
        let runs = |name| {
            self.runs_scripts(caller.endpoint) && self.built_in(catalog, name, caller.endpoint).is_some()
        };
        let finders = [
            built_in(BuiltIn::Search, searches),
            built_in(BuiltIn::Describe, searches),
            built_in(BuiltIn::CallRead, searches && may(true)),
            built_in(BuiltIn::CallWrite, searches && may(false)),
            built_in(BuiltIn::RunReadScript, runs("run_read_script")),
            built_in(BuiltIn::RunScript, runs("run_script") && may(false)),
        ];
        // A host shows an app, and lets it call, only for tools in the list.
        let is_pinned = |tool: &Tool| self.pinned.contains(tool.name()) || tool.app_role().is_some();
        let listed = visible.iter().copied().filter(|tool| !searches || is_pinned(tool));
        let listed = listed.map(Tool::definition);
        finders.into_iter().flatten().chain(listed).chain(built_in(BuiltIn::ReadResult, true)).collect()
    }

    /// Empty unless the caller has a tool with `_fields`, which is explained here and not in each schema.
    pub fn preface<'a>(&self, catalog: &'a Catalog, caller: Caller<'a>) -> &'static str {
        const PREFACE: &str = "To read less, give any tool that returns JSON `_fields`: the paths to keep, such as \
            [\"id\",\"items.user.name\"]. Lists need no index. If a result is cut, or the API has more, its note says \
            how to go on.";
        if catalog.visible_to(caller).any(|tool| tool.reply().publishes_fields()) { PREFACE } else { "" }
    }

    /// Empty where the list speaks for itself.
    pub fn outline<'a>(&self, catalog: &'a Catalog, caller: Caller<'a>) -> String {
        let mut visible = catalog.visible_to(caller).peekable();
        let is_needed = self.searches(caller.endpoint) && visible.peek().is_some();
        if is_needed { outline(visible, self.runs_scripts(caller.endpoint)) } else { String::new() }
    }
}
