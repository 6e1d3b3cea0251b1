//! A cursor into a document that can follow `$ref` and say where it is.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::file::{File, address};
use super::{Location, Open};
use crate::CatalogError;

const MAX_REFERENCE_CHAIN: usize = 64;
const MAX_SCANNED_FIELDS: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Node<'d> {
    files: &'d dyn Open,
    file: &'d File,
    pub value: &'d Value,
}

impl<'d> Node<'d> {
    pub(super) fn root(files: &'d dyn Open, file: &'d File) -> Self {
        Self { files, file, value: &file.value }
    }

    /// The same for every route to one place in one file.
    pub fn identity(self) -> usize {
        address(self.value)
    }

    /// `value` must be part of this node.
    pub fn at(self, value: &'d Value) -> Self {
        Self { value, ..self }
    }

    /// A field. An empty YAML value (`parameters:`) counts as absent.
    pub fn get(self, key: &str) -> Option<Self> {
        field(self.value, key).filter(|value| !value.is_null()).map(|value| Self { value, ..self })
    }

    /// A field, with any `$ref` in its place followed. Generators write one where the specification allows none.
    pub fn keyword(self, key: &str) -> Option<Self> {
        self.get(key)?.resolved().inspect_err(|error| self.files.warn(error.clone())).ok()
    }

