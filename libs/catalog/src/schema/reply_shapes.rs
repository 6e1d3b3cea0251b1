//! The fields of every tool's reply, with each shared object written down once.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fields::map_values;
use super::{Keywords, Schema, Schemas, Types, properties};
use crate::document::children;

/// Unions of unions can combine in more ways than anyone could read. Past this, objects are left without fields.
const MAX_OBJECTS: usize = 50_000;
/// More than any description of one reply has room for.
const MAX_DESCRIBED_FIELDS: usize = 500;

/// By name, each kind of object that replies hold: its fields, or `*` for the values of a map.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReplyShapes(BTreeMap<String, BTreeMap<String, Shape>>);

/// A value's types, then the name of the object that it is or that it lists: `string|null`, `array User`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Shape(String);

impl Shape {
    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.0.split(' ').next().unwrap_or_default().split('|')
    }

    pub fn object(&self) -> Option<&str> {
        Some(self.0.split_once(' ')?.1)
    }

    /// It refers to an object by that name's place in `objects`.
    fn schema<'a>(&'a self, objects: &mut IndexSet<&'a str>) -> Value {
        let object = self.object().map(|name| Schemas::reference(objects.insert_full(name).0));
        let alternatives = self.types().map(|kind| match (kind, &object) {
            ("object" | "any", Some(object)) => object.clone(),
            ("array", Some(object)) => json!({ "type": "array", "items": object }),
            ("any" | "", _) => json!({}),
            (kind, _) => json!({ "type": kind }),
        });
        let mut alternatives = Vec::from_iter(alternatives);
        if alternatives.len() == 1 { alternatives.remove(0) } else { json!({ "anyOf": alternatives }) }
    }
}

impl ReplyShapes {
    /// With the shape of each named reply.
    pub(crate) fn of<'a>(replies: BTreeMap<&'a str, &'a Schema>) -> (Self, BTreeMap<&'a str, Shape>) {
        let mut builder = Builder::default();
        let roots = replies
            .into_iter()
            .map(|(tool, reply)| (tool, builder.shape(&reply.store, vec![&reply.root], tool)));
        let roots = roots.collect();
        while let Some((name, store, parts)) = builder.pending.pop_front() {
            let mut fields = BTreeMap::<_, Vec<_>>::new();
            for part in parts {
                let declared = properties(part).map(|(name, field)| (name.as_str(), field));
                for (name, field) in declared.chain(map_values(part).map(|values| ("*", values))) {
                    fields.entry(name).or_default().push(field);
                }
            }
            let shape = |(field, schemas): (&str, _)| {
                (field.to_owned(), builder.shape(store, schemas, &format!("{name}.{field}")))
            };
            let fields = fields.into_iter().map(shape).collect();
            builder.shapes.0.insert(name, fields);
        }
        (builder.shapes, roots)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fields(&self, shape: &Shape) -> Option<&BTreeMap<String, Shape>> {
        self.0.get(shape.object()?)
    }

    /// A JSON Schema of a reply with this shape. Its outer objects have their fields, and those past a bound none.
    pub fn schema(&self, reply: &Shape) -> Value {
        let (mut objects, mut definitions, mut count) = (IndexSet::<&str>::new(), Map::new(), 0);
        let mut root = reply.schema(&mut objects);
        while let Some(name) = objects.get_index(definitions.len()) {
            let mut object = json!({ "type": "object" });
            let fields = self.0.get(*name).filter(|_| count < MAX_DESCRIBED_FIELDS);
            for (field, shape) in fields.into_iter().flatten() {
                count += 1;
                match field.as_str() {
                    "*" => object["additionalProperties"] = shape.schema(&mut objects),
                    field => object["properties"][field] = shape.schema(&mut objects),
                }
            }
            definitions.insert(definitions.len().to_string(), object);
        }
        root["$defs"] = definitions.into();
        root
    }
}

#[derive(Default)]
struct Builder<'a> {
    shapes: ReplyShapes,
    /// By the addresses of the schemas that declare an object's fields.
    names: HashMap<Vec<usize>, String>,
    pending: VecDeque<(String, &'a Arc<Schemas>, Vec<&'a Keywords>)>,
}

impl<'a> Builder<'a> {
    /// An object is called what its source calls it, or else by the `place` where it is first met.
    fn shape(&mut self, store: &'a Arc<Schemas>, schemas: Vec<&'a Value>, place: &str) -> Shape {
        let types = schemas.iter().map(|schema| store.types(schema)).fold(Types::NONE, |all, one| all | one);
        let types = if types == Types::ANY { "any".into() } else { types.names().join("|") };
        let mut parts = super::Level::new(store, schemas).parts();
        let shared_name =
            parts.iter().find_map(|part| store.target(part)).and_then(|(at, _)| store.names.get(at));
        parts.retain(|part| properties(part).next().is_some() || map_values(part).next().is_some());
        let mut identity = Vec::from_iter(parts.iter().map(|part| std::ptr::from_ref(*part).addr()));
        identity.sort_unstable();
        if parts.is_empty() || (self.names.len() >= MAX_OBJECTS && !self.names.contains_key(&identity)) {
            return Shape(types);
        }
        let name = self.names.entry(identity).or_insert_with(|| {
            let mut name =
                shared_name.filter(|it| !self.shapes.0.contains_key(*it)).map_or(place, |it| it).to_owned();
            while self.shapes.0.contains_key(&name) {
                name.push('+');
            }
            self.shapes.0.insert(name.clone(), BTreeMap::new());
            self.pending.push_back((name.clone(), store, parts));
            name
        });
        Shape(format!("{types} {name}"))
    }
}

impl Schema {
    /// The name of the shared schema that declares the field at `path`, if a shared one does.
    pub fn declarer(&self, path: &[&str]) -> Option<&str> {
        let (field, parents) = path.split_last()?;
        let parts = parents.iter().fold(self.level(), |level, name| level.field(Some(name))).parts();
        let part = parts
            .into_iter()
            .find(|part| part.get("properties").is_some_and(|it| it.get(field).is_some()))?;
        let owners = self.store.owners.get_or_init(|| {
            let mut owners = HashMap::new();
            let mut pending = Vec::from_iter(self.store.targets.iter().enumerate());
            while let Some((index, value)) = pending.pop() {
                owners.extend(value.as_object().map(|schema| (std::ptr::from_ref(schema).addr(), index)));
                pending.extend(children(value).map(|child| (index, child)));
            }
            owners
        });
        self.store.names.get(*owners.get(&std::ptr::from_ref(part).addr())?).map(String::as_str)
    }
}
