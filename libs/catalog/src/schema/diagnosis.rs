//! Finds out why a validator refused a value.
//!
//! The library's own errors follow every alternative of every union, which takes exponential time on a
//! recursive schema. So this walks the structure itself, visiting each shared schema once for each
//! value, and asks the library only about the keywords of one schema at a time.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::repair::{converted, is_blank};
use super::violation::{Kind, Violation};
use super::{Keywords, LazyValidator, Types, list};
use crate::document::address;

const MAX_VIOLATIONS: usize = 16;
/// Past either limit the rest of a value is passed over, and the message is less exact.
const MAX_STEPS: usize = 1_000_000;
const MAX_DEPTH: usize = 512;
/// From this many items on, it pays to compile a validator that passes over the sound ones.
const LONG_LIST: usize = 32;

#[derive(Default, Clone)]
pub(super) struct Report {
    pub violations: Vec<Violation>,
    /// The addresses of the values that [`repair::apply`](super::repair::apply) can mend.
    pub repairs: HashSet<usize>,
}

pub(super) struct Diagnosis<'a> {
    validator: &'a LazyValidator,
    /// By the index of a shared schema and the address of a value.
    known: HashMap<(usize, usize), Report>,
    steps: usize,
}

impl<'a> Diagnosis<'a> {
    pub fn new(validator: &'a LazyValidator) -> Self {
        Self { validator, known: HashMap::new(), steps: 0 }
    }

    pub fn examine(&mut self, schema: &Value, value: &Value, depth: usize) -> Report {
        self.steps += 1;
        let schema = match schema {
            Value::Object(schema) if self.steps < MAX_STEPS && depth < MAX_DEPTH => schema,
            Value::Bool(false) => return Report::of(vec![Violation::new(Kind::Other, "is not allowed")]),
            _ => return Report::default(),
        };
        let mut report = Report::of(self.validator.own_violations(schema, value, MAX_VIOLATIONS));
        if let Some(wanted) = report.wanted_types() {
            if converted(value, wanted).is_some() {
                return Report::repairing(value);
            }
            report.violations.retain(|violation| matches!(violation.kind, Kind::WrongType(_)));
            return report;
        }
        if let Some((index, target)) = self.validator.schemas.target(schema) {
            report.add(self.shared(index, target, value, depth + 1));
        }
        for member in list(schema, "allOf") {
            report.add(self.examine(member, value, depth + 1));
        }
        report.add(self.alternatives(list(schema, "anyOf"), value, depth + 1));
        self.children(schema, value, depth + 1, &mut report);
        report
    }

    fn shared(&mut self, index: usize, schema: &Value, value: &Value, depth: usize) -> Report {
        let key = (index, address(value));
        if let Some(report) = self.known.get(&key) {
            return report.clone();
        }
        // A schema that comes back to itself for the same value adds nothing.
        self.known.insert(key, Report::default());
        let report = self.examine(schema, value, depth);
        self.known.insert(key, report.clone());
        report
    }

    fn children(&mut self, schema: &Keywords, value: &Value, depth: usize, report: &mut Report) {
        // Beside `patternProperties`, the library decides which fields are "additional".
        let others = schema.get("additionalProperties").filter(|_| !schema.contains_key("patternProperties"));
        for (name, field) in value.as_object().into_iter().flatten() {
            match schema.get("properties").and_then(|fields| fields.get(name)).or(others) {
                _ if report.is_full() => return,
                Some(Value::Bool(false)) => report.violations.push(Violation::unknown_field(name, schema)),
                Some(schema) => match self.examine(schema, field, depth) {
                    within if within.wanted_types().is_some_and(|wanted| is_blank(field, wanted)) => {
                        report.add(Report::repairing(field))
                    }
                    within => report.add_within(within, |p| p.in_field(name)),
                },
                None => {}
            }
        }
        let (items, prefix) = (value.as_array().map_or(&[][..], Vec::as_slice), list(schema, "prefixItems"));
        let of_items = schema.get("items").filter(|_| items.len() >= LONG_LIST && prefix.is_empty());
        let of_items = of_items.and_then(|schema| self.validator.part(schema));
        for (index, item) in items.iter().enumerate() {
            match prefix.get(index).or(schema.get("items")) {
                _ if of_items.as_ref().is_some_and(|validator| validator.is_valid(item)) => {}
                Some(schema) if !report.is_full() => {
                    report.add_within(self.examine(schema, item, depth), |p| p.in_item(index));
                }
                _ => return,
            }
        }
    }

