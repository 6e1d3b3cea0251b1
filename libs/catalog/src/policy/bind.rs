//! Arguments that the operator fixes. A bound name is closed to the caller everywhere in a call: in any
//! spelling, in any other place and at any depth, since nobody knows which of them an API will believe.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{BoundValue, Caller, PolicyError, SourcePolicy};
use crate::redaction::{Finding, Path, Paths};
use crate::schema::{Schema, Types};
use crate::text::suggestion;
use crate::{ArgumentsError, CatalogError, ToolRules, Validation};

/// What binding needs to know of an argument, beyond its schema.
#[derive(Debug)]
pub(crate) struct ArgumentInfo {
    pub name: String,
    /// The name that the API knows.
    pub wire_name: String,
    pub is_required: bool,
    /// Its fields stand level with the other arguments, as a whole body's do.
    pub is_envelope: bool,
    /// Text in which the API reads names that cannot be seen from here, such as XML.
    pub is_opaque: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Bindings {
    list: Vec<Binding>,
    /// Arguments that only share a bound name by chance.
    unbound: Vec<String>,
}

#[derive(Debug)]
struct Binding {
    key: String,
    /// The closed name, folded.
    name: String,
    bound: BoundValue,
    /// Where the value is put.
    targets: Vec<Vec<String>>,
    /// Other arguments that would reach the name, such as `name[ne]`.
    closed: Vec<String>,
    /// What validation lets through at every target.
    types: Types,
}

impl Bindings {
    /// The source's own `bind` need not fit every tool.
    pub fn new(
        tool: &str,
        rules: &ToolRules,
        source: &SourcePolicy,
        infos: &[ArgumentInfo],
        input_schema: &Value,
    ) -> Result<Self, CatalogError> {
        let error = |key: &str, cause: String| CatalogError::config(format!("tools.{tool}.{key}"), cause);
        let names = || infos.iter().map(|argument| argument.name.as_str());
        let no_such = |name: &str| format!("there is no argument `{name}`{}", suggestion(name, names()));
        if let Some(name) = rules.unbound.iter().find(|name| !names().any(|known| known == *name)) {
            return Err(error("unbound", no_such(name)));
        }
        let validation = rules.validation.unwrap_or(source.validation);
        let shared =
            source.bind.iter().filter(|(key, _)| !rules.bind.keys().any(|own| fold(own) == fold(key)));
        let mut list = Vec::new();
        for (key, bound) in rules.bind.iter().chain(shared) {
            let is_free = |argument: &&ArgumentInfo| {
                !rules.unbound.contains(&argument.name)
                    && (argument.name == *key || !rules.bind.contains_key(&argument.name))
            };
            let free: Vec<_> = infos.iter().filter(is_free).collect();
            let binding = Binding::new(key, bound, &free, &Schema::plain(input_schema.clone()), validation);
            if let BoundValue::Attribute(attribute) = bound
                && attribute.types() & binding.types == Types::NONE
            {
                let types = binding.types.names().join(" or ");
                return Err(error(
                    "bind",
                    format!("`{key}` must be of type {types}, which `{attribute}` never is"),
                ));
            }
            if binding.targets.is_empty() && rules.bind.contains_key(key) {
                return Err(error("bind", no_such(key)));
            }
            let is_target = |argument: &ArgumentInfo| binding.targets.contains(&vec![argument.name.clone()]);
            if let Some(argument) = free.iter().find(|argument| argument.is_opaque && !is_target(argument))
                && !binding.targets.is_empty()
            {
                let name = &argument.name;
                let cause = format!(
                    "`{name}` is sent as text that could name another `{key}`; if the API does not look for \
                     one there, set `unbound = [\"{name}\"]`"
                );
                return Err(error("bind", cause));
            }
            list.push(binding);
        }
        Ok(Self { list, unbound: rules.unbound.clone() })
    }

    /// The bindings that have found an argument.
    pub fn describe(&self) -> BTreeMap<String, Value> {
        let found = self.list.iter().filter(|binding| !binding.targets.is_empty());
        found.map(|binding| (binding.key.clone(), binding.bound.describe())).collect()
    }

    /// The folded names that are bound in this tool.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.list.iter().filter(|binding| !binding.targets.is_empty()).map(|binding| binding.name.as_str())
    }

