//! Reads an operation's parameters.

use std::sync::Arc;

use http::HeaderName;
use indexmap::IndexMap;
use serde_json::json;

use super::{Entry, Reader, Version, media};
use crate::arguments::{Input, Requirement, Target};
use crate::document::Node;
use crate::request::{
    ANY_SEGMENTS, Encoding, Escape, Parameter, PathTemplate, Placeholder, Style, shape_of_pattern,
};
use crate::schema::conjunction;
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

/// A parameter with no `in` is plainly in the path if the path names it.
fn name_and_place(node: Node<'_>, entry: &Entry<'_>) -> Option<(String, String)> {
    let place = node.text("in").map(|place| place.trim().to_lowercase());
    let name = node.scalar("name").or_else(|| place.clone().filter(|place| place == "body"))?;
    let place = place.or_else(|| entry.path.contains(&format!("{{{name}}}")).then(|| "path".into()))?;
    Some((name, place))
}

/// The path parameter called `name`, or else one that differs only in letter case.
pub(super) fn in_path<'a, 'd>(declared: &'a [Declared<'d>], name: &str) -> Option<&'a Declared<'d>> {
    let all = || declared.iter().filter(|one| one.place == "path");
    all().find(|one| one.name == name).or_else(|| all().find(|one| one.name.eq_ignore_ascii_case(name)))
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
            // An entry may refer to a whole list of them.
            let lists = owner.list("parameters")?.into_iter().map(|it| Ok((it, it.resolved()?)));
            for (reference, target) in lists.collect::<Result<Vec<_>, CatalogError>>()? {
                for node in target.items() {
                    let node = node.resolved()?;
                    let Some((name, place)) = name_and_place(node, entry) else {
                        node.warn("a parameter needs a `name` and `in`");
                        continue;
                    };
                    let key = match place.as_str() {
                        "header" => name.to_lowercase(),
                        "body" | "querystring" => String::new(),
                        _ => name.clone(),
                    };
                    let description = reference.text("description").or(node.text("description"));
                    merged.insert((place.clone(), key), Declared { name, place, description, node });
                }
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
        path: &mut PathTemplate,
    ) -> Result<Vec<Input>, CatalogError> {
        let mut inputs = Vec::new();
        for placeholder in path.placeholders() {
            let declared = in_path(declared, &placeholder.name).or(in_path(declared, &placeholder.written));
            if placeholder.shape.as_deref().is_none_or(|shape| shape == ANY_SEGMENTS) {
                placeholder.shape =
                    declared.and_then(|it| self.shape(it, placeholder)).or(placeholder.shape.take());
            }
            let mut input = self.placeholder(declared, &placeholder.name, ParameterPlace::Path)?;
            if let Target::Parameter(parameter) = &mut input.target {
                parameter.shape.clone_from(&placeholder.shape);
                parameter.starts_segment = placeholder.starts_segment;
            }
            inputs.push(input);
        }
        for (name, placeholder) in &path.query_placeholders {
            let is_declared = declared.iter().any(|one| one.place == "query" && one.name == *name);
            if !is_declared && !self.reserved.contains(ParameterPlace::Query, name) {
                inputs.push(self.placeholder(in_path(declared, placeholder), name, ParameterPlace::Query)?);
            }
        }
        for one @ Declared { name, node, .. } in declared {
            let is_token = HeaderName::try_from(name).is_ok();
            match (place(&one.place), one.place.as_str()) {
                (Some(ParameterPlace::Path), _) | (None, "body" | "formdata") => {}
                (Some(place), _) if self.reserved.contains(place, name) => {}
                (Some(ParameterPlace::Query), _) if path.fixes(name) => {}
                (Some(place), _) if name.is_empty() || (place >= ParameterPlace::Header && !is_token) => {
                    node.warn(format!("`{}` is not a valid {place} name", name.escape_debug()));
                }
                (Some(place), _) => inputs.push(self.parameter(one, name, place, node.is("required"))?),
                (None, "querystring") => inputs.extend(self.query_string(one)?),
                (None, other) => node.warn(format!("a parameter cannot be `in: {other}`")),
            }
        }
        Ok(inputs)
    }

    /// The glob of a path parameter's values, if its declaration lets them hold slashes.
    fn shape(&mut self, Declared { node, .. }: &Declared<'d>, placeholder: &Placeholder) -> Option<String> {
        let parts = conjunction(node.get("schema").unwrap_or(*node)).ok()?;
        let spelled_out = parts.iter().find_map(|part| shape_of_pattern(part.text("pattern")?));
        let is_unencoded = self.reads_hints && node.is("x-ms-skip-url-encoding");
        self.hints.extend(is_unencoded.then(|| json!({ "unencoded": placeholder.name })));
        spelled_out.or_else(|| (is_unencoded || node.is("allowReserved")).then(|| ANY_SEGMENTS.into()))
    }

    fn placeholder(
        &mut self,
        declared: Option<&Declared<'d>>,
        name: &str,
        place: ParameterPlace,
    ) -> Result<Input, CatalogError> {
        let Some(declared) = declared else {
            let parameter = Parameter::new(place, name, Encoding::SIMPLE);
            return Ok(Input::new(
                Target::Parameter(parameter),
                Requirement::Always,
                json!({ "type": "string" }),
            ));
        };
        self.parameter(declared, name, place, true)
    }

    fn parameter(
        &mut self,
        Declared { node, description, .. }: &Declared<'d>,
        name: &str,
        place: ParameterPlace,
        is_required: bool,
    ) -> Result<Input, CatalogError> {
        let (schema, encoding) = match node.map("content")?.first() {
            Some((media_type, content)) => {
                let style = if media::is_json(media_type) { Style::Json } else { Style::Text };
                (content.resolved()?.get("schema"), Encoding { style, ..Encoding::SIMPLE })
            }
            // Swagger puts a schema's keywords on the parameter itself.
            None => (node.get("schema").or(Some(*node)), self.encoding(*node, place)),
        };
        let mut parameter = Parameter::new(place, name, encoding);
        parameter.sends_empty = node.is("allowEmptyValue");
        let mut schema = self.converter.convert(schema)?;
        if let Some(default) = node.get("default").filter(|_| schema.get("default").is_none()) {
            schema["default"] = default.value.clone();
        }
        let default = is_required.then(|| self.converter.schemas().default_of(&schema)).flatten().cloned();
        let input = Input::new(Target::Parameter(parameter), Requirement::always_if(is_required), schema);
        Ok(Input { default, ..input }.described(*description))
    }

    /// OpenAPI 3.2's parameter that stands for the whole query.
    fn query_string(&mut self, declared: &Declared<'d>) -> Result<Option<Input>, CatalogError> {
        let Some((media_type, content)) = declared.node.map("content")?.first().copied() else {
            declared.node.warn("a `querystring` parameter needs `content`");
            return Ok(None);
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
        Ok(Some(
            Input::new(Target::Parameter(parameter), requirement, schema).described(declared.description),
        ))
    }

    /// Reads `style` and `explode`, or Swagger's `collectionFormat`.
    pub(super) fn encoding(&self, node: Node<'d>, place: ParameterPlace) -> Encoding {
        use ParameterPlace::{Cookie, Header, Path, Query};
        let default = if matches!(place, Path | Header) { "simple" } else { "form" };
        let mut name = match self.version {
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
            _ => {
                node.warn(format!("`{name}` is not a style for a {place} parameter"));
                name = if self.version == Version::Swagger2 { "csv" } else { default };
                Style::Delimited(",")
            }
        };
        let items = node.get("items").filter(|_| self.version == Version::Swagger2);
        let inner_separator = items.map(|items| match items.text("collectionFormat") {
            Some("ssv") => " ",
            Some("pipes") => "|",
            Some("tsv") => "\t",
            _ => ",",
        });
        Encoding {
            style,
            inner_separator,
            explode: node.flag("explode").unwrap_or(matches!(name, "form" | "cookie" | "multi")),
            escape: if place == Query && node.is("allowReserved") {
                Escape::AllButReserved
            } else {
                Escape::Everything
            },
        }
    }
}
