//! The keywords that hold other schemas.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{Converter, Direction};
use crate::CatalogError;
use crate::document::Node;
use crate::schema::idioms::{is_patch_value, item_schemas, only_requires};
use crate::schema::relaxation::Change;
use crate::schema::targets::Hidden;
use crate::schema::{Keywords, READ_ONLY_FIELDS, keywords, nullable};

impl<'d> Converter<'d> {
    pub(super) fn add_fields(
        &mut self,
        node: Node<'d>,
        hidden: &Hidden<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let declared = node.map("properties")?;
        if node.get("properties").is_some() {
            let (mut fields, mut read_only) = (Keywords::new(), Vec::new());
            for (name, field) in &declared {
                let is_writable =
                    || self.relaxations.at(*field).any(|(_, change)| *change == Change::Writable);
                if hidden.names.contains(name) && self.direction == Direction::Request && !is_writable() {
                    read_only.push(*name);
                } else if is_patch_value(name, *field, &declared) {
                    fields.insert((*name).into(), keywords::annotations(*field).into());
                } else {
                    fields.insert((*name).into(), self.value(*field)?);
                }
            }
            schema.insert("properties".into(), fields.into());
            schema.extend((!read_only.is_empty()).then(|| (READ_ONLY_FIELDS.into(), read_only.into())));
        }
        let mut has_unusable_pattern = false;
        for keyword in
            ["patternProperties", "dependentSchemas"].into_iter().filter(|it| node.get(it).is_some())
        {
            let mut fields = Keywords::new();
            for (name, field) in node.map(keyword)? {
                if keyword == "patternProperties" && !self.is_usable(name) {
                    has_unusable_pattern = true;
                } else {
                    fields.insert(name.into(), self.value(field)?);
                }
            }
            schema.insert(keyword.into(), fields.into());
        }
        if let Some(others) = node.get("additionalProperties").filter(|_| !has_unusable_pattern) {
            schema.insert("additionalProperties".into(), self.value(others)?);
        }
        let required = keywords::required(node, &declared).into_iter().map(|(name, _)| name);
        let required: IndexSet<_> = required.filter(|name| !hidden.names.contains(name)).collect();
        if !required.is_empty() && !hidden.is_unknown {
            schema.insert("required".into(), required.into_iter().collect());
        }
        Ok(())
    }

    pub(super) fn add_subschemas(
        &mut self,
        node: Node<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let (tuple, rest) = item_schemas(node)?;
        let tuple = tuple.into_iter().map(|item| self.value(item)).collect::<Result<Vec<_>, _>>()?;
        if !tuple.is_empty() {
            schema.insert("prefixItems".into(), tuple.into());
        }
        let others = [
            "contains",
            "propertyNames",
            "not",
            "if",
            "then",
            "else",
            "unevaluatedProperties",
            "unevaluatedItems",
        ];
        for (keyword, subschema) in
            others.map(|key| (key, node.get(key))).into_iter().chain([("items", rest)])
        {
            if let Some(subschema) = subschema {
                schema.insert(keyword.into(), self.value(subschema)?);
            }
        }
        if let Some(mut options) = keywords::item_options(node) {
            if let Some(description) = schema.get("items").and_then(|items| items.get("description")) {
                options["description"] = description.clone();
            }
            schema.insert("items".into(), options);
        }
        Ok(())
    }

    pub(super) fn add_combinations(
        &mut self,
        node: Node<'d>,
        hidden: &Hidden<'d>,
        schema: &mut Keywords,
    ) -> Result<(), CatalogError> {
        let mut members = |keyword| -> Result<Vec<Value>, CatalogError> {
            let convert = |member| match keyword {
                "anyOf" | "oneOf" if nullable::is_bare_mark(member) => Ok(json!({ "type": "null" })),
                _ => self.part(member, hidden),
            };
            node.list(keyword)?.into_iter().map(convert).collect()
        };
        let (mut all, mut any, mut one) = (members("allOf")?, members("anyOf")?, members("oneOf")?);
        // The alternatives of real `oneOf`s overlap, told apart by a `discriminator` or not at all, so
        // "exactly one" would refuse valid calls. It is kept where it only says which fields go together.
        if !one.iter().all(only_requires) {
            let alternatives = std::mem::take(&mut one);
            if any.is_empty() { any = alternatives } else { all.push(json!({ "anyOf": alternatives })) }
        }
        for (keyword, members) in [("allOf", all), ("anyOf", any), ("oneOf", one)] {
            if !members.is_empty() {
                schema.insert(keyword.into(), members.into());
            }
        }
        Ok(())
    }
}
