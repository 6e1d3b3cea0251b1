//! Matches an app's routes with the documents' operations.

use std::collections::HashMap;

use url::Url;

use super::route::{ANY, PARAMETER, Pattern, REST, Route, Shape, shapes, template_shape};
use super::{CoverageSettings, lacks_reason};
use crate::Finding;
use doorward_catalog::Catalog;

const GIVE_REASON: &str = "give a reason in `[coverage.exclude]`";

/// An operation of a document, and what became of it.
struct Operation<'a> {
    source: &'a str,
    route: Route,
    shape: Shape,
    status: Status<'a>,
}

enum Status<'a> {
    Tool(&'a str),
    Excluded { has_reason: bool },
    Skipped(&'a str),
}

/// A route, and the operations that it serves.
struct Served<'a> {
    route: &'a Route,
    shapes: Vec<Shape>,
    operations: Vec<usize>,
}

/// Returns how many routes there are.
pub(super) fn check(
    catalog: &Catalog,
    settings: &CoverageSettings,
    app: Option<&[Route]>,
    found: &mut Vec<Finding>,
) -> usize {
    let mut exclusions = Exclusions::new(settings, found);
    let operations = operations(catalog, settings, app.is_some());
    let served = match app {
        Some(routes) => match_routes(catalog, settings, &operations, routes, &exclusions),
        None => (operations.iter().enumerate())
            .map(|(index, one)| Served {
                route: &one.route,
                shapes: vec![one.shape.clone()],
                operations: vec![index],
            })
            .collect(),
    };
    let mut has_route = vec![false; operations.len()];
    for one in &served {
        one.operations.iter().for_each(|index| has_route[*index] = true);
        let statuses: Vec<_> = one.operations.iter().map(|index| &operations[*index].status).collect();
        if statuses.iter().any(|status| matches!(status, Status::Tool(_)))
            || exclusions.cover(one)
            || one.route.implied
        {
            continue;
        }
        let (code, message) = match statuses.first() {
            Some(Status::Excluded { has_reason: true }) => continue,
            Some(Status::Excluded { .. }) => (
                "no-reason",
                format!("it is left out with no reason; add one to its source's `exclude`, or {GIVE_REASON}"),
            ),
            Some(Status::Skipped(cause)) => {
                ("uncovered", format!("it cannot be a tool ({cause}); fix that, or {GIVE_REASON}"))
            }
            _ => (
                "uncovered",
                format!("this route is not a tool; describe it in the document, or {GIVE_REASON}"),
            ),
        };
        found.push(Finding::error(code, message).about(one.route).at(one.route.place.as_ref()));
    }
    for (operation, _) in operations.iter().zip(has_route).filter(|(_, has_route)| !has_route) {
        if let Status::Tool(name) = operation.status {
            let message = format!("this tool calls {}, which the app does not serve", operation.route);
            found.push(Finding::error("no-route", message).about(name));
        }
    }
    found.extend(exclusions.stale(&served));
    served.len()
}

fn operations<'a>(catalog: &'a Catalog, settings: &CoverageSettings, has_app: bool) -> Vec<Operation<'a>> {
    let operation = |source: &'a String, method: &str, path: &str, status| Operation {
        source,
        route: Route::new(method, path, None),
        shape: template_shape(path),
        status,
    };
    let tools = catalog.tools().iter().map(|tool| {
        operation(&tool.exposure().source, tool.kind().as_str(), tool.path(), Status::Tool(tool.name()))
    });
    let excluded = catalog.excluded().iter().map(|one| {
        operation(
            &one.source_name,
            one.kind.as_str(),
            &one.path,
            Status::Excluded { has_reason: one.reason.is_some() },
        )
    });
    let skipped = (catalog.skipped().iter())
        .map(|one| operation(&one.source_name, one.kind.as_str(), &one.path, Status::Skipped(&one.reason)));
    let has_routes = |name: &str| catalog.sources().iter().any(|it| it.name == name && it.kind.has_routes());
    let is_chosen = |source: &str| match settings.sources.as_slice() {
        [] => !has_app || has_routes(source),
        chosen => chosen.iter().any(|name| name == source),
    };
    tools.chain(excluded).chain(skipped).filter(|one| is_chosen(one.source)).collect()
}