    /// The report on the alternative that the caller most likely meant.
    fn alternatives(&mut self, alternatives: &[Value], value: &Value, depth: usize) -> Report {
        let mut reports = Vec::new();
        for alternative in alternatives {
            let report = self.examine(alternative, value, depth);
            if report.violations.is_empty() && report.repairs.is_empty() {
                return report;
            }
            reports.push(report);
        }
        // A number that is out of range must not pass as a string.
        let is_converted = |report: &Report| report.repairs.contains(&address(value));
        if value.is_number()
            && reports.iter().any(|report| report.wanted_types().is_none() && !is_converted(report))
        {
            reports.retain(|report| !is_converted(report));
        }
        let types = reports.iter().map(Report::wanted_types).reduce(|a, b| Some(a? | b?)).flatten();
        if let Some(wanted) = types {
            return Report::of(vec![Violation::wrong_type(wanted, value)]);
        }
        let missing: Option<Vec<_>> = reports.iter().map(Report::missing_fields).collect();
        if let Some(choices) = missing.filter(|choices| choices.len() > 1) {
            return Report::of(vec![Violation::needs_one_of(&choices)]);
        }
        reports.into_iter().min_by_key(Report::distance).unwrap_or_default()
    }
}

impl Report {
    fn of(violations: Vec<Violation>) -> Self {
        Self { violations, repairs: HashSet::new() }
    }

    fn repairing(value: &Value) -> Self {
        Self { violations: Vec::new(), repairs: HashSet::from([address(value)]) }
    }

    fn is_full(&self) -> bool {
        self.violations.len() >= MAX_VIOLATIONS
    }

    fn add(&mut self, other: Self) {
        self.add_within(other, |violation| violation);
    }

    fn add_within(&mut self, other: Self, locate: impl Fn(Violation) -> Violation) {
        self.repairs.extend(other.repairs);
        for violation in other.violations.into_iter().map(locate) {
            if !self.is_full() && !self.violations.contains(&violation) {
                self.violations.push(violation);
            }
        }
    }

    /// The types that the value itself should have had, if it has the wrong one.
    fn wanted_types(&self) -> Option<Types> {
        self.violations.iter().find_map(|violation| match violation.kind {
            Kind::WrongType(wanted) if violation.depth == 0 => Some(wanted),
            _ => None,
        })
    }

    /// "`a` and `b`", if nothing is wrong but that the value lacks those fields.
    fn missing_fields(&self) -> Option<String> {
        let is_missing = |violation: &Violation| violation.kind == Kind::Missing && violation.depth == 1;
        let names: Vec<_> =
            self.violations.iter().map(|violation| format!("`{}`", violation.path())).collect();
        (!names.is_empty() && self.violations.iter().all(is_missing)).then(|| names.join(" and "))
    }

    /// Lower is closer: the right type, then the right tag (`"type": "image"`), then the right fields.
    fn distance(&self) -> (bool, bool, usize, usize) {
        let own = |kinds: &[Kind]| {
            self.violations.iter().filter(|p| p.depth == 1 && kinds.contains(&p.kind)).count()
        };
        let fields = own(&[Kind::Missing, Kind::Unknown]);
        (self.wanted_types().is_some(), own(&[Kind::WrongTag]) > 0, fields, self.violations.len())
    }
}
