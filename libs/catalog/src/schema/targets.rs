//! The schemas that `$ref`s lead to, each converted once however many operations reach it.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexMap;

use super::{Direction, joined};
use crate::CatalogError;
use crate::document::Node;

const MAX_SHARED_SCHEMAS: usize = 200_000;
/// Referrers that hide different fields need a copy each. Left unbounded, each level could double their number.
const MAX_COPIES: usize = 8;

/// Fields that some part of their object marks `readOnly` (in a request) or `writeOnly` (in a response). A
/// request leaves them out. A response only need not have them, so that one which leaks can be redacted.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Hidden<'d> {
    pub names: BTreeSet<&'d str>,
    /// Set past [`MAX_COPIES`]: any field may be hidden by a referrer, so none is required.
    pub is_unknown: bool,
}

/// The identity of what a `$ref` points at, and the fields that the referrer hides.
type Key<'d> = (usize, Hidden<'d>);

pub(super) struct Target<'d> {
    pub node: Node<'d>,
    /// The last segment of the `$ref`, such as `User`.
    pub name: &'d str,
    /// The index of the first target that referred to it.
    referrer: Option<usize>,
}

#[derive(Default)]
pub(super) struct Targets<'d> {
    /// By index in the store.
    list: IndexMap<Key<'d>, Target<'d>>,
    /// Those that lead to an error, so that each further operation does not search for it again.
    broken: HashMap<Key<'d>, CatalogError>,
    /// For a schema that has referrers which hide fields.
    copies: HashMap<usize, Copies<'d>>,
}

struct Copies<'d> {
    count: usize,
    /// The fields whose hiding makes a difference to it. `None` if any may.
    affected_by: Option<HashSet<&'d str>>,
}

impl<'d> Targets<'d> {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn get(&self, index: usize) -> Option<(&Hidden<'d>, &Target<'d>)> {
        self.list.get_index(index).map(|((_, hidden), target)| (hidden, target))
    }

    /// The index of `node` with `hidden` applied. `reference` is the `$ref` that leads to it.
    pub fn add(
        &mut self,
        reference: &'d str,
        node: Node<'d>,
        hidden: Hidden<'d>,
        direction: Direction,
    ) -> Result<usize, CatalogError> {
        if self.len() >= MAX_SHARED_SCHEMAS {
            return Err(node.error(format!("a source may refer to at most {MAX_SHARED_SCHEMAS} schemas")));
        }
        let key = self.key(node, hidden, direction);
        if let Some(error) = self.broken.get(&key) {
            return Err(error.clone());
        }
        let entry = self.list.entry(key);
        let index = entry.index();
        let name = reference.rsplit(['/', '#']).find(|name| !name.is_empty()).unwrap_or_default();
        entry.or_insert(Target { node, name, referrer: None });
        Ok(index)
    }

    fn key(&mut self, node: Node<'d>, mut hidden: Hidden<'d>, direction: Direction) -> Key<'d> {
        let unknown = (node.identity(), Hidden { names: BTreeSet::new(), is_unknown: true });
        if hidden.is_unknown {
            return unknown;
        }
        if hidden.names.is_empty() {
            return (node.identity(), hidden);
        }
        let copies = self.copies.entry(node.identity()).or_insert_with(|| {
            let own = joined::one_way_fields(node, direction).unwrap_or_default();
            let names = joined::field_names(node);
            let affected_by =
                names.map(|names| names.into_iter().filter(|name| !own.contains_key(name)).collect());
            Copies { count: 0, affected_by }
        });
        hidden.names.retain(|name| copies.affected_by.as_ref().is_none_or(|names| names.contains(name)));
        let key = (node.identity(), hidden);
        if key.1.names.is_empty() || self.list.contains_key(&key) {
            return key;
        }
        copies.count += 1;
        if copies.count > MAX_COPIES { unknown } else { key }
    }

    /// Notes that the targets from `first` on were found in the one at `referrer`.
    pub fn found_in(&mut self, referrer: usize, first: usize) {
        self.list[first..].values_mut().for_each(|target| target.referrer = Some(referrer));
    }

    /// Marks the target at `index` as broken, and each on the way to it.
    pub fn mark_broken(&mut self, index: usize, error: &CatalogError) {
        let way = std::iter::successors(self.list.get_index(index), |(_, target)| {
            self.list.get_index(target.referrer?)
        });
        self.broken.extend(way.map(|(key, _)| (key.clone(), error.clone())));
    }

    pub fn truncate(&mut self, length: usize) {
        self.list.truncate(length);
    }
}
