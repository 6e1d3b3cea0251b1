//! The admin API's OpenAPI document, made from the table of operations and the contracts' own comments.

use doorward_protocol::export::Row;
use http::Method;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::{
    fields::{self, Field, Shape},
    operations::{OPERATIONS, Operation},
};

const DESCRIPTION: &str =
    "Administers Doorward. A token acts with the rights that its owner has at that moment.";

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Request,
    Reply,
}

pub fn document(url: &str) -> Value {
    let mut paths = json!({});
    for operation in OPERATIONS {
        paths[operation.path][operation.method.as_str().to_lowercase()] = describe(operation);
    }
    let mut row =
        SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Row>();
    row.remove("$schema");
    let error = json!({
        "type": "object",
        "required": ["error", "message"],
        "properties": {
            "error": { "type": "string", "description": "The status in words, such as `not_found`." },
            "message": { "type": "string", "description": "What is wrong, for a person." },
        },
    });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Doorward admin API", "version": env!("CARGO_PKG_VERSION"), "description": DESCRIPTION },
        "servers": [{ "url": url }],
        "security": [{ "admin": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": {
                "admin": { "type": "http", "scheme": "bearer", "description": "A personal token with the scope `admin`." },
            },
            "schemas": { "AuditRow": row, "Error": error },
        },
    })
}

fn describe(operation: &Operation) -> Value {
    let rpc = operation.descriptor();
    let as_json = |schema: Value| json!({ "application/json": { "schema": schema } });
    let names = operation.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names
        .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
    let in_query = fields::parameters(operation).into_iter().map(|parameter| {
        json!({ "name": parameter.name, "in": "query", "schema": property(&parameter.field, Direction::Request) })
    });
    let reply = object(&rpc.output(), Direction::Reply, |name| !operation.omits.contains(&name));
    let (first, rest) = operation.id.split_at(1);
    let mut described = json!({
        "operationId": operation.id,
        "summary": format!("{}{}", first.to_uppercase(), rest.replace('_', " ")),
        "description": operation.description,
        "tags": [if operation.method == Method::GET { "read" } else { "write" }],
        "parameters": Value::from_iter(in_path.chain(in_query)),
        "responses": {
            "200": { "description": "Done.", "content": as_json(reply) },
            "default": { "description": "Not done.", "content": as_json(json!({ "$ref": "#/components/schemas/Error" })) },
        },
    });
    if operation.has_body() {
        let body = object(&rpc.input(), Direction::Request, |name| operation.takes(name));
        described["requestBody"] =
            json!({ "required": body["required"] != json!([]), "content": as_json(body) });
    }
    // Served as tools, these would lend one token's rights to every editor.
    if operation.method != Method::GET {
        described["x-mcp-role"] = "admin".into();
    }
    let secrets = secret_paths(&rpc.output());
    if !secrets.is_empty() {
        described["x-mcp-redact-response"] = secrets.into();
    }
    described
}

fn secret_paths(message: &MessageDescriptor) -> Vec<String> {
    let under = |field: Field| match &field.shape {
        Shape::Object(inner) => {
            secret_paths(inner).iter().map(|path| format!("{}.{path}", field.name)).collect()
        }
        _ => Vec::from_iter(field.is_secret.then_some(field.name)),
    };
    fields::of(message).into_iter().flat_map(under).collect()
}

fn object(message: &MessageDescriptor, direction: Direction, has: impl Fn(&str) -> bool) -> Value {
    let mut fields = fields::of(message);
    fields.retain(|field| has(&field.name));
    let properties =
        Map::from_iter(fields.iter().map(|field| (field.name.clone(), property(field, direction))));
    let required = fields.iter().filter(|field| field.is_required || direction == Direction::Reply);
    let required = Value::from_iter(required.map(|field| field.name.as_str()));
    let mut schema = json!({ "type": "object", "required": required, "properties": properties });
    if direction == Direction::Request {
        schema["additionalProperties"] = false.into();
    }
    schema
}

fn property(field: &Field, direction: Direction) -> Value {
    let mut schema = match &field.shape {
        Shape::Text => json!({ "type": "string" }),
        Shape::Flag => json!({ "type": "boolean" }),
        Shape::Integer if field.descriptor.kind() == Kind::Uint32 => {
            json!({ "type": "integer", "minimum": 0, "maximum": u32::MAX })
        }
        Shape::Integer => json!({ "type": "integer", "format": "int64" }),
        Shape::Word(values) => {
            json!({ "type": "string", "enum": Value::from_iter(fields::words(values).into_iter().map(|it| it.1)) })
        }
        Shape::Time => json!({ "type": "string", "format": "date-time" }),
        Shape::Duration => json!({ "type": "string", "examples": ["12h", "30d"] }),
        Shape::Json => json!({ "type": "object" }),
        Shape::Link => json!({ "type": "string", "format": "uri" }),
        Shape::AuditRow => json!({ "$ref": "#/components/schemas/AuditRow" }),
        Shape::Object(inner) => object(inner, direction, |_| true),
    };
    let may_be_null = field.descriptor.supports_presence()
        || matches!(field.shape, Shape::Word(_) | Shape::Json | Shape::Link);
    if field.descriptor.is_list() {
        schema = json!({ "type": "array", "items": schema });
    } else if direction == Direction::Reply && may_be_null {
        schema["type"] = json!([schema["type"], "null"]);
        if let Some(Value::Array(words)) = schema.get_mut("enum") {
            words.push(Value::Null);
        }
    }
    if let Some(default) = &field.default {
        schema["default"] = default.clone();
    }
    if let Some(comment) = comment(&field.descriptor) {
        schema["description"] = comment.into();
    }
    schema
}

fn comment(field: &FieldDescriptor) -> Option<String> {
    let file = field.parent_file();
    let locations = &file.file_descriptor_proto().source_code_info.as_ref()?.location;
    let comment =
        locations.iter().find(|location| location.path == field.path())?.leading_comments.as_ref()?;
    Some(Vec::from_iter(comment.split_whitespace()).join(" "))
}