    /// Each key that is bound in this tool, with its value for `caller`.
    pub fn values(&self, caller: &Caller<'_>) -> Vec<(&str, Value)> {
        let found = self.list.iter().filter(|binding| !binding.targets.is_empty());
        found.filter_map(|it| Some((it.key.as_str(), it.value(caller).ok()?.into_owned()))).collect()
    }

    /// What a caller is not shown.
    pub fn hidden(&self) -> Paths {
        let targets = self.list.iter().flat_map(|binding| &binding.targets).map(|names| Path::exactly(names));
        let closed = self.list.iter().flat_map(|binding| binding.closed.chunks(1)).map(Path::exactly);
        targets.chain(closed).collect()
    }

    /// The arguments that are bound to constants as a whole.
    pub fn constants(&self) -> Map<String, Value> {
        let mut constants = Map::new();
        for Binding { bound, targets, .. } in &self.list {
            if let BoundValue::Constant(value) = bound {
                let whole = targets.iter().filter(|target| target.len() == 1);
                constants.extend(whole.map(|target| (target[0].clone(), value.clone())));
            }
        }
        constants
    }

    /// Puts the bound values in, and hands the arguments to `check`, which may parse text into objects.
    pub fn apply(
        &self,
        mut arguments: Map<String, Value>,
        caller: &Caller<'_>,
        check: impl FnOnce(Map<String, Value>) -> Result<Map<String, Value>, ArgumentsError>,
    ) -> Result<Map<String, Value>, PolicyError> {
        let mut values = Vec::new();
        for binding in &self.list {
            let value = match binding.value(caller) {
                Err(_) if binding.targets.is_empty() => None,
                value => Some(value?),
            };
            for (target, value) in binding.targets.iter().zip(std::iter::repeat(&value).flatten()) {
                put(&mut arguments, target, value)?;
            }
            values.push(value);
        }
        self.guard(&arguments, &values, &mut Vec::new())?;
        let arguments = check(arguments)?;
        self.guard(&arguments, &values, &mut Vec::new())?;
        Ok(arguments)
    }

    /// Refuses a bound name that has any value but its own, wherever it is.
    fn guard<'a>(
        &self,
        fields: &'a Map<String, Value>,
        values: &[Option<Cow<'_, Value>>],
        place: &mut Vec<&'a str>,
    ) -> Result<(), ArgumentsError> {
        for (key, value) in fields.iter().filter(|_| !self.list.is_empty()) {
            place.push(key);
            let is_target = self.list.iter().flat_map(|it| &it.targets).any(|target| target == place);
            if !is_target && !self.unbound.iter().any(|name| name == place[0]) {
                for (binding, own) in self.list.iter().zip(values) {
                    let is_own =
                        || fold(key) == binding.name && own.as_ref().is_some_and(|own| same(own, value));
                    let is_closed = place.len() == 1 && binding.closed.contains(key);
                    if is_closed || (reaches(key, &binding.name) && !is_own()) {
                        return Err(fixed(&place.join(".")));
                    }
                }
                self.guard_within(value, values, place)?;
            }
            place.pop();
        }
        Ok(())
    }

    fn guard_within<'a>(
        &self,
        value: &'a Value,
        values: &[Option<Cow<'_, Value>>],
        place: &mut Vec<&'a str>,
    ) -> Result<(), ArgumentsError> {
        match value {
            Value::Object(fields) => self.guard(fields, values, place),
            Value::Array(items) => items.iter().try_for_each(|item| self.guard_within(item, values, place)),
            _ => Ok(()),
        }
    }
}

