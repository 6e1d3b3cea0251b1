//! Compares two published schemas by the values that they accept.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{items, keys};
use doorward_catalog::text::shorten;

const ALL_TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const LOWER_BOUNDS: [&str; 5] = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS: [&str; 5] = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const ANNOTATIONS: [&str; 5] = ["description", "title", "deprecated", "examples", "$comment"];
const STRUCTURAL: [&str; 8] =
    ["type", "enum", "const", "properties", "required", "additionalProperties", "items", "anyOf"];
const MAX_QUOTE_BYTES: usize = 120;

static ANYTHING: Value = Value::Bool(true);

/// What a difference does to the set of valid values.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Effect {
    None,
    Stricter,
    Looser,
    /// Each schema has something that the other lacks, or there is no telling.
    Both,
}

pub(super) struct Difference {
    pub effect: Effect,
    /// Dotted, with `[]` for a list's items; empty for the whole.
    pub path: String,
    /// Reads on from the path.
    pub what: String,
}

pub(super) fn compare(old: &Value, new: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    Comparison { path: String::new(), found: &mut found }.schemas(old, new);
    found
}

struct Comparison<'a> {
    path: String,
    found: &'a mut Vec<Difference>,
}

impl Comparison<'_> {
    fn note(&mut self, effect: Effect, what: impl Into<String>) {
        self.found.push(Difference { effect, path: self.path.clone(), what: what.into() });
    }

    fn below(&mut self, step: &str) -> Comparison<'_> {
        let dot = if self.path.is_empty() || step == "[]" { "" } else { "." };
        Comparison { path: format!("{}{dot}{step}", self.path), found: self.found }
    }

    fn schemas(&mut self, old: &Value, new: &Value) {
        match (old.get("anyOf"), new.get("anyOf")) {
            _ if old == new => {}
            _ if *new == false => self.note(Effect::Stricter, "is no longer allowed"),
            _ if *old == false => self.note(Effect::Looser, "is now allowed"),
            (None, None) => self.keywords(old, new),
            (Some(before), Some(after)) => {
                self.keywords(old, new);
                self.alternatives(items(before), items(after));
            }
            _ => self.alternatives(&spread(old), &spread(new)),
        }
    }

    fn keywords(&mut self, old: &Value, new: &Value) {
        self.sets("the type", &types(old), &types(new));
        match (options(old), options(new)) {
            (Some(before), Some(after)) => self.sets("the value", &before, &after),
            (None, Some(after)) => {
                self.note(Effect::Stricter, format!("is now limited to {}", listed(&after)))
            }
            (Some(_), None) => self.note(Effect::Looser, "is no longer limited to a list of values"),
            (None, None) => {}
        }
        let keywords: BTreeSet<_> = keys(old).chain(keys(new)).collect();
        for keyword in keywords.into_iter().filter(|keyword| !STRUCTURAL.contains(keyword)) {
            self.constraint(keyword, old.get(keyword), new.get(keyword));
        }
        // What applies to one type says nothing once either side has lost that type.
        let both_allow = |name| types(old).contains(name) && types(new).contains(name);
        if both_allow("object") {
            self.fields(old, new);
            self.subschemas("*", "additionalProperties", old, new);
        }
        if both_allow("array") {
            self.subschemas("[]", "items", old, new);
        }
    }

    fn subschemas(&mut self, step: &str, keyword: &str, old: &Value, new: &Value) {
        self.below(step)
            .schemas(old.get(keyword).unwrap_or(&ANYTHING), new.get(keyword).unwrap_or(&ANYTHING));
    }

    fn sets(&mut self, noun: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) {
        for (effect, verb, members) in [
            (Effect::Stricter, "no longer allows", old - new),
            (Effect::Looser, "now also allows", new - old),
        ] {
            if !members.is_empty() {
                self.note(effect, format!("{verb} {noun} {}", listed(&members)));
            }
        }
    }

    fn constraint(&mut self, keyword: &str, old: Option<&Value>, new: Option<&Value>) {
        let is_stated = |value: &&Value| keyword != "uniqueItems" || **value == true;
        let (old, new) = (old.filter(is_stated), new.filter(is_stated));
        let effect = match (old, new) {
            _ if old == new => return,
            _ if ANNOTATIONS.contains(&keyword) => {
                return self.note(Effect::None, format!("changed its {keyword}"));
            }
            // A call that leaves the value out now does something else.
            (Some(_), Some(_)) if keyword == "default" => Effect::Both,
            _ if keyword == "default" => Effect::None,
            (Some(old), Some(new)) => tightening(keyword, old, new),
            (None, _) => Effect::Stricter,
            (_, None) => Effect::Looser,
        };
        let quote = |value: Option<&Value>| {
            value.map_or("none".into(), |value| shorten(&value.to_string(), MAX_QUOTE_BYTES).into_owned())
        };
        self.note(effect, format!("changed its `{keyword}` from {} to {}", quote(old), quote(new)));
    }

    fn fields(&mut self, old: &Value, new: &Value) {
        let [was_required, is_required] = [old, new].map(|schema| {
            items(&schema["required"]).iter().filter_map(Value::as_str).collect::<BTreeSet<_>>()
        });
        let (old, new) = (&old["properties"], &new["properties"]);
        let names: BTreeSet<_> = keys(old).chain(keys(new)).chain(&was_required | &is_required).collect();
        for name in names {
            let (was, is) = (was_required.contains(name), is_required.contains(name));
            let mut field = self.below(name);
            match (old.get(name), new.get(name)) {
                (Some(_), None) => field.note(Effect::Both, "was removed"),
                (None, Some(_)) if is => field.note(Effect::Stricter, "is new and required"),
                (None, Some(_)) => field.note(Effect::None, "is new and optional"),
                (before, after) => {
                    match (was, is) {
                        (false, true) => field.note(Effect::Stricter, "is now required"),
                        (true, false) => field.note(Effect::Looser, "is no longer required"),
                        _ => {}
                    }
                    field.schemas(before.unwrap_or(&ANYTHING), after.unwrap_or(&ANYTHING));
                }
            }
        }
    }

    /// A union keeps its values if each old alternative fits within some new one, in any order.
    fn alternatives(&mut self, old: &[Value], new: &[Value]) {
        let gone: Vec<_> = old.iter().filter(|one| !new.contains(one)).collect();
        let added: Vec<_> = new.iter().filter(|one| !old.contains(one)).collect();
        if let ([before], [after]) = (gone.as_slice(), added.as_slice()) {
            return self.schemas(before, after);
        }
        // Each pair is compared once, which keeps nested unions quadratic.
        let (mut old_fits, mut new_fits) = (vec![false; old.len()], vec![false; new.len()]);
        for (before, old_fits) in old.iter().zip(&mut old_fits) {
            for (after, new_fits) in new.iter().zip(&mut new_fits) {
                let differences = compare(before, after);
                let only =
                    |effect| differences.iter().all(|one| [Effect::None, effect].contains(&one.effect));
                *old_fits |= only(Effect::Looser);
                *new_fits |= only(Effect::Stricter);
            }
        }
        if old_fits.contains(&false) {
            self.note(Effect::Stricter, "lost or narrowed one of its alternatives");
        }
        if new_fits.contains(&false) {
            self.note(Effect::Looser, "gained or widened one of its alternatives");
        }
    }
}

