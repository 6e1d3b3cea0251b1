//! What becomes of a tool's replies: what is removed, what is kept, and what is said of them.

mod address;
mod field_tree;
mod fields;
mod headers;
mod link;
mod metadata;
mod next_page;
mod output;
mod source;

use bytes::Bytes;
use serde_json::{Map, Value, json};

pub use self::field_tree::FieldTree;
pub use self::fields::{FIELDS_ARGUMENT, Fields, Projection, UnmatchedPath};
use self::headers::PassedHeaders;
pub(crate) use self::headers::may_pass;
pub use self::metadata::{Exchange, ReplyMetadata};
pub use self::next_page::names_cursor;
pub use self::output::OutputSchema;
pub(crate) use self::source::apply_source_settings;
use crate::operation::{Content, OperationInfo, Responses};
use crate::policy::ArgumentInfo;
use crate::schema::{Direction, Schema, Types};
use crate::{ArgumentsError, CatalogError, Paths, SourceSpec, ToolRules, TypeScript, WRAPPER};

#[derive(Debug)]
pub struct ReplyPolicy {
    schema: Option<Schema>,
    content: Content,
    redactions: Paths,
    unchecked_redactions: Vec<String>,
    passes_text: bool,
    default_fields: Option<Fields>,
    always_kept: &'static [&'static str],
    fields_argument: FieldsArgument,
    output_schema: Option<OutputSchema>,
    headers: PassedHeaders,
}

/// Whose `_fields` a tool has.
#[derive(Debug, Clone, Copy, PartialEq)]
enum FieldsArgument {
    /// Nobody's: it returns no JSON. One that is given all the same is ours.
    Unpublished,
    /// Ours, and whether the schema had no `properties` before.
    Published { is_alone: bool },
    /// The API's own.
    Taken,
}

impl ReplyPolicy {
    /// With the schema of a whole result, if the tool is to have an `outputSchema`. `declared` is what the source itself asks to have redacted.
    pub(crate) fn new(
        identity: &OperationInfo,
        responses: Responses,
        declared: &[String],
        rules: &ToolRules,
        spec: &SourceSpec,
    ) -> Result<(Self, Option<Value>), CatalogError> {
        let Responses {
            success,
            failure,
            is_complete,
            is_published,
            may_be_wrapped,
            content,
            headers,
            always_kept,
        } = responses;
        let error = |key: &'static str| {
            move |cause| CatalogError::config(format!("tools.{}.{key}", identity.name), cause)
        };
        let schemas = [success.as_ref(), failure.as_ref()];
        Paths::checked(declared, &schemas).map_err(|cause| {
            let place = format!("{}: {} {}", spec.document, identity.kind, identity.path);
            CatalogError::document(place, format!("x-mcp-redact-response: {cause}"))
        })?;
        let checked = if may_be_wrapped { Paths::checked_in_wrapper } else { Paths::checked };
        let (mut redactions, unchecked_redactions) =
            checked(&[declared, &rules.redact].concat(), &schemas).map_err(error("redact"))?;
        let (default_fields, _) = checked(&rules.fields, &schemas[..1]).map_err(error("fields"))?;

        let unwrapped = success.as_ref().filter(|_| may_be_wrapped).and_then(|it| it.only_field(WRAPPER));
        let types = unwrapped.as_ref().or(success.as_ref()).map_or(Types::ANY, |it| it.types_at(&[]));
        let is_scalar = types & (Types::OBJECT | Types::ARRAY) == Types::NONE;
        let content = if is_scalar { Content::Other } else { content };
        let passes_text = redactions.is_empty() && content == Content::Other;
        // Prompts and resources have no way to pass text unread, so one that is not JSON is left alone.
        if identity.kind.feature().is_none() || !passes_text {
            redactions.extend(source::redactions(spec, may_be_wrapped)?);
        }

