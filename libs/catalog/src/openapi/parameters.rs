//! Reads an operation's parameters.

use std::sync::Arc;

use http::HeaderName;
use indexmap::IndexMap;
use serde_json::json;

use super::{Entry, Reader, Version, media};
use crate::arguments::{Input, Requirement, Target};
use crate::document::Node;
use crate::request::{Encoding, Parameter, PathTemplate, Style};
use crate::{CatalogError, OpenApiOptions, ParameterPlace};

/// A parameter object, with its `$ref` followed.
pub(super) struct Declared<'d> {
    pub name: String,
    /// The value of `in`, in lower case.
    pub place: String,
    pub description: Option<&'d str>,
    pub node: Node<'d>,
}

pub(super) fn place(name: &str) -> Option<ParameterPlace> {
    match name.to_lowercase().as_str() {
        "path" => Some(ParameterPlace::Path),
        "query" => Some(ParameterPlace::Query),
        "header" => Some(ParameterPlace::Header),
        "cookie" => Some(ParameterPlace::Cookie),
        _ => None,
    }
}

impl<'d> Reader<'d> {
    /// The path's parameters and the operation's; where both declare one, the operation wins.
    pub(super) fn declared_parameters(
        &self,
        entry: &Entry<'d>,
        operation: Node<'d>,
    ) -> Result<Vec<Declared<'d>>, CatalogError> {
        let mut merged = IndexMap::new();
        for owner in entry.item_with("parameters").into_iter().chain([operation]) {
            for reference in owner.list("parameters")? {
                let node = reference.resolved()?;
                let name = node.scalar("name").ok_or_else(|| node.error("a parameter needs a `name`"))?;
                let place =
                    node.text("in").ok_or_else(|| node.error("a parameter needs `in`"))?.to_lowercase();
                let key = match place.as_str() {
                    "header" => name.to_lowercase(),
                    "body" | "querystring" => String::new(),
                    _ => name.clone(),
                };
                let description = reference.text("description").or(node.text("description"));
                merged.insert((place.clone(), key), Declared { name, place, description, node });
            }
        }
        Ok(merged.into_values().collect())
    }

    /// The operation's parameters that the source's settings fill. `Authorization` is never an argument anyway.
    pub(super) fn filled(&self, entry: &Entry<'d>, options: &OpenApiOptions) -> Vec<String> {
        let declared = entry.node.resolved().and_then(|node| self.declared_parameters(entry, node));
        let is_filled = |one: &Declared<'_>| {
            let mut reserved =
                options.reserved.iter().filter(|(_, name)| !name.eq_ignore_ascii_case("authorization"));
            reserved.any(|(at, name)| Some(*at) == place(&one.place) && name.eq_ignore_ascii_case(&one.name))
        };
        declared.into_iter().flatten().filter(is_filled).map(|one| one.name).collect()
    }

    /// An input for every placeholder, and for every other parameter that a caller may set.
    pub(super) fn parameters(
        &mut self,
        declared: &[Declared<'d>],
        path: &PathTemplate,
    ) -> Result<Vec<Input>, CatalogError> {
        let mut inputs = Vec::new();
        for name in path.placeholders() {
            inputs.push(match declared.iter().find(|one| one.place == "path" && one.name == name) {
                Some(declared) => self.parameter(declared, ParameterPlace::Path)?,
                None => {
                    let parameter = Parameter::new(ParameterPlace::Path, name, Encoding::SIMPLE);
                    Input::new(Target::Parameter(parameter), Requirement::Always, json!({ "type": "string" }))
                }
            });
        }
        for one in declared {
            match (place(&one.place), one.place.as_str()) {
                (Some(ParameterPlace::Path), _) => {}
                (Some(place), _) if self.reserved.contains(place, &one.name) => {}
                (Some(ParameterPlace::Query), _) if path.fixes(&one.name) => {}
                (Some(place), _) => inputs.push(self.parameter(one, place)?),
                (None, "querystring") => inputs.push(self.query_string(one)?),
                (None, "body" | "formdata") if self.version == Version::Swagger2 => {}
                (None, other) => {
                    return Err(one.node.error(format!("a parameter cannot be `in: {other}` here")));
                }
            }
        }
        Ok(inputs)
    }

    fn parameter(&mut self, declared: &Declared<'d>, place: ParameterPlace) -> Result<Input, CatalogError> {
        let Declared { name, node, .. } = declared;
        let is_token = HeaderName::try_from(name).is_ok();
        if name.is_empty() || (place >= ParameterPlace::Header && !is_token) {
            return Err(node.error(format!("`{}` is not a valid {place} name", name.escape_debug())));
        }
        let (schema, encoding) = match node.map("content")?.first() {
            Some((media_type, content)) => {
                let style = if media::is_json(media_type) { Style::Json } else { Style::Text };
                (content.resolved()?.get("schema"), Encoding { style, ..Encoding::SIMPLE })
            }
            // Swagger puts a schema's keywords on the parameter itself.
            None => (node.get("schema").or(Some(*node)), self.encoding(*node, place)?),
        };
        let mut parameter = Parameter::new(place, name, encoding);
        parameter.sends_empty = node.is("allowEmptyValue");
        let requirement = if place == ParameterPlace::Path {
            Requirement::Always
        } else {
            Requirement::always_if(node.is("required"))
        };
        Ok(Input::new(Target::Parameter(parameter), requirement, self.converter.convert(schema)?)
            .described(declared.description))
    }

    /// OpenAPI 3.2's parameter that stands for the whole query.
    fn query_string(&mut self, declared: &Declared<'d>) -> Result<Input, CatalogError> {
        let Some((media_type, content)) = declared.node.map("content")?.first().copied() else {
            return Err(declared.node.error("a `querystring` parameter needs `content`"));
        };
        let content = content.resolved()?;
        let schema = self.converter.convert(content.get("schema"))?;
        let style = match media::kind(media_type) {
            media::Kind::Form => Style::WholeForm(Arc::new(self.fields(content, &schema)?)),
            _ => Style::WholeQuery { json: media::is_json(media_type) },
        };
        let parameter =
            Parameter::new(ParameterPlace::Query, &declared.name, Encoding { style, ..Encoding::SIMPLE });
        let requirement = Requirement::always_if(declared.node.is("required"));
        Ok(Input::new(Target::Parameter(parameter), requirement, schema).described(declared.description))
    }

    /// Reads `style` and `explode`, or Swagger's `collectionFormat`.
    pub(super) fn encoding(&self, node: Node<'d>, place: ParameterPlace) -> Result<Encoding, CatalogError> {
        use ParameterPlace::{Cookie, Header, Path, Query};
        let default = if matches!(place, Path | Header) { "simple" } else { "form" };
        let name = match self.version {
            Version::Swagger2 => node.text("collectionFormat").unwrap_or("csv"),
            _ => node.text("style").unwrap_or(default),
        };
        let style = match (name, place) {
            ("csv" | "multi", _) | ("simple", Path | Header) | ("form", Query | Cookie) => {
                Style::Delimited(",")
            }
            ("ssv" | "spaceDelimited", _) => Style::Delimited(" "),
            ("pipes" | "pipeDelimited", _) => Style::Delimited("|"),
            ("tsv", _) => Style::Delimited("\t"),
            ("label", Path) => Style::Label,
            ("matrix", Path) => Style::Matrix,
            ("deepObject", Query) => Style::Deep,
            ("cookie", Cookie) => Style::Cookie,
            _ => return Err(node.error(format!("`{name}` is not a style for a {place} parameter"))),
        };
        let items = node.get("items").filter(|_| self.version == Version::Swagger2);
        let inner_separator = items.map(|items| match items.text("collectionFormat") {
            Some("ssv") => " ",
            Some("pipes") => "|",
            Some("tsv") => "\t",
            _ => ",",
        });
        Ok(Encoding {
            style,
            inner_separator,
            explode: node.flag("explode").unwrap_or(matches!(name, "form" | "cookie" | "multi")),
            allow_reserved: place == Query && node.is("allowReserved"),
        })
    }
}
