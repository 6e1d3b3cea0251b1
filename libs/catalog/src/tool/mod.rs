//! One operation under the operator's policy, as MCP clients see and call it.

mod access;
mod build;
mod call;
mod reviewed;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value, json};

pub use self::call::Arguments;
pub use self::reviewed::{Reviewed, ReviewedReplies};
use crate::describe::LastDescription;
use crate::digest::Digest;
use crate::operation::Encoder;
use crate::policy::{ArgumentInfo, Bindings, Condition, Overrides, fold};
use crate::provenance::Provenance;
use crate::schema::LazyValidator;
use crate::{Caller, Exposure, McpOperation, OperationKind, OutputSchema, Paths, ReplyPolicy};

/// A call goes through [`access`](Self::access), [`arguments`](Self::arguments), [`permit`](Self::permit) and
/// [`request`](Self::request), and its reply through [`reply`](Self::reply).
#[derive(Debug, Clone)]
pub struct Tool(Arc<ToolData>);

impl std::ops::Deref for Tool {
    type Target = ToolData;

    fn deref(&self) -> &ToolData {
        &self.0
    }
}

impl std::ops::DerefMut for Tool {
    fn deref_mut(&mut self) -> &mut ToolData {
        Arc::get_mut(&mut self.0).expect("a tool is changed only while its catalogue is built and reviewed")
    }
}

/// What the catalogues of different people share.
#[derive(Debug)]
pub struct ToolData {
    name: String,
    source: usize,
    title: String,
    definition: Bytes,
    exposure: Exposure,
    pub provenance: Provenance,
    /// See [`Provenance::settings`].
    pub settings: Digest,
    overrides: Overrides,
    bindings: Bindings,
    conditions: Vec<Arc<Condition>>,
    encoder: Encoder,
    /// Present if an earlier definition is served in place of the current one.
    reviewed_input: Option<Box<LazyValidator>>,
    argument_redactions: Paths,
    reply: ReplyPolicy,
    pub(crate) last_description: LastDescription,
}

impl Tool {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// An index into [`Catalog::sources`](crate::Catalog::sources).
    pub fn source(&self) -> usize {
        self.source
    }

    pub fn is_read_only(&self) -> bool {
        self.exposure.read_only
    }

    pub fn kind(&self) -> &OperationKind {
        &self.exposure.kind
    }

    /// The path template, as the document writes it.
    pub fn path(&self) -> &str {
        &self.exposure.path
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// Read back from the definition, since only pages need it.
    pub fn description(&self) -> String {
        #[derive(serde::Deserialize)]
        struct Described {
            description: String,
        }
        serde_json::from_slice(&self.definition).map(|it: Described| it.description).unwrap_or_default()
    }

    /// The MCP tool object, as compact JSON.
    pub fn definition(&self) -> &Bytes {
        &self.definition
    }

    /// Present if it comes from an MCP source, or is a prompt or a resource.
    pub fn mcp(&self) -> Option<&McpOperation> {
        self.encoder.as_mcp()
    }

    pub fn app_role(&self) -> Option<crate::AppRole> {
        self.mcp()?.app_role
    }

    /// False for a tool that only an MCP App may call.
    pub fn is_for_models(&self) -> bool {
        self.app_role() != Some(crate::AppRole::AppOnly)
    }

    pub fn exposure(&self) -> &Exposure {
        &self.exposure
    }

    /// Changes with what a client is told of the tool, with its policy, and with how its requests are written.
    pub fn version(&self) -> Value {
        let Provenance { request, base_path, .. } = &self.provenance;
        json!([self.essential_definition().to_string(), self.exposure, self.settings, request, base_path])
    }

    /// The path arguments that may hold slashes, each with its shape, as in `parent=shelves/*`.
    pub fn spanning_arguments(&self) -> Vec<String> {
        self.encoder.spanning_arguments()
    }

    /// The name of the shared schema that declares one of the [`response_fields`](Self::response_fields), if any.
    pub fn declarer_of(&self, field: &str) -> Option<&str> {
        self.reply.schema()?.declarer(&Vec::from_iter(field.split('.')))
    }

    pub fn reply(&self) -> &ReplyPolicy {
        &self.reply
    }

    pub(crate) fn reply_mut(&mut self) -> &mut ReplyPolicy {
        &mut self.reply
    }

    /// The definition without `_fields`, and with the `outputSchema` of a whole result.
    pub fn essential_definition(&self) -> Value {
        self.reply.essential_definition(&self.definition)
    }

    /// Under the names that callers know.
    pub(crate) fn argument_infos(&self) -> Vec<ArgumentInfo> {
        let mut infos = self.encoder.argument_infos();
        infos.iter_mut().for_each(|info| info.name = self.overrides.published(&info.name).to_owned());
        infos
    }

    /// By the name that callers know, each argument's name in the API.
    pub fn wire_names(&self) -> HashMap<String, String> {
        self.argument_infos().into_iter().map(|info| (info.name, info.wire_name)).collect()
    }

    /// The folded names of what is bound or hidden.
    pub(crate) fn closed_names(&self) -> Vec<String> {
        self.bindings.names().chain(self.overrides.hidden_names()).map(fold).collect()
    }

    pub(crate) fn has_closed_arguments(&self) -> bool {
        self.bindings.names().chain(self.overrides.hidden_names()).next().is_some()
    }

    /// Each bound or hidden argument that is sent for `caller` as one word or number, with that text.
    pub(crate) fn closed_values(&self, caller: &Caller<'_>) -> Vec<(&str, String)> {
        let mut values = self.bindings.values(caller);
        values.extend(self.overrides.hidden_defaults().map(|(name, value)| (name, value.clone())));
        let texts = values.into_iter().filter_map(|(name, value)| match value {
            Value::String(text) if !text.is_empty() => Some((name, text)),
            Value::Number(number) => Some((name, number.to_string())),
            _ => None,
        });
        texts.collect()
    }

    pub(crate) fn correct_case(&self, given: &mut Map<String, Value>) {
        self.overrides.correct_case(given);
    }

    /// What is removed from every reply.
    pub fn redactions(&self) -> &Paths {
        self.reply.redactions()
    }

    /// What is removed from arguments that are audited.
    pub fn argument_redactions(&self) -> &Paths {
        &self.argument_redactions
    }

    /// The redactions that no declared schema could confirm.
    pub fn unchecked_redactions(&self) -> &[String] {
        self.reply.unchecked_redactions()
    }

    /// Present if the tool publishes one.
    pub fn output_schema(&self) -> Option<&OutputSchema> {
        self.reply.output_schema()
    }

    /// The dotted paths of a successful reply's unredacted fields.
    pub fn response_fields(&self) -> Vec<String> {
        self.reply.paths_to_every_field()
    }
}
