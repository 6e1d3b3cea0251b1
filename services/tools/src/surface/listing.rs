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
}

impl Listing {
    pub fn check_pinned(settings: &Settings, catalog: &Catalog) -> Result<(), CatalogError> {
        let Some(name) = settings.surface.pinned.iter().find(|name| catalog.get(name).is_none()) else {
            return Ok(());
        };
        // It may be a tool of a source that is down.
        if (0..catalog.sources().len())
            .any(|source| catalog.tools().iter().all(|tool| tool.source() != source))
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
        Self { searched: endpoints.filter(is_searched).collect(), pinned: settings.surface.pinned.clone() }
    }

    fn searches(&self, endpoint: &str) -> bool {
        self.searched.contains(endpoint)
    }

    /// The built-in tool of this name, if the endpoint has it.
    pub fn built_in(&self, name: &str, endpoint: &str) -> Option<BuiltIn> {
        BuiltIn::named(name).filter(|tool| *tool == BuiltIn::ReadResult || self.searches(endpoint))
    }

    pub fn definitions<'a>(&self, catalog: &'a Catalog, caller: Caller<'a>) -> Vec<&'a Bytes> {
        let searches = self.searches(caller.endpoint);
        let visible: Vec<_> = catalog.visible_to(caller).collect();
        let may = |read_only| visible.iter().any(|tool| tool.is_read_only() == read_only);
        let built_in =
            |tool: BuiltIn, is_of_use: bool| (is_of_use && !visible.is_empty()).then(|| tool.definition());
        let finders = [
            built_in(BuiltIn::Search, searches),
            built_in(BuiltIn::Describe, searches),
            built_in(BuiltIn::CallRead, searches && may(true)),
            built_in(BuiltIn::CallWrite, searches && may(false)),
        ];
        let listed = visible.iter().copied().filter(|tool| !searches || self.pinned.contains(tool.name()));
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
        if is_needed { outline(visible) } else { String::new() }
    }
}
