//! Classes changes to where a tool's calls go, who may make them, and what is kept from them.

use serde_json::Value;

use super::Class::{Breaking, Compatible, Widening};
use super::{Change, Class, differing, items};

const ROLES: [&str; 3] = ["viewer", "editor", "admin"];
const VALIDATIONS: [&str; 3] = ["off", "relaxed", "strict"];

pub(super) fn operation(exposure: &Value) -> String {
    let [method, base, path] = ["method", "base_path", "path"].map(|key| text(&exposure[key]));
    format!("{method} {base}{path}")
}

pub(super) fn changes(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    let (from, to) = (operation(old), operation(new));
    if from != to {
        changes.push((Breaking, format!("moved from {from} to {to}")));
    }
    for (key, old, new) in differing(old, new) {
        let members = |added: (Class, &str), removed: (Class, &str)| {
            let say = |(class, what): (Class, &str), member| (class, format!("{what} `{member}`"));
            // Whoever may write may read, so this scope comes and goes without effect.
            let counts = |member: &&str| (key, *member) != ("scopes", "mcp:read");
            let added = only_in(new, old).filter(counts).map(|member| say(added, member));
            added.chain(only_in(old, new).filter(counts).map(|member| say(removed, member))).collect()
        };
        let one = |class, what: &str| vec![(class, what.into())];
        changes.extend(match key {
            "method" | "base_path" | "path" => continue,
            "source" => one(Breaking, &format!("moved to the source `{}`", text(new))),
            "read_only" if *new == true => one(Widening, "now counts as a read, which needs no write access"),
            "read_only" => one(Widening, "is now a write tool"),
            "approval" if *new == true => one(Breaking, "now needs approval"),
            "approval" => one(Widening, "no longer needs approval"),
            "second_person" if *new == true => one(Breaking, "now needs a second person's approval"),
            "audit_arguments" if *new == true => {
                one(Widening, "now has its arguments kept in the audit trail")
            }
            "audit_arguments" => one(Compatible, "no longer has its arguments kept in the audit trail"),
            "role" => vec![ranked("least role", &ROLES, old, new)],
            "validation" => vec![ranked("validation", &VALIDATIONS, old, new)],
            "scopes" => members((Breaking, "now needs the scope"), (Widening, "no longer needs the scope")),
            "allow_empty_path" => members(
                (Widening, "may now leave out of its path"),
                (Breaking, "may no longer leave out of its path"),
            ),
            "allow_slashes" => members(
                (Widening, "is now allowed slashes in"),
                (Breaking, "is no longer allowed slashes in"),
            ),
            "arguments" => differing(old, new).map(|change| restriction("argument", change)).collect(),
            "audiences" => differing(old, new).map(|change| restriction("endpoint", change)).collect(),
            "redact" => members((Breaking, "now redacts"), (Widening, "no longer redacts")),
            "redact_arguments" => members(
                (Compatible, "now keeps out of the audit trail"),
                (Widening, "no longer keeps out of the audit trail"),
            ),
            "endpoints" => members((Widening, "is now served at"), (Breaking, "is no longer served at")),
            "from_caller" => members(
                (Breaking, "now takes from the caller"),
                (Widening, "no longer takes from the caller"),
            ),
            "unbound" => {
                members((Widening, "now leaves to the agent"), (Compatible, "no longer leaves to the agent"))
            }
            "code" => one(Widening, "runs other code"),
            "uses" => members((Widening, "now uses"), (Compatible, "no longer uses")),
            "tags" => members((Compatible, "gained the tag"), (Compatible, "lost the tag")),
            // Every rule must let a call through, so each one only narrows; an edited rule may do either.
            "rules" => members(
                (Breaking, "is now subject to the rule"),
                (Widening, "is no longer subject to the rule"),
            ),
            "bind" => differing(old, new).map(binding).collect(),
            // What is not understood is flagged for review.
            _ => one(Widening, &format!("changed its `{key}` from {old} to {new}")),
        });
    }
    changes
}

/// `order` runs from the laxest to the strictest.
fn ranked(noun: &str, order: &[&str], old: &Value, new: &Value) -> Change {
    let rank = |value: &Value| order.iter().position(|name| value == name);
    let class = if rank(new) > rank(old) { Breaking } else { Widening };
    (class, format!("changed its {noun} from {} to {}", text(old), text(new)))
}

/// Like a rule, one that is edited may narrow or widen.
fn restriction(noun: &str, (name, old, new): (&str, &Value, &Value)) -> Change {
    let [from, to] =
        [old, new].map(|value| value.as_str().map_or_else(|| format!("limited to {value}"), String::from));
    match (old.is_null(), new.is_null()) {
        (true, _) => (Breaking, format!("its {noun} `{name}` is now {to}")),
        (_, true) => (Widening, format!("its {noun} `{name}` is no longer {from}")),
        _ => (Widening, format!("its {noun} `{name}` was {from}, and is now {to}")),
    }
}

fn binding((argument, old, new): (&str, &Value, &Value)) -> Change {
    match (old.as_str(), new.as_str()) {
        (None, _) => (Breaking, format!("now binds `{argument}` to {}", text(new))),
        (Some(old), None) => (Widening, format!("no longer binds `{argument}` to {old}")),
        (Some(old), Some(new)) => (Widening, format!("binds `{argument}` to {new} in place of {old}")),
    }
}

fn only_in<'a>(list: &'a Value, other: &'a Value) -> impl Iterator<Item = &'a str> {
    items(list).iter().filter(|member| !items(other).contains(member)).map(text)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
