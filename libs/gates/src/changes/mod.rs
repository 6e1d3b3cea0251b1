//! Lists what differs between two manifests, and classes each difference.

mod exposure;
mod replies;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use self::schema::Effect;
use super::manifest::Item;
use super::{Finding, Level, Manifest};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// Agents can do or see more than before.
    Widening,
    /// A call that worked may now fail, or mean something else.
    Breaking,
    Compatible,
}

impl Class {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Widening => "widening",
            Self::Breaking => "breaking",
            Self::Compatible => "compatible",
        }
    }
}

/// An item, with the manifest that it is in.
type Side<'a> = (&'a Manifest, &'a Item);

/// A class, and words that read on from an item's name.
type Change = (Class, String);

pub(super) fn changes(old: &Manifest, new: &Manifest) -> Vec<Finding> {
    let server = differing(&old.server, &new.server);
    let mut found: Vec<_> = server
        .map(|(key, ..)| finding((Class::Compatible, format!("changed its {key}")), "the server"))
        .collect();
    for ((noun, old_items), (_, new_items)) in old.sections().into_iter().zip(new.sections()) {
        let mut pairs: BTreeMap<&str, [Option<&Item>; 2]> = BTreeMap::new();
        for (side, items) in [old_items, new_items].into_iter().enumerate() {
            items.iter().for_each(|item| pairs.entry(&item.name).or_default()[side] = Some(item));
        }
        for (name, pair) in pairs {
            let changes = match pair {
                [Some(before), Some(after)] => tool_changes((old, before), (new, after)),
                [None, Some(new)] => vec![added(noun, new)],
                [_, None] => vec![(Class::Breaking, format!("this {noun} was removed"))],
            };
            found.extend(changes.into_iter().map(|change| finding(change, name)));
        }
    }
    found
}

fn finding((class, message): Change, subject: &str) -> Finding {
    let level = if class == Class::Compatible { Level::Notice } else { Level::Warning };
    Finding::new(level, class.as_str(), message).about(subject)
}

fn added(noun: &str, item: &Item) -> Change {
    let operation = exposure::operation(&item.exposure);
    match (noun, item.exposure["read_only"] == true) {
        ("tool", false) => (Class::Widening, format!("a new write tool, {operation}")),
        ("tool", true) => (Class::Compatible, format!("a new read tool, {operation}")),
        _ => (Class::Compatible, format!("a new {noun}")),
    }
}

pub(super) fn tool_changes(before @ (_, old): Side<'_>, after @ (_, new): Side<'_>) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let mut changes = exposure::changes(&old.exposure, &new.exposure);
    for (old, new, added, removed) in [
        (&old.relaxed, &new.relaxed, "an example now lifts", "no example lifts any more"),
        (&old.slashes, &new.slashes, "may now have slashes in", "may no longer have slashes in"),
    ] {
        let only_in = |list: &[String], other: &[String], class, what| {
            Vec::from_iter(
                list.iter().filter(|it| !other.contains(it)).map(|it| (class, format!("{what} {it}"))),
            )
        };
        changes.extend(
            [only_in(new, old, Class::Widening, added), only_in(old, new, Class::Breaking, removed)].concat(),
        );
    }
    for (key, before, after) in differing(&old.definition, &new.definition) {
        match key {
            "inputSchema" => changes.extend(schema_changes("argument", Effect::Stricter, before, after)),
            "outputSchema" if before.is_null() => {
                changes.push((Class::Compatible, "gained an output schema".into()))
            }
            "outputSchema" if after.is_null() => {
                changes.push((Class::Breaking, "lost its output schema".into()))
            }
            "outputSchema" => changes.extend(schema_changes("result field", Effect::Looser, before, after)),
            "annotations" => changes.extend(differing(before, after).filter_map(hint_change)),
            _ => changes.push((Class::Compatible, format!("changed its {key}"))),
        }
    }
    let is_changed = |input: &str| old.inputs.get(input) != new.inputs.get(input);
    let unseen = match changes.is_empty() {
        true if is_changed("request") || is_changed("hints") => {
            Some("changed in the document, in a way that its definition does not show")
        }
        true if is_changed("settings") => Some("changed in the configuration"),
        _ => None,
    };
    changes.extend(unseen.map(|what| (Class::Compatible, what.into())));
    if is_changed("replies") {
        changes.extend(replies::changes(before, after));
    }
    changes
}

/// Arguments break a client by becoming stricter, and results by becoming looser.
fn schema_changes(noun: &str, harmful: Effect, old: &Value, new: &Value) -> Vec<Change> {
    let change = |difference: schema::Difference| {
        let is_breaking = [harmful, Effect::Both].contains(&difference.effect);
        let place = match difference.path.as_str() {
            "" => format!("the schema of its {noun}s"),
            "*" => format!("any other {noun}"),
            path => format!("{noun} `{path}`"),
        };
        (
            if is_breaking { Class::Breaking } else { Class::Compatible },
            format!("{place} {}", difference.what),
        )
    };
    schema::compare(old, new).into_iter().map(change).collect()
}

fn hint_change((hint, _, now): (&str, &Value, &Value)) -> Option<Change> {
    match hint {
        // Reported with the definition's title, and with the exposure.
        "title" | "readOnlyHint" => None,
        "destructiveHint" if *now == false => Some((
            Class::Widening,
            "is no longer marked destructive, so clients may stop asking first".into(),
        )),
        // Clients that were told otherwise would go on calling it without asking, or repeating it.
        "destructiveHint" => Some((Class::Widening, "is now marked destructive".into())),
        "idempotentHint" if *now == false => Some((Class::Breaking, "is no longer marked idempotent".into())),
        _ => Some((Class::Compatible, format!("changed its `{hint}` to {now}"))),
    }
}

/// Each key whose value differs, with both values; an absent one is null.
fn differing<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value, &'a Value)> {
    let keys: BTreeSet<_> = keys(old).chain(keys(new)).collect();
    keys.into_iter().map(|key| (key, &old[key], &new[key])).filter(|(_, old, new)| old != new)
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
