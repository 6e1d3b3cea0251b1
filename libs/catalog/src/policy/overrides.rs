//! The arguments that a caller knows, and the way from them to the source's own.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::ArgumentInfo;
use super::bind::{fold, reaches};
use crate::digest::Digest;
use crate::names::is_argument_name;
use crate::text::suggestion;
use crate::{ArgumentsError, CatalogError};

/// An `arguments.NAME` table of a tool.
#[derive(Debug, Default, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ArgumentOverride {
    /// The name that the model sees. Rules, `bind` and `redact_arguments` keep the original one.
    pub rename: Option<String>,
    /// Replaces the description that the model reads.
    pub description: Option<String>,
    /// Sent when a call leaves the argument out, which makes it optional.
    #[serde(deserialize_with = "super::bound::optional_constant")]
    #[schemars(title = "any value")]
    pub default: Option<Value>,
    /// Takes the argument out of the schema, and refuses a call that sets it. Its default is still sent.
    pub hidden: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Overrides {
    /// Each argument by its published name, and whether it is shown.
    names: HashMap<String, bool>,
    /// From an original name to a published one.
    pub renames: BTreeMap<String, String>,
    /// The name of each hidden argument, and the one that the API knows.
    hidden: Vec<(String, String)>,
    pub defaults: Map<String, Value>,
}

impl Overrides {
    /// Also applies them to `schema`, the `inputSchema` without its bound arguments.
    pub fn new(
        tool: &str,
        tables: &BTreeMap<String, ArgumentOverride>,
        infos: &[ArgumentInfo],
        schema: &mut Value,
    ) -> Result<Self, CatalogError> {
        let mut overrides = Self::default();
        for (name, table) in tables {
            let added = overrides.add(name, table, infos, schema);
            added.map_err(|cause| CatalogError::config(format!("tools.{tool}.arguments.{name}"), cause))?;
        }
        let published = |name: &String| overrides.published(name).to_owned();
        if !tables.is_empty() {
            let properties = schema["properties"].as_object_mut().map(std::mem::take).unwrap_or_default();
            schema["properties"] = properties.into_iter().map(|(name, it)| (published(&name), it)).collect();
        }
        let names = infos.iter().map(|info| published(&info.name));
        let names = names.map(|name| (schema["properties"].get(&name).is_some(), name));
        let names = names.map(|(is_shown, name)| (name, is_shown)).collect();
        Ok(Self { names, ..overrides })
    }

    fn add(
        &mut self,
        name: &str,
        table: &ArgumentOverride,
        infos: &[ArgumentInfo],
        schema: &mut Value,
    ) -> Result<(), String> {
        let names = || infos.iter().map(|info| info.name.as_str());
        let Some(info) = infos.iter().find(|info| info.name == name) else {
            return Err(format!("there is no argument `{name}`{}", suggestion(name, names())));
        };
        let Some(property) = schema["properties"].get_mut(name).filter(|property| property.is_object())
        else {
            return Err("the argument is bound, so the model does not see it".into());
        };
        if let Some(description) = &table.description {
            property["description"] = description.as_str().into();
        }
        if let Some(default) = &table.default {
            property["default"] = default.clone();
            self.defaults.insert(name.into(), default.clone());
        }
        if let Some(new) = table.rename.as_ref().filter(|new| *new != name && !table.hidden) {
            if !is_argument_name(new) || new.starts_with('_') {
                return Err(
                    "a new name has 1 to 64 letters, digits, `_`, `-` and `.`, and no `_` first".into()
                );
            }
            if names().chain(self.renames.values().map(String::as_str)).any(|taken| taken == new) {
                return Err(format!("there is another argument called `{new}`"));
            }
            self.renames.insert(name.into(), new.clone());
        }
        if let Some(Value::Array(required)) = schema.get_mut("required")
            && let Some(index) = required.iter().position(|it| it == name)
        {
            match table {
                ArgumentOverride { default: Some(_), .. } => drop(required.remove(index)),
                ArgumentOverride { hidden: true, .. } => {
                    return Err("the API requires it, so give it a `default`".into());
                }
                _ => required[index] = table.rename.as_deref().unwrap_or(name).into(),
            }
        }
        if let Some(properties) = schema["properties"].as_object_mut().filter(|_| table.hidden) {
            properties.shift_remove(name);
            self.hidden.push((name.into(), info.wire_name.clone()));
        }
        Ok(())
    }

