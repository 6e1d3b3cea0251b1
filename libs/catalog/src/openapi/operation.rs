//! Reads one operation.

use http::{HeaderValue, Method};
use indexmap::IndexSet;
use serde::de::DeserializeOwned;

use super::{Entry, Reader, Version, media, parameters, responses};
use crate::arguments::{Input, Inputs};
use crate::document::Node;
use crate::request::{Endpoint, PathTemplate};
use crate::text::shorten;
use crate::{Annotations, CatalogError, ParameterPlace, Role};

const MAX_TITLE_BYTES: usize = 120;
const MAX_DESCRIPTION_BYTES: usize = 2048;

pub(super) struct ParsedOperation {
    pub description: String,
    pub annotations: Annotations,
    pub redact: Vec<String>,
    pub role: Role,
    pub responses: responses::Declared,
    pub inputs: Inputs,
    pub endpoint: Endpoint,
}

impl<'d> Reader<'d> {
    pub(super) fn operation(&mut self, entry: &Entry<'d>) -> Result<ParsedOperation, CatalogError> {
        let node = entry.node.resolved()?;
        node.fields()?;
        if entry.method == Method::TRACE || entry.method == Method::CONNECT {
            return Err(node.error("TRACE and CONNECT are never served: they expose the API's credential"));
        }
        let base = self.servers.base_for(entry)?;
        let declared = self.declared_parameters(entry, node)?;
        let is_declared = |name: &str| parameters::in_path(&declared, name).is_some();
        let mut template = PathTemplate::parse(entry.path, is_declared).map_err(|cause| node.error(cause))?;
        let mut inputs = Inputs { list: self.parameters(&declared, &mut template)?, ..Inputs::default() };
        if !matches!(entry.method, Method::GET | Method::HEAD) {
            require_target(&mut inputs, &template);
        }
        let body = self.body(node, &declared, &mut inputs)?;

        let text = |key| node.text(key).or_else(|| entry.item_with(key)?.text(key)).map(str::trim);
        let summary = text("summary").filter(|summary| !summary.is_empty());
        let title = summary
            .and_then(|summary| summary.lines().next())
            .map(|line| shorten(line, MAX_TITLE_BYTES).into());
        let accept = self.accept(node);
        let redact = responses::redactions(entry, node)?;
        Ok(ParsedOperation {
            redact,
            role: extension(node, "x-mcp-role")?,
            responses: self.responses(entry, node),
            description: description(entry, summary, text("description"), node.is("deprecated")),
            annotations: extension::<Annotations>(node, "x-mcp-tool-annotations")?
                .or(Annotations { title, ..Annotations::default() }),
            endpoint: Endpoint::new(
                entry.method.clone(),
                base,
                template,
                accept,
                body,
                &self.reserved,
                &inputs,
            ),
            inputs,
        })
    }

    /// The media types of `consumes` or `produces`: the operation's, else the document's.
    pub(super) fn swagger_media_types(&self, operation: Node<'d>, key: &str) -> Vec<&'d str> {
        let Some(listed) = operation.keyword(key).or(self.root.keyword(key)) else { return Vec::new() };
        let listed = listed.value.as_array().map_or(std::slice::from_ref(listed.value), Vec::as_slice);
        listed.iter().filter_map(|media| media.as_str()).collect()
    }

    /// JSON if a successful reply can be JSON, else whatever it can be. An error in the description of
    /// replies does not stop a call from working, so it is passed over.
    fn accept(&self, operation: Node<'d>) -> HeaderValue {
        let mut offered: IndexSet<&str> = if self.version == Version::Swagger2 {
            self.swagger_media_types(operation, "produces").into_iter().collect()
        } else {
            let replies = operation.map("responses").unwrap_or_default().into_iter();
            let successes = replies.filter(|(status, _)| status.starts_with('2'));
            let contents = successes.filter_map(|(_, reply)| reply.resolved().ok()?.map("content").ok());
            contents.flatten().map(|(media, _)| media).collect()
        };
        if offered.contains("application/json") {
            return HeaderValue::from_static("application/json");
        }
        if offered.iter().any(|media| media::is_json(media)) {
            offered.retain(|media| media::is_json(media));
        }
        let listed = HeaderValue::try_from(Vec::from_iter(offered).join(", ")).ok();
        listed
            .filter(|value| !value.is_empty())
            .unwrap_or(HeaderValue::from_static("application/json, */*;q=0.8"))
    }
}

/// The last segment of a write's path says what is changed or deleted. A default there is more likely a sample value
/// than a safe guess.
fn require_target(inputs: &mut Inputs, template: &PathTemplate) {
    let is_target = |input: &&mut Input| {
        input.target.place() == Some(ParameterPlace::Path) && template.ends_with(input.target.wire_name())
    };
    inputs.list.iter_mut().filter(is_target).for_each(|input| input.default = None);
}

fn extension<T: DeserializeOwned + Default>(operation: Node<'_>, key: &str) -> Result<T, CatalogError> {
    let Some(node) = operation.get(key) else { return Ok(T::default()) };
    T::deserialize(node.resolved()?.value).map_err(|cause| node.error(cause))
}

fn description(entry: &Entry<'_>, summary: Option<&str>, details: Option<&str>, deprecated: bool) -> String {
    let text = match (summary, details.filter(|details| !details.is_empty())) {
        (Some(summary), Some(details)) if !details.starts_with(summary) => format!("{summary}\n\n{details}"),
        (_, Some(text)) | (Some(text), None) => text.into(),
        (None, None) => entry.to_string(),
    };
    let warning = if deprecated { "Deprecated. " } else { "" };
    shorten(&format!("{warning}{text}"), MAX_DESCRIPTION_BYTES).into()
}
