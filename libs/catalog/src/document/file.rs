//! One parsed file, and look-ups within it.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::{Map, Value};

use super::Location;

pub(super) struct File {
    pub location: Location,
    pub value: Value,
    /// Only errors and unusual references need this, so ordinary reading tracks no pointers.
    index: OnceCell<Index>,
}

#[derive(Default)]
struct Index {
    /// From a value's address to its parent's, and its position there.
    parents: HashMap<usize, (usize, usize)>,
    /// From an `$id`, or `#` and an `$anchor`, to the schema's address.
    names: HashMap<String, usize>,
}

/// A value's identity, for as long as it does not move.
pub(crate) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The fields of a mapping, or the items of a list.
pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(Map::values).chain(value.as_array().into_iter().flatten())
}

impl File {
    pub fn new(location: Location, value: Value) -> Self {
        Self { location, value, index: OnceCell::new() }
    }

    /// The JSON pointer of a value within this file.
    pub fn pointer_of(&self, value: &Value) -> String {
        self.pointer_at(address(value))
    }

    /// The schema with this `$id` or `#anchor`.
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.value.pointer(&self.pointer_at(*self.index().names.get(name)?))
    }

    /// Follows `pointer` from the nearest value around `from` that has it. A schema with an `$id`, or
    /// one pasted in from a file of its own, means itself by `#`.
    pub fn embedded(&self, from: &Value, pointer: &str) -> Option<&Value> {
        let from = self.pointer_of(from) + "/";
        from.rmatch_indices('/').find_map(|(end, _)| self.value.pointer(&from[..end])?.pointer(pointer))
    }

    fn pointer_at(&self, address: usize) -> String {
        let parents = &self.index().parents;
        let steps = std::iter::successors(parents.get(&address), |(parent, _)| parents.get(parent));
        let (mut pointer, mut value) = (String::new(), &self.value);
        for (_, position) in Vec::from_iter(steps).into_iter().rev() {
            let segment;
            (segment, value) = match value.as_object().and_then(|fields| fields.iter().nth(*position)) {
                Some((key, field)) => (key.replace('~', "~0").replace('/', "~1"), field),
                None => (position.to_string(), &value[position]),
            };
            pointer.extend(["/", &segment]);
        }
        pointer
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            index.add(&self.value);
            index
        })
    }
}

impl Index {
    fn add(&mut self, value: &Value) {
        for (keyword, prefix) in [("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")] {
            if let Some(name) = value[keyword].as_str() {
                self.names.entry(format!("{prefix}{name}")).or_insert(address(value));
            }
        }
        for (position, child) in children(value).enumerate() {
            self.parents.insert(address(child), (address(value), position));
            self.add(child);
        }
    }
}
