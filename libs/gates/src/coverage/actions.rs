//! Each server action is mapped to a tool or excluded, and never both.

use std::collections::BTreeSet;

use super::{Action, CoverageSettings, lacks_reason};
use crate::Finding;
use doorward_catalog::text::suggestion;
use doorward_catalog::{Catalog, Tool};

pub(super) fn check(
    catalog: &Catalog,
    settings: &CoverageSettings,
    actions: &[Action],
    found: &mut Vec<Finding>,
) {
    for Action { id, place } in actions {
        let finding = match (settings.actions.contains_key(id), settings.exclude_actions.contains_key(id)) {
            (false, false) => Finding::error(
                "uncovered",
                "map this server action to a tool in `[coverage.actions]`, or give a reason in `[coverage.exclude_actions]`",
            ),
            (true, true) => {
                Finding::error("conflict", "this server action is both mapped to a tool and excluded")
            }
            _ => continue,
        };
        found.push(finding.about(id).at(Some(place)));
    }
    let ids: BTreeSet<_> = actions.iter().map(|action| action.id.as_str()).collect();
    for (table, entries) in [("actions", &settings.actions), ("exclude_actions", &settings.exclude_actions)] {
        for id in entries.keys().filter(|id| !ids.contains(id.as_str())) {
            let hint = suggestion(id, ids.iter().copied());
            let message = format!("`[coverage.{table}]` names it, but there is no such server action{hint}");
            found.push(Finding::error("stale", message).about(id));
        }
    }
    for (id, tool) in settings.actions.iter().filter(|(_, tool)| catalog.get(tool).is_none()) {
        let hint = suggestion(tool, catalog.tools().iter().map(Tool::name));
        found.push(
            Finding::error("stale", format!("it is mapped to `{tool}`, which is not a tool{hint}")).about(id),
        );
    }
    found.extend(
        settings.exclude_actions.iter().filter_map(|(id, why)| lacks_reason("exclude_actions", id, why)),
    );
}
