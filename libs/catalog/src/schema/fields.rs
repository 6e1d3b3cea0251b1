//! The fields that a schema declares, seen through references, alternatives and lists.

use std::collections::{HashSet, VecDeque};
use std::ops::BitOr;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{Keywords, Schemas, Types, list, properties};

/// Schemas that refer to each other have more paths than anyone could read.
const MAX_PATHS: usize = 5_000;
const MAX_PATH_LENGTH: usize = 8;
/// Even where each object is entered only once: unions can combine into very many.
const MAX_PATHS_TO_EVERY_OBJECT: usize = 100_000;
/// No reply that is nested deeper is read as JSON.
const MAX_DEPTH: usize = 100;

/// A true schema, with the store that its references point into.
#[derive(Debug, Clone)]
pub(crate) struct Schema {
    pub root: Value,
    pub store: Arc<Schemas>,
}

/// Every schema that may describe the values at one path, or the items of those that are lists.
pub(crate) struct Level<'a> {
    store: &'a Schemas,
    schemas: Vec<&'a Value>,
}

impl Schema {
    /// One with no references.
    pub fn plain(root: Value) -> Self {
        Self { root, store: Arc::default() }
    }

    pub fn level(&self) -> Level<'_> {
        Level { store: &self.store, schemas: vec![&self.root] }
    }

    /// The fields that are declared within the field `name`.
    pub fn fields_of(&self, name: &str) -> Vec<String> {
        self.level().field(Some(name)).names().into_iter().map(String::from).collect()
    }

    /// The types that the field at `path` may have.
    pub fn types_at(&self, path: &[String]) -> Types {
        let level = path.iter().fold(self.level(), |level, name| level.field(Some(name)));
        level.schemas.iter().map(|schema| self.store.types(schema)).reduce(BitOr::bitor).unwrap_or(Types::ANY)
    }

    /// The schema of the field `name`, if there is no other field.
    pub fn only_field(&self, name: &str) -> Option<Self> {
        let level = Some(self.level()).filter(|level| level.names().into_iter().eq([name]))?;
        let [root] = level.field(Some(name)).schemas[..] else { return None };
        Some(Self { root: root.clone(), store: Arc::clone(&self.store) })
    }

    /// The paths of the outer fields, shortest first. A schema that holds itself is entered once.
    pub fn field_paths(&self) -> Vec<Vec<&str>> {
        self.paths_within(MAX_PATHS, MAX_PATH_LENGTH)
    }

    /// [`field_paths`](Self::field_paths), and one path to each field of the objects that those do not reach.
    pub fn paths_to_every_field(&self) -> Vec<Vec<&str>> {
        self.paths_within(MAX_PATHS_TO_EVERY_OBJECT, MAX_DEPTH)
    }

    fn paths_within(&self, max_paths: usize, max_length: usize) -> Vec<Vec<&str>> {
        let (mut paths, mut entered) = (Vec::new(), IndexSet::new());
        let mut pending = VecDeque::from([(Vec::new(), self.level(), Vec::new())]);
        while let Some((path, level, mut ancestors)) = pending.pop_front().filter(|_| paths.len() < max_paths)
        {
            let fields = level.declared_fields();
            let identity: Vec<_> = fields.keys().map(|name| name.as_ptr()).collect();
            let (object, is_new) = entered.insert_full(identity);
            let is_outer = path.len() < MAX_PATH_LENGTH && paths.len() < MAX_PATHS;
            if path.len() == max_length || ancestors.contains(&object) || !(is_outer || is_new) {
                continue;
            }
            ancestors.push(object);
            for (name, schemas) in fields.into_iter().take(max_paths - paths.len()) {
                let path = [&path[..], &[name]].concat();
                paths.push(path.clone());
                pending.push_back((path, Level::new(&self.store, schemas), ancestors.clone()));
            }
        }
        paths
    }
}

impl<'a> Level<'a> {
    pub(super) fn new(store: &'a Schemas, schemas: Vec<&'a Value>) -> Self {
        Self { store, schemas }
    }

    pub fn is_empty(&self) -> bool {
        self.schemas.is_empty()
    }

    /// Whether there may be objects here, of which no field is declared.
    pub fn is_free(&self) -> bool {
        let parts = self.parts();
        let is_closed = |part: &&Keywords| part.get("additionalProperties") == Some(&Value::Bool(false));
        let is_list_of_anything = || !parts.iter().any(|part| part.contains_key("items"));
        let items = parts.iter().filter_map(|part| part.get("items"));
        let may_be_object = self.schemas.iter().copied().chain(items).any(|schema| {
            let types = self.store.types(schema);
            types.contains(Types::OBJECT) || (types.contains(Types::ARRAY) && is_list_of_anything())
        });
        let is_map = parts.iter().any(|part| map_values(part).next().is_some());
        may_be_object && self.names().is_empty() && !is_map && !parts.iter().any(is_closed)
    }

    /// The level inside the field `name`, or inside any field.
    pub fn field(&self, name: Option<&str>) -> Self {
        let parts = self.parts();
        let declared = parts.iter().flat_map(|part| properties(part));
        let mut schemas: Vec<_> = declared
            .filter(|(key, _)| name.is_none_or(|name| name == *key))
            .map(|(_, field)| field)
            .collect();
        // Beside declared fields, another name is more likely a slip than a key of the map.
        if name.is_none() || self.names().is_empty() {
            schemas.extend(parts.into_iter().flat_map(map_values));
        }
        Self { schemas, ..*self }
    }

    /// This level and every one below it.
    pub fn everything_within(mut self) -> Self {
        let mut seen = HashSet::new();
        let mut newest = self.field(None);
        while !newest.is_empty() {
            newest.schemas.retain(|schema| seen.insert(std::ptr::from_ref(*schema)));
            self.schemas.extend(&newest.schemas);
            newest = newest.field(None);
        }
        self
    }

    /// Each name, with the schemas that declare it.
    fn declared_fields(&self) -> IndexMap<&'a str, Vec<&'a Value>> {
        let mut fields = IndexMap::<_, Vec<_>>::new();
        for (name, field) in self.parts().into_iter().flat_map(properties) {
            fields.entry(name.as_str()).or_default().push(field);
        }
        fields
    }

    fn names(&self) -> IndexSet<&'a str> {
        self.parts().into_iter().flat_map(properties).map(|(name, _)| name.as_str()).collect()
    }

    pub(super) fn parts(&self) -> Vec<&'a Keywords> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        let mut pending = self.schemas.clone();
        while let Some(schema) = pending.pop() {
            for part in self.store.possibilities(schema) {
                if seen.insert(std::ptr::from_ref(part)) {
                    let single = ["items", "then", "else"].into_iter().filter_map(|key| part.get(key));
                    pending.extend(single.chain(list(part, "prefixItems")));
                    parts.push(part);
                }
            }
        }
        parts
    }
}

/// The schemas of the fields that an object has under names of its own choosing.
pub(super) fn map_values(part: &Keywords) -> impl Iterator<Item = &Value> {
    let patterns =
        part.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(|it| it.values());
    let is_stated = |schema: &&Value| schema.as_object().is_some_and(|keywords| !keywords.is_empty());
    patterns.chain(part.get("additionalProperties")).filter(is_stated)
}
