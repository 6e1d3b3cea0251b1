//! A published schema as a TypeScript type, which takes a fraction of its bytes.

use std::collections::VecDeque;
use std::fmt;

use heck::ToUpperCamelCase;
use indexmap::IndexMap;
use serde_json::Value;

use crate::schema::Types;

/// A longer list of choices is shown as their type.
const MAX_ENUM_BYTES: usize = 120;
/// An object type that occurs twice gets a name, unless it is about as short as one.
const MIN_ALIASED_BYTES: usize = 40;

/// It is displayed as `{id:number,user:User}[]; type User={login:string}`.
#[derive(Debug, Clone, PartialEq)]
pub struct TypeScript {
    pub expression: String,
    /// The names in it, and the type that each stands for.
    pub aliases: Vec<(String, String)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Type {
    Plain(String),
    List(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    /// An index into [`Objects`].
    Object(usize),
}

/// Each field's key, with its `?` if it is optional, and its type.
type Members = Vec<(String, Type)>;

/// Every distinct object type, with the name of the first field that has it.
#[derive(Default)]
struct Objects(IndexMap<Members, String>);

impl TypeScript {
    /// Within about `max_bytes`: outer objects are spelt out first, and one that does not fit is `object`.
    pub fn of(schema: &Value, max_bytes: usize) -> Self {
        let mut objects = Objects::default();
        let root = objects.read(schema, "item");
        let (mut shown, mut pending) = (IndexMap::new(), VecDeque::from(root.objects()));
        while let Some(object) = pending.pop_front() {
            if shown.contains_key(&object) {
                continue;
            }
            let members = objects.members(object);
            let is_outermost = shown.is_empty();
            let mut count = members.len();
            shown.insert(object, count);
            while count > 0 && objects.write(&root, &shown).to_string().len() > max_bytes {
                count = if is_outermost { count * 9 / 10 } else { 0 };
                shown.insert(object, count);
            }
            pending.extend(members[..count].iter().flat_map(|(_, member)| member.objects()));
        }
        objects.write(&root, &shown)
    }
}

impl fmt::Display for TypeScript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.expression)?;
        self.aliases.iter().try_for_each(|(name, meaning)| write!(f, "; type {name}={meaning}"))
    }
}

impl Type {
    /// The object types that are in it, and in no other object.
    fn objects(&self) -> Vec<usize> {
        match self {
            Self::Plain(_) => Vec::new(),
            Self::List(inner) | Self::Map(inner) => inner.objects(),
            Self::Union(each) => each.iter().flat_map(Self::objects).collect(),
            Self::Object(index) => vec![*index],
        }
    }

    fn union(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let flat = alternatives
            .into_iter()
            .flat_map(|one| if let Self::Union(each) = one { each } else { vec![one] });
        let mut each = Vec::from_iter(indexmap::IndexSet::<Self>::from_iter(flat));
        if each.len() == 1 { each.remove(0) } else { Self::Union(each) }
    }
}

impl Objects {
    /// `name` is that of the field which has this schema.
    fn read(&mut self, schema: &Value, name: &str) -> Type {
        let choices =
            schema["enum"].as_array().map(Vec::as_slice).or(schema.get("const").map(std::slice::from_ref));
        let choices = Vec::from_iter(choices.unwrap_or_default().iter().map(Value::to_string));
        if (1..=MAX_ENUM_BYTES).contains(&choices.concat().len()) {
            return Type::union(choices.into_iter().map(Type::Plain));
        }
        let has_fields = schema["properties"].as_object().is_some_and(|fields| !fields.is_empty());
        if let Some(alternatives) = schema["anyOf"].as_array().filter(|all| !all.is_empty()) {
            let each = alternatives.iter().map(|alternative| match has_fields {
                true => self.read(&with_fields_of(schema, alternative), name),
                false => self.read(alternative, name),
            });
            return Type::union(each);
        }
        let types = match schema.get("type").map(Types::named) {
            None | Some(Types::ANY) if has_fields => Types::OBJECT,
            None | Some(Types::ANY) => return Type::Plain("unknown".into()),
            Some(types) => types,
        };
        Type::union(types.names().into_iter().map(|kind| match kind {
            "array" => Type::List(self.read(&schema["items"], name.strip_suffix('s').unwrap_or(name)).into()),
            "object" if has_fields => self.read_object(schema, name),
            "object" if schema["additionalProperties"].is_object() => {
                Type::Map(self.read(&schema["additionalProperties"], name).into())
            }
            "integer" => Type::Plain("number".into()),
            kind => Type::Plain(kind.into()),
        }))
    }

