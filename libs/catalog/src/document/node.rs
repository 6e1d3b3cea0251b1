//! A cursor into a document that can follow `$ref` and say where it is.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Open;
use super::file::{File, address};
use crate::CatalogError;

const MAX_REFERENCE_CHAIN: usize = 64;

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
        self.value.get(key).filter(|value| !value.is_null()).map(|value| Self { value, ..self })
    }

    pub fn text(self, key: &str) -> Option<&'d str> {
        self.value.get(key)?.as_str()
    }

    /// A field that should be text, but that YAML reads as a number or boolean unless it is quoted.
    pub fn scalar(self, key: &str) -> Option<String> {
        match self.value.get(key)? {
            Value::String(text) => Some(text.clone()),
            value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
            _ => None,
        }
    }

    pub fn flag(self, key: &str) -> Option<bool> {
        let value = self.value.get(key)?;
        value.as_bool().or_else(|| value.as_str()?.parse().ok())
    }

    pub fn is(self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    /// The items of the list under `key`; none if it is absent.
    pub fn list(self, key: &str) -> Result<Vec<Self>, CatalogError> {
        let Some(list) = self.get(key) else { return Ok(Vec::new()) };
        let items = list.value.as_array().ok_or_else(|| list.error("expected a list"))?;
        Ok(items.iter().map(|value| Self { value, ..self }).collect())
    }

    /// The fields of the mapping under `key`; none if it is absent.
    pub fn map(self, key: &str) -> Result<Vec<(&'d str, Self)>, CatalogError> {
        self.get(key).map_or(Ok(Vec::new()), Self::fields)
    }

    pub fn fields(self) -> Result<Vec<(&'d str, Self)>, CatalogError> {
        let fields = self.value.as_object().ok_or_else(|| self.error("expected a mapping"))?;
        Ok(fields.iter().map(|(key, value)| (key.as_str(), Self { value, ..self })).collect())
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
        Ok(self.chain()?.pop().unwrap_or(self))
    }

    /// What this node's `$ref` points at, if it has one.
    pub fn target(self) -> Result<Option<Self>, CatalogError> {
        let Some(reference) = self.text("$ref") else { return Ok(None) };
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let start = self.resource(address)?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let value = if fragment.is_empty() || fragment.starts_with('/') {
            let embedded = || self.file.embedded(self.value, &fragment).filter(|_| address.is_empty());
            start.value.pointer(&fragment).or_else(embedded)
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

    pub fn error(self, cause: impl ToString) -> CatalogError {
        let location = &self.file.location;
        match self.file.pointer_of(self.value).as_str() {
            "" => CatalogError::document(location, cause),
            pointer => CatalogError::document(format!("{location}#{pointer}"), cause),
        }
    }
}
