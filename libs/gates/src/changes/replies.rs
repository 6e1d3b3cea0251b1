//! Names and classes the fields that a tool's reply gains, loses or changes.

use std::collections::{BTreeMap, HashSet, VecDeque};

use doorward_catalog::Shape;

use super::Class::{Breaking, Compatible, Widening};
use super::{Change, Side, items};
use crate::lint::sensitive::{Sensitivity, classify};

pub(super) fn changes((old_manifest, old): Side<'_>, (new_manifest, new): Side<'_>) -> Vec<Change> {
    let redacted = items(&new.exposure["redact"]).iter().filter_map(|path| path.as_str());
    let redactions = Redactions(redacted.map(|path| path.split('.').collect()).collect());
    let (mut changes, mut compared, none) = (Vec::new(), HashSet::new(), BTreeMap::new());
    // Format 1 has no fields to compare with.
    let roots = (old_manifest.format > 1).then(|| (Vec::new(), old.reply.as_ref(), new.reply.as_ref()));
    let mut pending = VecDeque::from_iter(roots);
    while let Some((path, before, after)) = pending.pop_front() {
        changes.extend(before.zip(after).and_then(|(before, after)| retyped(&path, before, after)));
        // A shared object is named where it is first met, but a redaction's path leads to one place only.
        let objects = [before, after].map(|shape| shape.and_then(Shape::object));
        if !redactions.lead_below(&path) && !compared.insert(objects) {
            continue;
        }
        let old_fields = before.and_then(|shape| old_manifest.replies.fields(shape)).unwrap_or(&none);
        let new_fields = after.and_then(|shape| new_manifest.replies.fields(shape)).unwrap_or(&none);
        for name in old_fields.keys().chain(new_fields.keys().filter(|name| !old_fields.contains_key(*name)))
        {
            let is_within_new_field = before.is_none() && !path.is_empty();
            let path = [&path[..], &[name.as_str()]].concat();
            let (before, after) = (old_fields.get(name), new_fields.get(name));
            match (before, after) {
                _ if redactions.remove(&path) => continue,
                (Some(_), None) => {
                    changes.push((Breaking, format!("its reply lost `{}`", path.join("."))));
                    continue;
                }
                (None, _) => changes.extend(
                    Some(gained(&path, name)).filter(|(class, _)| *class == Widening || !is_within_new_field),
                ),
                _ => {}
            }
            pending.push_back((path, before, after));
        }
    }
    if changes.is_empty() {
        changes.push((Compatible, "changed the description of its replies".into()));
    }
    changes
}

fn gained(path: &[&str], name: &str) -> Change {
    let gained = format!("its reply gained `{}`", path.join("."));
    match classify(name) {
        Some(kind @ (Sensitivity::Secret | Sensitivity::Identifier)) => {
            (Widening, format!("{gained}, which looks like {}", kind.as_str()))
        }
        Some(Sensitivity::Contact) | None => (Compatible, gained),
    }
}

/// A caller that reads a value is broken by a type that it could not have before. Any value may turn out null.
fn retyped(path: &[&str], before: &Shape, after: &Shape) -> Option<Change> {
    let was_possible = |now: &str| {
        now == "null"
            || before.types().any(|was| was == now || was == "any" || (was, now) == ("number", "integer"))
    };
    let [from, to] = [before, after].map(|shape| Vec::from_iter(shape.types()).join(" or "));
    let subject =
        if path.is_empty() { "its reply".into() } else { format!("its reply's `{}`", path.join(".")) };
    (!after.types().all(was_possible)).then(|| (Breaking, format!("{subject} changed from {from} to {to}")))
}

/// The segments of each of a tool's redactions. One that is not understood removes nothing, so a person decides.
struct Redactions<'a>(Vec<Vec<&'a str>>);

impl Redactions<'_> {
    fn remove(&self, path: &[&str]) -> bool {
        self.0.iter().any(|steps| match steps[..] {
            ["**", name] => path.last() == Some(&name),
            _ => steps.len() == path.len() && starts_with(steps, path),
        })
    }

    fn lead_below(&self, path: &[&str]) -> bool {
        self.0.iter().any(|steps| steps[0] != "**" && steps.len() > path.len() && starts_with(steps, path))
    }
}

fn starts_with(steps: &[&str], path: &[&str]) -> bool {
    steps.iter().zip(path).all(|(step, name)| step == name || *step == "*")
}
