//! Refuses a `second_person` that nobody could satisfy, or that would never apply.

use doorward_catalog::{Catalog, Rule};

use super::error::SetupError;

/// `by_default` is `approvals.second_person`.
pub fn check(
    by_default: bool,
    has_approver: bool,
    rules: &[Rule],
    catalog: &Catalog,
) -> Result<(), SetupError> {
    let tools = || catalog.tools().iter().filter(|tool| tool.exposure().second_person == Some(true));
    let key = |tool: &str| format!("tools.{tool}.second_person");
    if let Some(tool) = tools().find(|tool| !tool.may_need_approval()) {
        let problem = "no call of this tool needs approval; add `approval = true`, or an `approval` rule";
        return Err(SetupError::SecondPerson { key: key(tool.name()), problem });
    }
    let rule = rules.iter().position(|rule| rule.second_person == Some(true));
    let first = by_default
        .then(|| "approvals.second_person".to_owned())
        .or_else(|| tools().next().map(|tool| key(tool.name())))
        .or_else(|| rule.map(|index| format!("rules.{index}.second_person")));
    match first.filter(|_| !has_approver) {
        Some(key) => Err(SetupError::SecondPerson {
            key,
            problem: "nobody else could decide; set approvals.approver to a role, such as \"admin\"",
        }),
        None => Ok(()),
    }
}