    fn read_object(&mut self, schema: &Value, name: &str) -> Type {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let members = schema["properties"].as_object().into_iter().flatten().map(|(name, field)| {
            let is_identifier = name.starts_with(|it: char| !it.is_ascii_digit())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_' || it == '$');
            let key = if is_identifier { name.clone() } else { Value::from(name.as_str()).to_string() };
            (if required.iter().any(|it| it == name) { key } else { key + "?" }, self.read(field, name))
        });
        let members = members.collect();
        let entry = self.0.entry(members);
        let index = entry.index();
        entry.or_insert_with(|| name.to_owned());
        Type::Object(index)
    }

    fn members(&self, object: usize) -> &[(String, Type)] {
        self.0.get_index(object).map_or(&[], |(members, _)| members)
    }

    /// `shown` says how many members of each object to spell out.
    fn write(&self, root: &Type, shown: &IndexMap<usize, usize>) -> TypeScript {
        let members = shown.iter().flat_map(|(object, count)| &self.members(*object)[..*count]);
        let uses =
            [root].into_iter().chain(members.map(|(_, member)| member)).flat_map(Type::objects).collect();
        let mut writer = Writer { objects: self, shown, uses, aliases: IndexMap::new() };
        let expression = writer.write(root);
        TypeScript { expression, aliases: writer.aliases.into_values().collect() }
    }
}

/// One alternative of `schema`, with the fields that they all share.
fn with_fields_of(schema: &Value, alternative: &Value) -> Value {
    if !alternative.is_object()
        || alternative.get("type").is_some_and(|it| !Types::named(it).contains(Types::OBJECT))
    {
        return alternative.clone();
    }
    let (both, mut merged) = ([schema, alternative], alternative.clone());
    let fields = both.iter().filter_map(|it| it["properties"].as_object()).flatten();
    merged["properties"] = fields.map(|(name, field)| (name, field.clone())).collect();
    merged["required"] = both.iter().filter_map(|it| it["required"].as_array()).flatten().cloned().collect();
    merged
}

struct Writer<'a> {
    objects: &'a Objects,
    shown: &'a IndexMap<usize, usize>,
    /// Each object type, as often as it occurs.
    uses: Vec<usize>,
    aliases: IndexMap<usize, (String, String)>,
}

impl Writer<'_> {
    fn write(&mut self, kind: &Type) -> String {
        match kind {
            Type::Plain(text) => text.clone(),
            Type::List(item) if matches!(**item, Type::Union(_)) => format!("({})[]", self.write(item)),
            Type::List(item) => self.write(item) + "[]",
            Type::Map(value) => format!("Record<string,{}>", self.write(value)),
            Type::Union(each) => {
                let texts = indexmap::IndexSet::<String>::from_iter(each.iter().map(|one| self.write(one)));
                Vec::from_iter(texts).join("|")
            }
            Type::Object(object) => self.write_object(*object),
        }
    }

    fn write_object(&mut self, object: usize) -> String {
        if let Some((name, _)) = self.aliases.get(&object) {
            return name.clone();
        }
        let members = self.objects.members(object);
        let Some(count) = self.shown.get(&object).filter(|count| **count > 0) else { return "object".into() };
        let shown = members[..*count].iter().map(|(key, member)| format!("{key}:{}", self.write(member)));
        let more = if *count < members.len() {
            format!("/*and {} more*/", members.len() - count)
        } else {
            "".into()
        };
        let text = format!("{{{}{more}}}", Vec::from_iter(shown).join(","));
        if text.len() < MIN_ALIASED_BYTES || self.uses.iter().filter(|it| **it == object).count() < 2 {
            return text;
        }
        let mut name =
            self.objects.0[object].replace(|it: char| !it.is_ascii_alphabetic(), "_").to_upper_camel_case();
        while name.is_empty() || name == "Record" || self.aliases.values().any(|(taken, _)| *taken == name) {
            name.push('_');
        }
        self.aliases.insert(object, (name.clone(), text));
        name
    }
}