        if rules.output_schema == Some(true) && success.is_none() {
            let cause = "the source declares no JSON schema for a successful reply";
            return Err(error("output_schema")(cause.into()));
        }
        let publishes =
            rules.output_schema.unwrap_or(is_complete && (spec.policy.output_schema || is_published));
        let output = success.as_ref().filter(|_| publishes);
        let whole = output.map(|schema| output::of_whole(schema, &redactions, spec.portable_schemas));
        let policy = Self {
            schema: success,
            content,
            redactions,
            unchecked_redactions,
            passes_text,
            default_fields: Fields::configured(default_fields).map(|fields| fields.and(always_kept)),
            always_kept,
            fields_argument: FieldsArgument::Unpublished,
            output_schema: None,
            headers: PassedHeaders { declared: headers, ..PassedHeaders::default() },
        };
        Ok((policy, whole))
    }

    /// Turns a tool's essential definition into the one that clients get. Its `outputSchema` comes to admit narrowed
    /// and partial results, and it gains `_fields`, unless the name is taken or there is no JSON to narrow.
    pub(crate) fn publish(&mut self, definition: &mut Value, arguments: &[ArgumentInfo]) {
        self.output_schema = definition.get_mut("outputSchema").map(|schema| {
            let (checks, published) = OutputSchema::new(schema.take());
            *schema = published;
            checks
        });
        let Some(input_schema) = definition.get_mut("inputSchema") else { return };
        let is_taken = arguments.iter().any(|it| it.name == FIELDS_ARGUMENT)
            || input_schema["properties"].get(FIELDS_ARGUMENT).is_some();
        let properties = input_schema.get("properties");
        if is_taken {
            self.fields_argument = FieldsArgument::Taken;
        } else if self.content == Content::Json && properties.is_none_or(Value::is_object) {
            self.fields_argument = FieldsArgument::Published { is_alone: properties.is_none() };
            input_schema["properties"][FIELDS_ARGUMENT] =
                json!({ "type": "array", "items": { "type": "string" } });
        }
    }

    /// A tool's definition without what is there for narrowed and partial results, which no call depends on.
    pub(crate) fn essential_definition(&self, definition: &Bytes) -> Value {
        let mut definition = doorward_json::parse(definition).unwrap_or_default();
        if let FieldsArgument::Published { is_alone } = self.fields_argument {
            let (holder, key) = match is_alone {
                true => (&mut definition["inputSchema"], "properties"),
                false => (&mut definition["inputSchema"]["properties"], FIELDS_ARGUMENT),
            };
            holder.as_object_mut().and_then(|members| members.shift_remove(key));
        }
        if let Some((published, whole)) = definition.get_mut("outputSchema").zip(self.output_schema.as_ref())
        {
            *published = whole.of_whole();
        }
        definition
    }

    pub fn publishes_fields(&self) -> bool {
        matches!(self.fields_argument, FieldsArgument::Published { .. })
    }

    /// Whether a caller's `_fields` narrows the reply, rather than going to the API.
    pub fn takes_fields(&self) -> bool {
        self.fields_argument != FieldsArgument::Taken
    }

    /// Takes `_fields` out of a call's arguments, so that nothing binds, checks or sends it. Without it, the call
    /// gets [`default_fields`](Self::default_fields).
    pub fn take_fields(&self, arguments: &mut Map<String, Value>) -> Result<Option<Fields>, ArgumentsError> {
        let given = self.takes_fields().then(|| arguments.shift_remove(FIELDS_ARGUMENT)).flatten();
        given.map_or(Ok(None), |given| self.fields(given))
    }

    /// What a value of `_fields` keeps of this tool's replies.
    pub fn fields(&self, argument: Value) -> Result<Option<Fields>, ArgumentsError> {
        Ok(Fields::from_argument(argument)?.map(|fields| fields.and(self.always_kept)))
    }

    /// Whether a reply is a stream's messages, beside which a `note` says if there were more.
    pub fn is_stream(&self) -> bool {
        !self.always_kept.is_empty()
    }

    /// The tool's `fields`.
    pub fn default_fields(&self) -> Option<&Fields> {
        self.default_fields.as_ref()
    }

    pub(crate) fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// Describes replies by a schema from before they changed, or not at all.
    pub(crate) fn describe_as(&mut self, reviewed: Option<&Value>) {
        self.schema = reviewed.and_then(|schema| Schema::standalone(schema, Direction::Response).ok());
    }

    pub fn redactions(&self) -> &Paths {
        &self.redactions
    }

    pub fn unchecked_redactions(&self) -> &[String] {
        &self.unchecked_redactions
    }

    /// Whether text and files pass although there are redactions: those are its source's, and it declares no JSON
    /// that has fields.
    pub fn passes_text(&self) -> bool {
        self.passes_text
    }

    pub fn output_schema(&self) -> Option<&OutputSchema> {
        self.output_schema.as_ref()
    }

    /// The dotted paths of a successful reply's outer, unredacted fields.
    pub fn field_paths(&self) -> Vec<String> {
        self.schema.iter().flat_map(|schema| self.redactions.kept_fields(schema.field_paths())).collect()
    }

    /// The same, with at least one path to each field at any depth.
    pub(crate) fn paths_to_every_field(&self) -> Vec<String> {
        self.schema
            .iter()
            .flat_map(|schema| self.redactions.kept_fields(schema.paths_to_every_field()))
            .collect()
    }

    /// The type of a whole, redacted reply, if the source declares one.
    pub fn typescript(&self, max_bytes: usize) -> Option<TypeScript> {
        let schema = output::of_whole(self.schema.as_ref()?, &self.redactions, false);
        Some(TypeScript::of(&schema, max_bytes))
    }
}
