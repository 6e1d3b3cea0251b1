//! Tool lists, serialised once for each set of permissions and each revision.

use std::borrow::Cow;

use bytes::Bytes;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{GetListTagRequest, ListToolsRequest, tool_service_client::ToolServiceClient},
};
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use tonic::{Code, Status};

use super::{error::RequestError, json::Raw};
use crate::revision::{Era, Revision};

const MAX_LISTS: usize = 64;

pub struct ToolLists {
    service: ToolServiceClient<Channel>,
    /// By tag and revision.
    arrays: Cache<(String, Revision), Bytes>,
}

impl ToolLists {
    pub fn new(service: ToolServiceClient<Channel>) -> Self {
        Self { service, arrays: Cache::new(MAX_LISTS) }
    }

    /// The tools that `caller` sees, as a JSON array.
    pub async fn get(
        &self,
        caller: Option<&Caller>,
        resource: &str,
        revision: Revision,
    ) -> Result<Bytes, RequestError> {
        let mut service = self.service.clone();
        let tag = service
            .get_list_tag(GetListTagRequest { caller: caller.cloned(), resource: resource.into() })
            .await
            .map_err(failed)?;
        let tag = tag.into_inner().tag;
        // Others who want this list wait until `guard` is dropped, and then find it.
        let key = (tag, revision);
        let guard = match self.arrays.get_value_or_guard_async(&key).await {
            Ok(array) => return Ok(array),
            Err(guard) => guard,
        };
        let list = service
            .list_tools(ListToolsRequest { caller: caller.cloned(), resource: resource.into() })
            .await
            .map_err(failed)?;
        let list = list.into_inner();
        let array = serialise(&list.tools, revision).map_err(RequestError::internal)?;
        // The catalogue may have changed between the two calls, so the list goes under its own tag.
        self.arrays.insert((list.tag, revision), array.clone());
        drop(guard);
        Ok(array)
    }
}

pub fn failed(status: Status) -> RequestError {
    match status.code() {
        Code::Unavailable | Code::DeadlineExceeded => RequestError::unavailable(status),
        _ => RequestError::internal(status),
    }
}

fn serialise(tools: &[Bytes], revision: Revision) -> serde_json::Result<Bytes> {
    let mut array = Vec::with_capacity(tools.iter().map(|tool| tool.len() + 1).sum::<usize>() + 2);
    array.push(b'[');
    for (index, tool) in tools.iter().enumerate() {
        if index > 0 {
            array.push(b',');
        }
        match revision.era() {
            Era::Modern => array.extend_from_slice(tool),
            Era::Legacy => serde_json::to_writer(&mut array, &LegacyTool::new(tool, revision)?)?,
        }
    }
    array.push(b']');
    Ok(array.into())
}

/// The members that a tool can have in the 2025 revisions.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct LegacyTool<'a> {
    name: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Raw<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Raw<'a>,
    input_schema: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<Cow<'a, RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Raw<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    icons: Raw<'a>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    meta: Raw<'a>,
}

impl<'a> LegacyTool<'a> {
    fn new(newest: &'a [u8], revision: Revision) -> serde_json::Result<Self> {
        let mut tool: Self = serde_json::from_slice(newest)?;
        tool.output_schema =
            tool.output_schema.filter(|_| revision.has_structured_content()).and_then(as_object);
        if revision < Revision::V2025_11_25 {
            tool.icons = None;
        }
        if revision < Revision::V2025_06_18 {
            (tool.title, tool.meta) = (None, None);
        }
        Ok(tool)
    }
}

/// A result that is no object is sent as `{"result": …}`, so its schema is wrapped likewise, and one that admits
/// both kinds becomes a choice of the two forms. Wrapping would misdirect a `$ref`; such a schema is left out.
fn as_object(schema: Cow<'_, RawValue>) -> Option<Cow<'_, RawValue>> {
    #[derive(Deserialize)]
    struct Root {
        #[serde(default)]
        r#type: Value,
    }

    let Root { r#type } = serde_json::from_str(schema.get()).ok()?;
    if r#type == "object" {
        return Some(schema);
    }
    if schema.get().contains(r#""$ref""#) {
        return None;
    }
    let mut wrapped =
        format!(r#"{{"type":"object","properties":{{"result":{schema}}},"required":["result"]}}"#);
    if r#type.is_null() || r#type.as_array().is_some_and(|types| types.iter().any(|name| name == "object")) {
        wrapped = format!(r#"{{"type":"object","anyOf":[{schema},{wrapped}]}}"#);
    }
    RawValue::from_string(wrapped).ok().map(Cow::Owned)
}
