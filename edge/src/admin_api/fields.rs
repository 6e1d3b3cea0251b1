//! How the fields of a message appear in JSON. Reading, writing and the OpenAPI document all go by this.

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use super::operations::Operation;

/// A token may not set a password, and the others have no use here.
const HIDDEN: &[&str] = &[
    "AddPersonRequest.password",
    "UpdatePersonRequest.password",
    "ListPeopleRequest.skip",
    "ListPersonalTokensRequest.skip",
    "ListConnectionsRequest.skip",
    "ListClientsRequest.skip",
    "QueryRequest.bearer",
    "ListChangesResponse.positions",
    "Approval.ending",
];
const RENAMED: &[(&str, &str)] = &[
    ("InvitePersonResponse.code", "link"),
    ("CreatePersonalTokenResponse.personal_token", "details"),
    ("RevokePersonalTokenResponse.personal_token", "details"),
    ("Person.invited_by_token", "invited_by_api"),
    ("ListChangesRequest.after", "cursor"),
    ("ListChangesResponse.position", "cursor"),
];
const REQUIRED: &[&str] = &[
    "AddPersonRequest.email",
    "InvitePersonRequest.email",
    "AddWorkspaceRequest.name",
    "AddClientRequest.name",
    "CreatePersonalTokenRequest.user",
    "DesiredWorkspace.id",
    "DesiredPerson.user",
    "Membership.workspace_id",
    "Membership.role",
];
/// As JSON.
const DEFAULTS: &[(&str, &str)] = &[
    ("InvitePersonRequest.lifetime", r#""7d""#),
    ("SummarizeRequest.days", "7"),
    ("ListPeopleRequest.page_size", "1000"),
    ("ListPersonalTokensRequest.page_size", "1000"),
    ("ListConnectionsRequest.page_size", "1000"),
    ("ListClientsRequest.page_size", "1000"),
];
/// What is shown once. The document has a gateway redact them.
const SECRETS: &[&str] = &[
    "InvitePersonResponse.code",
    "CreatePersonalTokenResponse.token",
    "AddClientResponse.secret",
    "Difference.secret",
];

pub enum Shape {
    Text,
    Flag,
    Integer,
    Word(EnumDescriptor),
    Time,
    Duration,
    /// Bytes that hold a JSON value.
    Json,
    /// The code of a sign-in link, shown as the link.
    Link,
    /// As `audit export` writes it.
    AuditRow,
    Object(MessageDescriptor),
}

pub struct Field {
    pub descriptor: FieldDescriptor,
    pub name: String,
    pub shape: Shape,
    pub is_required: bool,
    pub is_secret: bool,
    pub default: Option<serde_json::Value>,
}

pub fn of(message: &MessageDescriptor) -> Vec<Field> {
    let field = |descriptor: FieldDescriptor| {
        let key = format!("{}.{}", message.name(), descriptor.name());
        let key = key.as_str();
        let find =
            |table: &[(&str, &'static str)]| table.iter().find(|(it, _)| *it == key).map(|(_, value)| *value);
        let name = find(RENAMED).unwrap_or(descriptor.name()).to_owned();
        (!HIDDEN.contains(&key)).then(|| Field {
            shape: if name == "link" { Shape::Link } else { shape(descriptor.kind()) },
            is_required: REQUIRED.contains(&key),
            is_secret: SECRETS.contains(&key),
            default: find(DEFAULTS).and_then(|json| json.parse().ok()),
            name,
            descriptor,
        })
    };
    message.fields().filter_map(field).collect()
}

fn shape(kind: Kind) -> Shape {
    match kind {
        Kind::String => Shape::Text,
        Kind::Bool => Shape::Flag,
        Kind::Bytes => Shape::Json,
        Kind::Enum(words) => Shape::Word(words),
        Kind::Message(message) => match message.full_name() {
            "google.protobuf.Timestamp" => Shape::Time,
            "google.protobuf.Duration" => Shape::Duration,
            "doorward.audit.v1.Record" => Shape::AuditRow,
            _ => Shape::Object(message),
        },
        _ => Shape::Integer,
    }
}

/// `ROLE_VIEWER` is `viewer`. The unspecified value has no word.
pub fn words(values: &EnumDescriptor) -> Vec<(i32, String)> {
    let prefix = values.default_value().name().replace("UNSPECIFIED", "");
    let specified = values.values().filter(|value| value.number() != 0);
    specified.map(|value| (value.number(), value.name().trim_start_matches(&prefix).to_lowercase())).collect()
}

/// A field that the query can set.
pub struct Parameter {
    pub name: String,
    /// From the request to the field, with dots.
    pub path: String,
    pub field: Field,
}

pub fn parameters(operation: &Operation) -> Vec<Parameter> {
    fn leaves(message: &MessageDescriptor, prefix: &str) -> Vec<Parameter> {
        let under = |field: Field| {
            let path = format!("{prefix}{}", field.name);
            match &field.shape {
                Shape::Object(inner) => leaves(inner, &format!("{path}.")),
                _ => vec![Parameter { name: path.trim_start_matches("filters.").to_owned(), path, field }],
            }
        };
        of(message).into_iter().flat_map(under).collect()
    }
    let mut parameters = leaves(&operation.descriptor().input(), "");
    parameters.retain(|parameter| !operation.has_body() && operation.takes(&parameter.name));
    parameters
}
