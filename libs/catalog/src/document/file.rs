//! One parsed file, and look-ups within it.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::{Map, Value};

use super::Location;

pub(super) struct File {
    pub location: Location,
    pub value: Value,
    /// Only errors and unusual references need these, so ordinary reading tracks no pointers.
    parents: OnceCell<Parents>,
    /// From an `$id`, or `#` and an `$anchor`, to the schema's address.
    names: OnceCell<HashMap<String, usize>>,
}

/// For each mapping and list, the address of its first child and its own, sorted. Its children lie side by side, so
/// a value's parent is in the last entry that is not past the value.
type Parents = Vec<(usize, usize)>;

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
        Self { location, value, parents: OnceCell::new(), names: OnceCell::new() }
    }

    /// The JSON pointer of a value within this file.
    pub fn pointer_of(&self, value: &Value) -> String {
        self.pointer_at(address(value))
    }

    /// The schema with this `$id` or `#anchor`.
    pub fn named(&self, name: &str) -> Option<&Value> {
        self.value.pointer(&self.pointer_at(*self.names().get(name)?))
    }

    /// Follows `pointer` from the nearest value around `from` that has it. A schema with an `$id`, or
    /// one pasted in from a file of its own, means itself by `#`.
    pub fn embedded(&self, from: &Value, pointer: &str) -> Option<&Value> {
        let from = self.pointer_of(from) + "/";
        from.rmatch_indices('/').find_map(|(end, _)| self.value.pointer(&from[..end])?.pointer(pointer))
    }

    fn pointer_at(&self, target: usize) -> String {
        let (parents, root) = (self.parents(), address(&self.value));
        let parent = |child: &usize| {
            let after = parents.partition_point(|(first, _)| first <= child);
            parents[..after].last().filter(|_| *child != root).map(|(_, parent)| *parent)
        };
        let steps = Vec::from_iter(std::iter::successors(Some(target), parent));
        let (mut pointer, mut value) = (String::new(), &self.value);
        for step in steps.into_iter().rev().skip(1) {
            let Some((position, child)) = children(value).enumerate().find(|(_, it)| address(it) == step)
            else {
                break;
            };
            let segment = match value.as_object().and_then(|fields| fields.iter().nth(position)) {
                Some((key, _)) => key.replace('~', "~0").replace('/', "~1"),
                None => position.to_string(),
            };
            pointer.extend(["/", &segment]);
            value = child;
        }
        pointer
    }

    fn parents(&self) -> &Parents {
        self.parents.get_or_init(|| {
            let mut parents = Vec::new();
            visit(&self.value, &mut |value| {
                parents.extend(children(value).next().map(|first| (address(first), address(value))));
            });
            parents.sort_unstable();
            parents
        })
    }

    fn names(&self) -> &HashMap<String, usize> {
        self.names.get_or_init(|| {
            let mut names = HashMap::new();
            visit(&self.value, &mut |value| {
                for (keyword, prefix) in [("$id", ""), ("$anchor", "#"), ("$dynamicAnchor", "#")] {
                    if let Some(name) = value[keyword].as_str() {
                        names.entry(format!("{prefix}{name}")).or_insert(address(value));
                    }
                }
            });
            names
        })
    }
}

/// Calls `each` on a value and on all that is within it, in the order of the document.
pub(super) fn visit(value: &Value, each: &mut impl FnMut(&Value)) {
    each(value);
    children(value).for_each(|child| visit(child, each));
}
