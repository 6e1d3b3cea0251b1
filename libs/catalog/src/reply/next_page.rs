//! Works out the arguments for an API's next page from a reply's headers.

use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde_json::{Map, Number, Value};
use url::Url;

use crate::policy::ArgumentInfo;
use crate::schema::Types;

/// A parameter with one of these words in its name counts records, unless it has one of the next too.
const SIZES: [&str; 8] = ["size", "limit", "per", "count", "top", "take", "pagesize", "perpage"];
const COUNTERS: [&str; 4] = ["page", "offset", "skip", "index"];
const CURSORS: [&str; 14] = [
    "after",
    "before",
    "bookmark",
    "continuation",
    "continue",
    "cursor",
    "from",
    "id",
    "marker",
    "next",
    "since",
    "skiptoken",
    "start",
    "token",
];
/// Unlike `id` or `from`, these seldom name anything but a place in a list.
const ONLY_CURSORS: [&str; 14] = [
    "after",
    "bookmark",
    "continuation",
    "continuationtoken",
    "continue",
    "cursor",
    "marker",
    "next",
    "nexttoken",
    "offset",
    "page",
    "pagetoken",
    "skiptoken",
    "token",
];
/// With one of these, as in `page[after]`, even a number may be a record's own.
const KEYS: [&str; 8] = ["after", "before", "cursor", "id", "key", "marker", "since", "token"];
/// Some APIs call a record's key its `offset`.
const MAX_COUNTER_DIGITS: usize = 6;

/// Query parameters by name, each with its values.
pub type Parameters = IndexMap<String, Vec<String>>;

/// A query parameter, and the argument or field that it is, as in `page` or `filter[after]`.
#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub name: &'a str,
    pub argument: &'a str,
    pub takes_any_text: bool,
}

/// Gives what the caller is shown of a parameter's value.
type Show<'s> = &'s dyn Fn(Parameter<'_>, &str) -> String;

/// The arguments that a caller can give.
pub struct Signature {
    pub infos: Vec<ArgumentInfo>,
    /// The published schema of each.
    pub properties: Map<String, Value>,
}

/// The parameters that `link` gives other values than `sent` had.
pub fn changed_by(link: &str, sent: &Url) -> Parameters {
    let parameters = |url: &Url| {
        let mut all = Parameters::new();
        url.query_pairs().for_each(|(name, value)| all.entry(name.into()).or_default().push(value.into()));
        all
    };
    let (before, mut after) =
        (parameters(sent), sent.join(link).map(|url| parameters(&url)).unwrap_or_default());
    after.retain(|name, values| before.get(name) != Some(values) && values.iter().any(|it| !it.is_empty()));
    after
}

/// Whether a parameter's value is a count of pages or records, and so no field of any record.
pub fn is_counter(name: &str, value: &str) -> bool {
    let counts = has_word(name, &SIZES) || has_word(name, &COUNTERS);
    let is_small = value.len() <= MAX_COUNTER_DIGITS && value.bytes().all(|byte| byte.is_ascii_digit());
    counts && is_small && !has_word(name, &KEYS)
}

/// Whether an argument or field of this name can be taken to hold a cursor.
pub fn names_cursor(name: &str) -> bool {
    !has_word(name, &SIZES) && has_word(name, &ONLY_CURSORS)
}

fn is_position(name: &str) -> bool {
    !has_word(name, &SIZES) && (has_word(name, &COUNTERS) || has_word(name, &CURSORS))
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.to_snake_case().split('_').any(|word| words.contains(&word))
}

impl Signature {
    /// The parameter that a header such as `X-Next-Page` or `x-ms-continuationtoken` is the value for.
    pub fn parameter_for(&self, header: &str) -> Option<&str> {
        let fold = |name: &str| name.to_lowercase().replace(['-', '_', '$'], "");
        let names = self.infos.iter().map(|info| info.wire_name.as_str());
        names
            .filter(|name| is_position(name) && fold(header).ends_with(&fold(name)))
            .max_by_key(|name| name.len())
    }

    /// `given` with `changed` worked in. `None` unless that is known to lead to the next page.
    pub fn apply(
        &self,
        mut given: Map<String, Value>,
        changed: &Parameters,
        show: Show<'_>,
    ) -> Option<Map<String, Value>> {
        given.retain(|name, _| {
            self.properties.contains_key(name) || !self.infos.iter().any(|info| info.name == *name)
        });
        let (set, unset): (Vec<_>, Vec<_>) =
            changed.iter().partition(|(name, values)| self.set(&mut given, name, values, show).is_some());
        // A link often spells out defaults, and may have parameters that its document lacks.
        let moves_on = set.iter().any(|(name, _)| is_position(name))
            || (unset.is_empty() && set.iter().any(|(name, _)| !has_word(name, &SIZES)));
        moves_on.then_some(given)
    }

    fn set(
        &self,
        given: &mut Map<String, Value>,
        parameter: &str,
        values: &[String],
        show: Show<'_>,
    ) -> Option<()> {
        let shown = |argument: &str, schema: &Value| {
            let parameter = Parameter { name: parameter, argument, takes_any_text: takes_any_text(schema) };
            typed(schema, &Vec::from_iter(values.iter().map(|value| show(parameter, value.as_str()))))
        };
        let argument = |wire_name: &str| {
            let info = self.infos.iter().find(|info| info.wire_name == wire_name)?;
            self.properties.get_key_value(&info.name)
        };
        if let Some((name, schema)) = argument(parameter) {
            given.insert(name.clone(), shown(name, schema)?);
            return Some(());
        }
        // A field of an object, written `page[number]` or by its own name.
        let ((name, schema), field) = match parameter.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((object, field)) => (argument(object)?, field),
            None => {
                let has_it = |(name, schema): &(&String, &Value)| {
                    *name != "body" && schema["properties"].get(parameter).is_some()
                };
                (self.properties.iter().find(has_it)?, parameter)
            }
        };
        let is_open = schema["properties"].as_object().is_none_or(Map::is_empty);
        let value = shown(
            &format!("{name}[{field}]"),
            schema["properties"].get(field).or(is_open.then_some(&Value::Null))?,
        )?;
        let object = given.entry(name).or_insert(Map::new().into());
        // Some clients send objects as JSON text.
        if let Some(parsed) = object.as_str().and_then(|text| doorward_json::parse(text).ok()) {
            *object = parsed;
        }
        object.as_object_mut()?.insert(field.to_owned(), value);
        Some(())
    }
}

fn types_of(schema: &Value) -> Types {
    schema.get("type").map_or(Types::STRING, Types::named)
}

fn takes_any_text(schema: &Value) -> bool {
    match types_of(schema) {
        types if types.is_only(Types::ARRAY) => takes_any_text(&schema["items"]),
        types => types.contains(Types::STRING) && schema.get("enum").is_none(),
    }
}

fn typed(schema: &Value, values: &[String]) -> Option<Value> {
    let types = types_of(schema);
    match values {
        _ if types.is_only(Types::ARRAY) => {
            values.iter().map(|value| typed(&schema["items"], std::slice::from_ref(value))).collect()
        }
        [value] if types.contains(Types::STRING) => Some(value.as_str().into()),
        [value] if types.contains(Types::BOOLEAN) => {
            value.to_lowercase().parse::<bool>().ok().map(Value::from)
        }
        // JavaScript would round a longer number. As text, it is read with every digit.
        [value] if value.len() > 15 => value.parse::<Number>().ok().map(|_| value.as_str().into()),
        [value] => value.parse::<Number>().ok().map(Value::from),
        _ => None,
    }
}