fn tightening(keyword: &str, old: &Value, new: &Value) -> Effect {
    let whole = |value: &Value| value.as_number()?.as_i128();
    let order = match (whole(old), whole(new)) {
        (Some(old), Some(new)) if keyword == "multipleOf" => {
            return match (new.checked_rem(old), old.checked_rem(new)) {
                (Some(0), _) => Effect::Stricter,
                (_, Some(0)) => Effect::Looser,
                _ => Effect::Both,
            };
        }
        (Some(old), Some(new)) => Some(new.cmp(&old)),
        _ => new.as_f64().zip(old.as_f64()).and_then(|(new, old)| new.partial_cmp(&old)),
    };
    let order = match order {
        Some(order) if LOWER_BOUNDS.contains(&keyword) => order,
        Some(order) if UPPER_BOUNDS.contains(&keyword) => order.reverse(),
        _ => return Effect::Both,
    };
    match order {
        Ordering::Greater => Effect::Stricter,
        Ordering::Less => Effect::Looser,
        Ordering::Equal => Effect::None,
    }
}

/// The schema as alternatives that each stand alone.
fn spread(schema: &Value) -> Vec<Value> {
    let mut shared = schema.as_object().cloned().unwrap_or_default();
    let alternatives = shared.remove("anyOf").unwrap_or(json!([{}]));
    let merged = |one: &Value| shared.clone().into_iter().chain(one.as_object().cloned().unwrap_or_default());
    items(&alternatives).iter().map(|one| Value::Object(merged(one).collect())).collect()
}

fn types(schema: &Value) -> BTreeSet<String> {
    let mut types: BTreeSet<String> = match &schema["type"] {
        Value::String(only) => [only.clone()].into(),
        Value::Array(types) => types.iter().filter_map(Value::as_str).map(Into::into).collect(),
        _ => ALL_TYPES.map(Into::into).into(),
    };
    if types.contains("number") {
        types.insert("integer".into());
    }
    types
}

fn options(schema: &Value) -> Option<BTreeSet<String>> {
    let options = schema.get("const").map(std::slice::from_ref).or(schema.get("enum").map(items))?;
    Some(options.iter().map(Value::to_string).collect())
}

fn listed(members: &BTreeSet<String>) -> String {
    let members: Vec<_> = members.iter().map(String::as_str).collect();
    shorten(&members.join(", "), MAX_QUOTE_BYTES).into()
}
