//! Holds request examples against their schemas, and finds the constraints that they break.
//!
//! It walks the document itself, and only as far as an example leads. Compiling a validator for each operation would
//! take several times as long as all the rest of loading.

mod constraints;
mod structure;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde_json::Value;

use self::constraints::Constraints;
use super::relaxation::{Change, Relaxations};
use super::{Direction, Types, joined, nullable};
use crate::document::{Node, address};

/// Past either limit, the rest of a document's examples count for nothing.
const MAX_STEPS: usize = 2_000_000;
const MAX_NESTED_SCHEMAS: usize = 120;
const MAX_CONTRADICTIONS: usize = 200;

/// What an example is of, which decides what it can show.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ExampleKind {
    Body,
    /// It may be written as it is sent, as `a,b` for a list.
    Parameter,
    /// That of a shared schema, which may show a reply as well as a request.
    Schema,
}

#[derive(Clone)]
struct Contradiction<'d> {
    schema: Node<'d>,
    change: Change,
    /// How many fields and items lead to the value.
    depth: usize,
    /// An overlay states the constraint, so it holds.
    is_pinned: bool,
}

type Contradictions<'d> = Vec<Contradiction<'d>>;
/// The `readOnly` fields of an object, each with its mark.
type Marks<'d> = BTreeMap<&'d str, Node<'d>>;

pub(crate) struct Evidence<'d> {
    siblings_apply: bool,
    kind: ExampleKind,
    constraints: Constraints,
    marks: HashMap<usize, Rc<Marks<'d>>>,
    /// By the identity of a shared schema and the address of a value, so that unions take no exponential time.
    known: HashMap<(usize, usize), Contradictions<'d>>,
    steps: usize,
    nesting: usize,
    relaxations: Relaxations,
}

impl<'d> Evidence<'d> {
    pub fn new(siblings_apply: bool) -> Self {
        let (constraints, marks, known, relaxations) = Default::default();
        Self {
            siblings_apply,
            kind: ExampleKind::Body,
            constraints,
            marks,
            known,
            steps: 0,
            nesting: 0,
            relaxations,
        }
    }

    pub fn add(&mut self, schema: Node<'d>, example: &Value, kind: ExampleKind) {
        self.kind = kind;
        self.known.clear();
        let found = self.check(schema, example, &Marks::new(), 0);
        // Such as XML or a shell command for an object, or one item for a list: it shows something else.
        let is_other_notation = |it: &Contradiction<'d>| match kind {
            ExampleKind::Parameter => ["items", "properties"].iter().any(|key| it.schema.get(key).is_some()),
            _ => !example.is_object(),
        };
        if found.iter().any(|it| it.is_about_type(0) && is_other_notation(it)) {
            return;
        }
        for Contradiction { schema, change, .. } in found.into_iter().filter(|it| !it.is_pinned) {
            self.relaxations.add(schema, change);
        }
    }

    pub fn finish(self) -> Relaxations {
        self.relaxations
    }

    /// `inherited` are the marks of the other schemas that describe the same value.
    fn check(
        &mut self,
        node: Node<'d>,
        value: &Value,
        inherited: &Marks<'d>,
        depth: usize,
    ) -> Contradictions<'d> {
        self.steps += 1;
        let is_past_limit = self.steps > MAX_STEPS || self.nesting > MAX_NESTED_SCHEMAS;
        if is_past_limit || !node.value.is_object() || (value.is_null() && nullable::is_marked(node)) {
            return Vec::new();
        }
        self.nesting += 1;
        let (mut found, target) = (Vec::new(), node.target().ok().flatten());
        let mut marks = inherited.clone();
        if target.is_none() || self.siblings_apply {
            if value.is_object() {
                marks.extend(self.marks_of(node).iter());
            }
            self.constraints.check(node, value, depth, &mut found);
            self.check_children(node, value, &marks, depth, &mut found);
            self.check_combinations(node, value, &marks, depth, &mut found);
        }
        if let Some(target) = target {
            let key = (target.identity(), address(value));
            if !self.known.contains_key(&key) {
                // A schema that comes back to itself for the same value adds nothing.
                self.known.insert(key, Vec::new());
                let within = self.check(target, value, &marks, depth);
                self.known.insert(key, within);
            }
            found.extend_from_slice(&self.known[&key]);
        }
        self.nesting -= 1;
        found.truncate(MAX_CONTRADICTIONS);
        found
    }

    /// For a field or an item.
    fn check_member(&mut self, node: Node<'d>, value: &Value, depth: usize) -> Contradictions<'d> {
        let found = self.check(node, value, &Marks::new(), depth);
        if !value.is_null() || found.is_empty() {
            return found;
        }
        let is_pinned =
            node.get("nullable").is_some_and(Node::is_from_overlay) || found.iter().any(|it| it.is_pinned);
        vec![Contradiction { schema: node, change: Change::Nullable, depth, is_pinned }]
    }

    fn marks_of(&mut self, node: Node<'d>) -> Rc<Marks<'d>> {
        let find = || Rc::new(joined::one_way_fields(node, Direction::Request).unwrap_or_default());
        Rc::clone(self.marks.entry(node.identity()).or_insert_with(find))
    }
}

impl<'d> Contradiction<'d> {
    /// With the keyword of `schema` that the value breaks.
    fn of(schema: Node<'d>, keyword: &str, depth: usize) -> Self {
        let is_edited = |it: Node<'_>| it.is_from_overlay() || it.is_trimmed_by_overlay();
        let is_pinned =
            schema.get(keyword).is_some_and(|it| is_edited(it) || it.items().into_iter().any(is_edited));
        Self { schema, change: Change::Drop(keyword.into()), depth, is_pinned }
    }

    fn drops(&self, keywords: &[&str]) -> bool {
        matches!(&self.change, Change::Drop(keyword) if keywords.contains(&keyword.as_str()))
    }

    fn is_about_type(&self, depth: usize) -> bool {
        self.depth == depth && (self.drops(&["type"]) || matches!(self.change, Change::Alternative(_)))
    }
}

/// A schema that shows the fields of `examples` and their types, but none of their values, which may be secret.
pub(crate) fn shape_of(examples: &[&Value]) -> Value {
    let types = examples.iter().filter(|it| !it.is_null()).map(|it| kind_of(it)).reduce(|a, b| a | b);
    let mut schema = Value::from_iter(types.map(|types| ("type", types.to_value())));
    let mut fields = indexmap::IndexMap::<_, Vec<_>>::new();
    for (name, field) in examples.iter().filter_map(|it| it.as_object()).flatten() {
        fields.entry(name).or_default().push(field);
    }
    if !fields.is_empty() {
        schema["properties"] = fields.into_iter().map(|(name, values)| (name, shape_of(&values))).collect();
        schema["additionalProperties"] = true.into();
    }
    let items = Vec::from_iter(examples.iter().filter_map(|it| it.as_array()).flatten());
    if !items.is_empty() {
        schema["items"] = shape_of(&items);
    }
    schema
}

/// That one example is a whole number says nothing of the next value.
fn kind_of(example: &Value) -> Types {
    if example.is_number() { Types::NUMBER } else { Types::of(example) }
}
