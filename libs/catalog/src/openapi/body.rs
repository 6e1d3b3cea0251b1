//! Reads an operation's request body.

use http::HeaderValue;
use serde_json::{Map, Value, json};

use super::example_inputs::{lists, undeclared_fields};
use super::media::{self, Kind};
use super::parameters::{Declared, place};
use super::{Reader, Version, examples};
use crate::arguments::{Flattened, Input, Inputs, Requirement, Target};
use crate::document::Node;
use crate::request::{BodyFormat, Field, Fields};
use crate::schema::{Object, Types, shape_of};
use crate::{CatalogError, ParameterPlace};

const FILE_NOTE: &str = "To give a file a type and a name, write data:text/csv;name=a.csv,TEXT or data:image/png;name=a.png;base64,…";

/// A body in the one media type that will be sent.
struct Body<'d> {
    media_type: &'d str,
    schema: Value,
    fields: Fields,
    required: bool,
    description: Option<&'d str>,
    /// What holds its schema and its examples.
    holder: Option<Node<'d>>,
}

impl<'d> Reader<'d> {
    /// Adds the body's inputs, and says how to write it.
    pub(super) fn body(
        &mut self,
        operation: Node<'d>,
        declared: &[Declared<'d>],
        inputs: &mut Inputs,
    ) -> Result<Option<(HeaderValue, BodyFormat)>, CatalogError> {
        let body = match operation.get("requestBody") {
            // Converters between the versions leave either form in a document of the other.
            Some(body)
                if self.version != Version::Swagger2
                    || !declared.iter().any(|it| place(&it.place).is_none()) =>
            {
                self.request_body(body)?
            }
            _ => self.swagger_body(operation, declared)?,
        };
        let Some(Body { media_type, schema, fields, required, description, holder }) = body else {
            return Ok(None);
        };
        let examples =
            holder.filter(|_| self.reads_examples).map(|holder| examples::of_body(operation, holder));
        let examples = examples.unwrap_or_default();
        let schemas = self.converter.schemas();
        let is_bytes = schemas.types(&schema).is_only(Types::STRING) && schemas.is_file(&schema);
        let is_text = schemas.types(&schema).is_only(Types::STRING) && !is_bytes;
        let (format, fallback_type) = match media::kind(media_type) {
            Kind::Form if !is_text => (BodyFormat::Form(fields), ""),
            Kind::Multipart => (BodyFormat::Multipart(fields), "multipart/form-data"),
            Kind::Form | Kind::Text => (BodyFormat::Text, "text/plain"),
            Kind::Binary if is_text && !media_type.contains("octet-stream") => {
                (BodyFormat::Text, "text/plain")
            }
            Kind::Binary => (BodyFormat::Binary, "application/octet-stream"),
            Kind::Anything if is_bytes => (BodyFormat::Binary, "application/octet-stream"),
            _ => (BodyFormat::Json, "application/json"),
        };
        let media_type = media::concrete(media_type).unwrap_or(fallback_type);
        let content_type =
            HeaderValue::try_from(media_type).map_err(|_| operation.error("invalid media type"))?;

        let is_structured = !matches!(format, BodyFormat::Text | BodyFormat::Binary);
        if let Some(object) = schemas.object(&schema).filter(|_| is_structured) {
            let (undeclared, lists) =
                (undeclared_fields(&object, holder, &examples), lists(&format, holder, &examples));
            flatten(object, required, &format, inputs);
            self.add_from_examples(undeclared, &lists, inputs);
            return Ok(Some((content_type, format)));
        }
        let description = description.or(schemas.description(&schema));
        let whole = match format {
            BodyFormat::Binary => json!({ "type": "string", "format": "binary" }),
            BodyFormat::Text if !is_text => json!({ "type": "string" }),
            BodyFormat::Form(_) | BodyFormat::Multipart(_) => json!({ "type": "object", "allOf": [schema] }),
            _ => schema.clone(),
        };
        let mut input =
            Input::new(Target::Body, Requirement::always_if(required), whole).described(description);
        let fitting = examples.iter().map(|(example, _)| &**example);
        let fitting =
            fitting.filter(|it| (it.is_object() || it.is_array()) && schemas.types(&input.schema).admits(it));
        let fitting = Vec::from_iter(fitting);
        if is_structured && !fitting.is_empty() && schemas.is_unstructured(&schema) {
            input.published = Some(shape_of(&fitting));
            input.notes.push("Its fields are taken from the API's examples; it may take others.".into());
            self.hints.extend(input.published.clone());
        }
        if media_type != "application/json" {
            input.notes.push(format!("Sent as {media_type}."));
        }
        inputs.list.push(input);
        Ok(Some((content_type, format)))
    }

    fn request_body(&mut self, reference: Node<'d>) -> Result<Option<Body<'d>>, CatalogError> {
        let node = reference.resolved()?;
        let mut offered = node.map("content")?;
        if offered.is_empty() && node.get("schema").is_some() {
            offered.push(("application/json", node));
        }
        offered.sort_by_key(|(media_type, _)| media::kind(media_type));
        let mut offered = offered.into_iter().peekable();
        while let Some((media_type, content)) = offered.next() {
            let content = content.resolved()?;
            let schema = self.body_schema(content)?;
            let kind = media::kind(media_type);
            let is_form = matches!(kind, Kind::Form | Kind::Multipart);
            let fields = if is_form { self.fields(content, &schema)? } else { Fields::new() };
            let next = offered.peek().map(|(media_type, _)| media::kind(media_type));
            if kind == Kind::Form
                && next == Some(Kind::Multipart)
                && fields.values().any(|field| field.is_file)
            {
                continue;
            }
            let description = reference.text("description").or(node.text("description"));
            return Ok(Some(Body {
                media_type,
                schema,
                fields,
                required: node.is("required"),
                description,
                holder: Some(content),
            }));
        }
        if node.get("content").is_none() && !node.is_empty() {
            node.warn("a request body needs `content`");
        }
        Ok(None)
    }

    /// A schema with a `discriminator` stands for those that extend it too, so it takes their fields.
    fn body_schema(&mut self, holder: Node<'d>) -> Result<Value, CatalogError> {
        let Some(node) = holder.get("schema") else { return Ok(json!({})) };
        let mut schema = self.converter.convert(Some(node))?;
        let chain = node.chain()?;
        let has = |keyword: &str| chain.iter().any(|link| link.get(keyword).is_some());
        if has("discriminator") && !["oneOf", "anyOf", "additionalProperties"].into_iter().any(has) {
            schema["additionalProperties"] = true.into();
        }
        Ok(schema)
    }

    /// How the fields of a form or multipart body are written, where that is not the default.
    pub(super) fn fields(&self, content: Node<'d>, schema: &Value) -> Result<Fields, CatalogError> {
        let mut fields = Fields::new();
        for name in self.converter.schemas().file_fields(schema) {
            fields.entry(name).or_default().is_file = true;
        }
        for (name, encoding) in content.map("encoding")? {
            let field = fields.entry(name.into()).or_default();
            field.content_type = encoding.text("contentType").and_then(media::concrete).map(String::from);
            field.is_json = field.content_type.as_deref().is_some_and(media::is_json);
            if ["style", "explode", "allowReserved"].iter().any(|key| encoding.get(key).is_some()) {
                field.encoding = Some(self.encoding(encoding, ParameterPlace::Query));
            }
        }
        Ok(fields)
    }

    fn swagger_body(
        &mut self,
        operation: Node<'d>,
        declared: &[Declared<'d>],
    ) -> Result<Option<Body<'d>>, CatalogError> {
        let mut consumes = self.swagger_media_types(operation, "consumes");
        consumes.sort_by_key(|media_type| media::kind(media_type));
        let form: Vec<_> = declared.iter().filter(|one| one.place == "formdata").collect();
        let Some(Declared { node, description, .. }) = declared.iter().find(|one| one.place == "body") else {
            return self.swagger_form(&form, &consumes);
        };
        for one in form {
            one.node.warn("an operation with a `body` parameter cannot have `formData` too");
        }
        let schema = self.body_schema(*node)?;
        if self.converter.schemas().is_file(&schema) {
            consumes.retain(|media_type| !media::is_json(media_type));
        }
        let media_type = consumes.first().copied().unwrap_or("*/*");
        let fields = self.fields(*node, &schema)?;
        Ok(Some(Body {
            media_type,
            schema,
            fields,
            required: node.is("required"),
            description: *description,
            holder: Some(*node),
        }))
    }

    fn swagger_form(
        &mut self,
        form: &[&Declared<'d>],
        consumes: &[&str],
    ) -> Result<Option<Body<'d>>, CatalogError> {
        if form.is_empty() {
            return Ok(None);
        }
        let (mut properties, mut fields) = (Map::new(), Fields::new());
        for Declared { name, node, .. } in form {
            let schema = self.converter.convert(node.get("schema").or(Some(*node)))?;
            let is_file = self.converter.schemas().is_file(&schema);
            let encoding = Some(self.encoding(*node, ParameterPlace::Query));
            fields.insert(name.clone(), Field { is_file, encoding, ..Field::default() });
            properties.insert(name.clone(), schema);
        }
        let accepts = |kind| consumes.iter().any(|media_type| media::kind(media_type) == kind);
        let is_multipart =
            fields.values().any(|field| field.is_file) || (accepts(Kind::Multipart) && !accepts(Kind::Form));
        let required: Vec<_> =
            form.iter().filter(|one| one.node.is("required")).map(|one| &one.name).collect();
        Ok(Some(Body {
            media_type: if is_multipart {
                "multipart/form-data"
            } else {
                "application/x-www-form-urlencoded"
            },
            schema: json!({ "type": "object", "properties": properties, "required": required }),
            fields,
            required: !required.is_empty(),
            description: None,
            holder: None,
        }))
    }
}

/// Makes each field of the body an input of its own.
fn flatten(object: Object, required: bool, format: &BodyFormat, inputs: &mut Inputs) {
    for (name, schema, is_required) in object.fields {
        let requirement = if is_required && !required {
            Requirement::WithBody
        } else {
            Requirement::always_if(is_required)
        };
        let is_file =
            matches!(format, BodyFormat::Multipart(fields) if fields.get(&name).is_some_and(|f| f.is_file));
        let mut input = Input::new(Target::Field(name), requirement, schema);
        input.notes.extend(is_file.then(|| FILE_NOTE.into()));
        inputs.list.push(input);
    }
    let Object { is_open, read_only, constraints, .. } = object;
    inputs.flattened = Some(Flattened { required, is_open, read_only, constraints });
}