    pub fn reference(self) -> Option<&'d str> {
        field(self.value, "$ref")?.as_str()
    }

    pub fn text(self, key: &str) -> Option<&'d str> {
        self.keyword(key)?.value.as_str()
    }

    /// A field that should be text, but that YAML reads as a number or boolean unless it is quoted.
    pub fn scalar(self, key: &str) -> Option<String> {
        match self.value.get(key)? {
            Value::String(text) => Some(text.clone()),
            value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }

    /// A boolean, even one that is written as a string.
    pub fn as_flag(self) -> Option<bool> {
        self.value.as_bool().or_else(|| self.value.as_str()?.trim().to_ascii_lowercase().parse().ok())
    }

    pub fn flag(self, key: &str) -> Option<bool> {
        self.get(key)?.as_flag()
    }

    pub fn is(self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// PHP and Lua write an empty mapping and an empty list alike.
    pub fn is_empty(self) -> bool {
        self.value.as_array().is_some_and(Vec::is_empty) || self.value.as_object().is_some_and(Map::is_empty)
    }

    /// The items of a list. Any other value stands for a list of itself.
    pub fn items(self) -> Vec<Self> {
        match self.value {
            _ if self.is_empty() => Vec::new(),
            Value::Array(items) => items.iter().map(|item| self.at(item)).collect(),
            _ => vec![self],
        }
    }

    /// The [`items`](Self::items) under `key`; none if it is absent.
    pub fn list(self, key: &str) -> Result<Vec<Self>, CatalogError> {
        let Some(list) = self.get(key) else { return Ok(Vec::new()) };
        Ok(Some(list.resolved()?).filter(|target| target.value.is_array()).unwrap_or(list).items())
    }

    /// The fields of the mapping under `key`, and of any that it refers to; none if it is absent or no mapping.
    pub fn map(self, key: &str) -> Result<Vec<(&'d str, Self)>, CatalogError> {
        let mut fields = Vec::new();
        for part in self.get(key).map_or(Ok(Vec::new()), Self::chain)?.into_iter().rev() {
            match part.fields() {
                Ok(own) => {
                    fields.extend(own.into_iter().filter(|(key, it)| *key != "$ref" || !it.value.is_string()))
                }
                Err(error) => self.files.warn(error),
            }
        }
        Ok(fields)
    }

    pub fn fields(self) -> Result<Vec<(&'d str, Self)>, CatalogError> {
        match self.value {
            Value::Object(fields) => {
                Ok(fields.iter().map(|(key, field)| (key.as_str(), self.at(field))).collect())
            }
            _ if self.is_empty() => Ok(Vec::new()),
            _ => Err(self.error("expected a mapping")),
        }
    }

    /// Like [`resolved`](Self::resolved), for what is not worth a request over the network, nor an error.
    pub fn resolved_offline(mut self) -> Option<Self> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            let Some(reference) = self.reference() else { return Some(self) };
            let is_local = matches!(self.file.location, Location::File(_)) && !reference.contains("://");
            (is_local || reference.starts_with('#')).then_some(())?;
            self = self.target().ok()??;
        }
        None
    }

    /// Whether an overlay wrote this value.
    pub fn is_from_overlay(self) -> bool {
        self.files.overlaid().written.contains(&self.identity())
    }

    /// Whether an overlay removed one of this value's fields or items.
    pub fn is_trimmed_by_overlay(self) -> bool {
        self.files.overlaid().trimmed.contains(&self.identity())
    }

    /// This node, then each that a chain of `$ref`s leads to.
    pub fn chain(self) -> Result<Vec<Self>, CatalogError> {
        let mut chain = vec![self];
        while let Some(target) = chain[chain.len() - 1].target()? {
            if chain.len() > MAX_REFERENCE_CHAIN {
                return Err(self.error("this `$ref` leads round in a circle, or through too many others"));
            }
            chain.push(target);
        }
        Ok(chain)
    }

    /// The end of [`Self::chain`].
    pub fn resolved(self) -> Result<Self, CatalogError> {
        if self.reference().is_none() {
            return Ok(self);
        }
        Ok(self.chain()?.pop().unwrap_or(self))
    }

    /// What this node's `$ref` points at, if it has one.
    pub fn target(self) -> Result<Option<Self>, CatalogError> {
        let Some(reference) = self.reference() else { return Ok(None) };
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let start = self.resource(address)?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let value = if fragment.is_empty() || fragment.starts_with('/') {
            let embedded = || self.file.embedded(self.value, &fragment).filter(|_| address.is_empty());
            follow(start.value, &fragment).or_else(embedded)
        } else {
            start.file.named(&format!("#{fragment}"))
        };
        let missing =
            || self.error(format!("`$ref` points at {}#{fragment}, which is missing", start.file.location));
        Ok(Some(Self { value: value.ok_or_else(missing)?, ..start }))
    }

    /// The file, or schema with an `$id`, that the part of a reference before `#` names.
    fn resource(self, address: &str) -> Result<Self, CatalogError> {
        if address.is_empty() {
            return Ok(Self::root(self.files, self.file));
        }
        if let Some(value) = self.file.named(address) {
            return Ok(Self { value, ..self });
        }
        let unusable = |cause: String| self.error(format!("cannot follow `$ref`: {cause}"));
        let location = self.file.location.join(address).map_err(|cause| unusable(cause.into()))?;
        let file = self.files.open(location).map_err(|error| unusable(error.to_string()))?;
        Ok(Self::root(self.files, file))
    }

    /// Where this is, with no local path and with a parameter's name for its index, so that a lock can hold it.
    pub fn stable_place(self) -> String {
        let mut pointer = self.file.pointer_of(self.value);
        if let Some((owner, rest)) = pointer.split_once("/parameters/") {
            let (index, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let name = self.file.value.pointer(&format!("{owner}/parameters/{index}/name"));
            if let Some(name) = name.and_then(Value::as_str) {
                pointer = format!("{owner}/parameters/{name}{below}");
            }
        }
        let location =
            if self.files.is_root(self.file) { String::new() } else { self.file.location.to_string() };
        format!("{}#{pointer}", location.rsplit(['/', '\\']).next().unwrap_or_default())
    }

    /// Reports that this part of the document is ignored, and why.
    pub fn warn(self, cause: impl ToString) {
        self.files.warn(self.error(cause));
    }

    pub fn error(self, cause: impl ToString) -> CatalogError {
        let location = &self.file.location;
        match self.file.pointer_of(self.value).as_str() {
            "" => CatalogError::document(location, cause),
            pointer => CatalogError::document(format!("{location}#{pointer}"), cause),
        }
    }
}

/// Reading a schema asks a small mapping for dozens of keys that it lacks, and a scan is faster than hashing each.
fn field<'d>(value: &'d Value, key: &str) -> Option<&'d Value> {
    let fields = value.as_object()?;
    if fields.len() > MAX_SCANNED_FIELDS {
        return fields.get(key);
    }
    fields.iter().find(|(name, _)| *name == key).map(|(_, field)| field)
}

/// [`Value::pointer`] copies each segment twice, which most pointers have no need of.
fn follow<'d>(value: &'d Value, pointer: &str) -> Option<&'d Value> {
    let plain = || pointer.split('/').skip(1).try_fold(value, field);
    (!pointer.contains('~')).then(plain).flatten().or_else(|| value.pointer(pointer))
}