impl Binding {
    /// `key` is an argument, a field of a whole body, or a dotted path into an argument.
    fn new(
        key: &str,
        bound: &BoundValue,
        infos: &[&ArgumentInfo],
        schema: &Schema,
        validation: Validation,
    ) -> Self {
        let named = |name: &str| infos.iter().find(|argument| argument.name == name);
        let path: Vec<_> = key.split('.').map(String::from).collect();
        let is_path = named(key).is_none()
            && named(&path[0]).is_some()
            && !matches!(Path::exactly(&path).find_in(schema), Finding::Missing);
        let name = match named(key) {
            Some(argument) => fold(&argument.wire_name),
            None if is_path => fold(&path[path.len() - 1]),
            None => fold(key),
        };
        let (mut targets, mut closed) = (Vec::from_iter(is_path.then_some(path)), Vec::new());
        for argument in infos {
            let is_reached = reaches(&argument.wire_name, &name);
            if fold(&argument.wire_name) == name || (is_reached && argument.is_required) {
                targets.push(vec![argument.name.clone()]);
            } else if is_reached {
                closed.push(argument.name.clone());
            } else if argument.is_envelope {
                let fields = schema.fields_of(&argument.name).into_iter().filter(|field| fold(field) == name);
                targets.extend(fields.map(|field| vec![argument.name.clone(), field]));
            }
        }
        let checked = targets.iter().filter(|_| validation == Validation::Strict);
        let types = checked.fold(Types::ANY, |types, target| types & schema.types_at(target));
        Self { key: key.to_owned(), name, bound: bound.clone(), targets, closed, types }
    }

    /// An attribute of the wrong type is refused here, or the caller would be told to correct a hidden argument.
    fn value(&self, caller: &Caller<'_>) -> Result<Cow<'_, Value>, PolicyError> {
        let attribute = match &self.bound {
            BoundValue::Constant(value) => return Ok(Cow::Borrowed(value)),
            BoundValue::Attribute(attribute) => attribute,
        };
        let text = attribute.of(caller)?;
        let spells_one =
            || doorward_json::parse(text).is_ok_and(|value| self.types.contains(Types::of(&value)));
        if self.types.contains(Types::STRING) || spells_one() {
            return Ok(Cow::Owned(text.into()));
        }
        Err(PolicyError::Attribute(attribute.clone(), "is not of the type that the API takes"))
    }
}

/// Sets the field at `path`, in every item where the path crosses a list.
fn put(fields: &mut Map<String, Value>, path: &[String], value: &Value) -> Result<(), ArgumentsError> {
    let [name, rest @ ..] = path else { return Ok(()) };
    let field = fields.entry(name).or_insert(Value::Null);
    if !rest.is_empty() {
        return put_within(field, name, rest, value);
    }
    if !field.is_null() && !same(field, value) {
        return Err(fixed(name));
    }
    *field = value.clone();
    Ok(())
}

fn put_within(parent: &mut Value, name: &str, path: &[String], value: &Value) -> Result<(), ArgumentsError> {
    match parent {
        Value::Null => *parent = Map::new().into(),
        // Some clients send objects as JSON text.
        Value::String(text) => *parent = doorward_json::parse(&*text).unwrap_or(Value::Bool(false)),
        _ => {}
    }
    match parent {
        Value::Object(fields) => put(fields, path, value),
        Value::Array(items) => items.iter_mut().try_for_each(|item| put_within(item, name, path, value)),
        _ => Err(ArgumentsError::one(&format!("`{name}` must be an object"))),
    }
}

fn fixed(name: &str) -> ArgumentsError {
    let mut invalid = ArgumentsError::default();
    invalid.about(name, "is fixed by the server; leave it out");
    invalid
}

/// An attribute is a string, so `"7"` is the same as `7`.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(text), Value::Number(number)) | (Value::Number(number), Value::String(text)) => {
            text == number.as_str()
        }
        _ => one == other,
    }
}

/// A name as the most forgiving of APIs reads it. Going by way of upper case also folds `ſ`, as Go does.
pub(crate) fn fold(name: &str) -> String {
    let letters = name.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    letters.filter(|letter| letter.is_alphanumeric()).collect()
}

/// Whether an API might read `key` as the folded `name`: `Name`, `name[]`, `filter.name`, `X-Name`.
pub(crate) fn reaches(key: &str, name: &str) -> bool {
    if key.is_ascii() && key.len() < name.len() {
        return false;
    }
    let mut parts = key.split(|letter: char| letter.is_control() || "[].:".contains(letter));
    let unprefixed = key.strip_prefix(['x', 'X']).and_then(|rest| rest.strip_prefix('-'));
    folds_to(key, name)
        || parts.any(|part| folds_to(part, name))
        || unprefixed.is_some_and(|it| folds_to(it, name))
}

/// It runs for every key of a call's arguments, so the usual ones are not copied.
fn folds_to(key: &str, name: &str) -> bool {
    let letters = key.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    if key.is_ascii() { letters.eq(name.bytes()) } else { fold(key) == name }
}