    pub fn published<'a>(&'a self, name: &'a str) -> &'a str {
        self.renames.get(name).map_or(name, String::as_str)
    }

    /// The names that the API knows the hidden arguments by.
    pub fn hidden_names(&self) -> impl Iterator<Item = &str> {
        self.hidden.iter().map(|(_, wire_name)| wire_name.as_str())
    }

    pub fn hidden_defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.hidden.iter().filter_map(|(name, _)| Some((name.as_str(), self.defaults.get(name)?)))
    }

    /// Hides each argument that `schema`, an earlier `inputSchema`, does not have.
    pub fn restrict_to(&mut self, schema: &Value, infos: &[ArgumentInfo]) {
        for ArgumentInfo { name, wire_name, .. } in infos {
            let published = self.published(name).to_owned();
            if schema["properties"].get(&published).is_none()
                && self.names.insert(published.clone(), false) == Some(true)
            {
                self.hidden.push((published, wire_name.clone()));
            }
        }
    }

    /// What a lock must hold of them. A default may be a secret, so it is only a digest.
    pub fn describe(&self) -> BTreeMap<String, String> {
        let renamed = self.renames.iter().map(|(name, new)| (name.clone(), format!("renamed to {new}")));
        let hidden = self.hidden.iter().map(|(name, _)| match self.defaults.get(name) {
            Some(default) => (name.clone(), format!("hidden, with constant {}", Digest::of(default).short())),
            None => (name.clone(), "hidden".into()),
        });
        renamed.chain(hidden).collect()
    }

    /// A name that differs only in letter case from exactly one argument becomes that argument.
    pub fn correct_case(&self, given: &mut Map<String, Value>) {
        let corrections = given.keys().filter(|key| !self.names.contains_key(*key)).filter_map(|key| {
            let mut alike = self.names.iter().filter(|(name, _)| name.eq_ignore_ascii_case(key));
            let (name, _) = alike.next().filter(|(_, is_shown)| **is_shown && alike.next().is_none())?;
            Some((key.clone(), name))
        });
        for (key, name) in Vec::from_iter(corrections) {
            if !given.contains_key(name) {
                let value = given.shift_remove(&key).unwrap_or_default();
                given.insert(name.clone(), value);
            }
        }
    }

    /// `given` under the original names, and with the defaults.
    pub fn resolve(
        &self,
        mut given: Map<String, Value>,
        is_unset: impl Fn(&str, &Value) -> bool,
    ) -> Result<Map<String, Value>, ArgumentsError> {
        if !self.hidden.is_empty() || !self.renames.is_empty() {
            self.refuse_closed_names(&given)?;
            let original = |key: String| {
                self.renames.iter().find(|(_, new)| **new == key).map_or(key, |(old, _)| old.clone())
            };
            given = given.into_iter().map(|(key, value)| (original(key), value)).collect();
        }
        for (name, default) in &self.defaults {
            // A gRPC field has two spellings, and either one sets it.
            let is_alias =
                |key: &String| key != name && !self.names.contains_key(key) && fold(key) == fold(name);
            let is_aliased = || !self.renames.contains_key(name) && given.keys().any(is_alias);
            if given.get(name).is_none_or(|value| is_unset(name, value)) && !is_aliased() {
                given.insert(name.clone(), default.clone());
            }
        }
        Ok(given)
    }

    /// Where unknown arguments are passed on, an API may read any spelling of a name as that name.
    fn refuse_closed_names(&self, given: &Map<String, Value>) -> Result<(), ArgumentsError> {
        let mut invalid = ArgumentsError::default();
        let hidden = Vec::from_iter(self.hidden.iter().flat_map(|(name, wire)| [fold(name), fold(wire)]));
        for key in given.keys().filter(|key| self.names.get(*key) != Some(&true)) {
            if hidden.iter().any(|name| reaches(key, name)) {
                invalid.about_unknown(key, "is not an argument");
            } else if let Some((_, new)) = self.renames.iter().find(|(old, _)| fold(old) == fold(key)) {
                invalid.about_unknown(key, format!("is not an argument; did you mean `{new}`?"));
            }
        }
        invalid.into_result()
    }
}