fn match_routes<'a>(
    catalog: &Catalog,
    settings: &CoverageSettings,
    operations: &[Operation<'_>],
    routes: &'a [Route],
    exclusions: &Exclusions<'_>,
) -> Vec<Served<'a>> {
    let mut served: Vec<_> = routes
        .iter()
        .map(|route| Served { route, shapes: shapes(&route.path), operations: Vec::new() })
        .collect();
    let index = Index::new(&served, exclusions);
    for source in catalog.sources() {
        let own = || operations.iter().enumerate().filter(|(_, one)| one.source == source.name);
        let under = |base: &str| -> Vec<(usize, Vec<usize>)> {
            let serving = |one: &Operation<'_>| {
                index.serving(&one.route.method, [template_shape(base), one.shape.clone()].concat())
            };
            own().map(|(at, one)| (at, serving(one))).filter(|(_, routes)| !routes.is_empty()).collect()
        };
        // A proxy in front of the app may strip the base path. One answer holds for a whole source.
        let bases = match &settings.base_path {
            Some(base) => vec![base.as_str()],
            None => {
                let tool = catalog.tools().iter().find(|tool| tool.exposure().source == source.name);
                let stated = tool.map(|tool| tool.provenance.base_path.as_str());
                [Some(""), stated, source.base_url.as_ref().map(Url::path)].into_iter().flatten().collect()
            }
        };
        for (operation, routes) in bases.into_iter().map(under).max_by_key(Vec::len).unwrap_or_default() {
            routes.into_iter().for_each(|route| served[route].operations.push(operation));
        }
    }
    served
}

/// Routes by method and shape. A parameter matches only a parameter: `/users/:id` is not `/users/me`.
struct Index {
    exact: HashMap<(String, Shape), Vec<usize>>,
    /// Catch-alls by what precedes them. An excluded one, such as a page for unknown URLs, is left out.
    catch_alls: HashMap<(String, Shape), Vec<usize>>,
}

impl Index {
    fn new(served: &[Served<'_>], exclusions: &Exclusions<'_>) -> Self {
        let mut index = Self { exact: HashMap::new(), catch_alls: HashMap::new() };
        for (at, one) in served.iter().enumerate() {
            for shape in &one.shapes {
                let key = |shape| (one.route.method.clone(), shape);
                index
                    .exact
                    .entry(key(shape.iter().map(|part| part.replace(REST, PARAMETER)).collect()))
                    .or_default()
                    .push(at);
                if let Some((_, start)) =
                    shape.split_last().filter(|(last, _)| *last == REST && !exclusions.names(one))
                {
                    index.catch_alls.entry(key(start.to_vec())).or_default().push(at);
                }
            }
        }
        index
    }

    /// The routes with this very shape, or else the nearest catch-all.
    fn serving(&self, method: &str, mut shape: Shape) -> Vec<usize> {
        let mut table = &self.exact;
        loop {
            let routes =
                [method, ANY].into_iter().filter_map(|method| table.get(&(method.into(), shape.clone())));
            let routes: Vec<_> = routes.flatten().copied().collect();
            if !routes.is_empty() || shape.pop().is_none() {
                return routes;
            }
            table = &self.catch_alls;
        }
    }
}

/// The entries of `[coverage.exclude]`, and whether each has been needed.
struct Exclusions<'a>(Vec<(&'a str, Pattern, bool)>);

impl<'a> Exclusions<'a> {
    fn new(settings: &'a CoverageSettings, found: &mut Vec<Finding>) -> Self {
        let mut entries = Vec::new();
        for (key, reason) in &settings.exclude {
            found.extend(lacks_reason("exclude", key, reason));
            match Pattern::parse(key) {
                Some(pattern) => entries.push((key.as_str(), pattern, false)),
                None => found.push(
                    Finding::error("unreadable", "a key of `[coverage.exclude]` is `METHOD /path`")
                        .about(key),
                ),
            }
        }
        Self(entries)
    }

    fn names(&self, served: &Served<'_>) -> bool {
        self.0.iter().any(|(_, pattern, _)| served.matches(pattern))
    }

    fn cover(&mut self, served: &Served<'_>) -> bool {
        let matching = self.0.iter_mut().filter(|(_, pattern, _)| served.matches(pattern));
        matching.map(|(.., is_needed)| *is_needed = true).count() > 0
    }

    fn stale(self, served: &[Served<'_>]) -> impl Iterator<Item = Finding> {
        self.0.into_iter().filter(|(.., is_needed)| !is_needed).map(|(key, pattern, _)| {
            let finding = match served.iter().any(|one| one.matches(&pattern)) {
                true => Finding::error("conflict", "`[coverage.exclude]` names it, but it is a tool"),
                false => Finding::error("stale", "`[coverage.exclude]` names it, but there is no such route"),
            };
            finding.about(key)
        })
    }
}

impl Served<'_> {
    fn matches(&self, pattern: &Pattern) -> bool {
        self.shapes.first().is_some_and(|shape| pattern.matches(&self.route.method, shape))
    }
}
