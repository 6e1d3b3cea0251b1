//! Tool lists, serialised once for each set of permissions and each revision.

use bytes::Bytes;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
    tools::v1::{GetListTagRequest, ListToolsRequest},
};
use quick_cache::sync::Cache;
use serde_json::{Map, Value, json};
use tonic::{Code, Status};

use super::error::RequestError;
use crate::revision::{Era, Revision};

const MAX_LISTS: usize = 64;

pub struct ToolLists {
    service: Channel,
    /// By tag and revision.
    arrays: Cache<(String, Revision), Bytes>,
}

impl ToolLists {
    pub fn new(service: Channel) -> Self {
        Self { service, arrays: Cache::new(MAX_LISTS) }
    }

    /// The tools that `caller` sees, as a JSON array.
    pub async fn get(
        &self,
        caller: Option<&Caller>,
        resource: &str,
        revision: Revision,
    ) -> Result<Bytes, RequestError> {
        let tag = self
            .service
            .get_list_tag(GetListTagRequest { caller: caller.cloned(), resource: resource.into() })
            .await
            .map_err(failed)?;
        // Others who want this list wait until `guard` is dropped, and then find it.
        let key = (tag.tag, revision);
        let guard = match self.arrays.get_value_or_guard_async(&key).await {
            Ok(array) => return Ok(array),
            Err(guard) => guard,
        };
        let list = self
            .service
            .clone()
            .tools()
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
            Era::Legacy => serde_json::to_writer(&mut array, &legacy_tool(tool, revision)?)?,
        }
    }
    array.push(b']');
    Ok(array.into())
}

/// The members that a tool can have in the 2025 revisions, each with the first revision that has it.
const LEGACY_MEMBERS: [(&str, Revision); 8] = [
    ("name", Revision::V2025_03_26),
    ("title", Revision::V2025_06_18),
    ("description", Revision::V2025_03_26),
    ("inputSchema", Revision::V2025_03_26),
    ("outputSchema", Revision::V2025_06_18),
    ("annotations", Revision::V2025_03_26),
    ("icons", Revision::V2025_11_25),
    ("_meta", Revision::V2025_06_18),
];

fn legacy_tool(newest: &[u8], revision: Revision) -> serde_json::Result<Map<String, Value>> {
    let mut tool = doorward_json::parse_object(newest)?;
    let members =
        LEGACY_MEMBERS.into_iter().filter(|(_, since)| revision >= *since).filter_map(|(name, _)| {
            let member = tool.swap_remove(name).filter(|member| !member.is_null())?;
            Some((name.to_owned(), if name == "outputSchema" { as_object(member)? } else { member }))
        });
    Ok(members.collect())
}

/// A result that is no object is sent as `{"result": …}`, so its schema is wrapped likewise, and one that admits
/// both kinds becomes a choice of the two forms. Wrapping would misdirect a `$ref`; such a schema is left out.
fn as_object(mut schema: Value) -> Option<Value> {
    if schema["type"] == "object" {
        return Some(schema);
    }
    if schema.to_string().contains(r#""$ref""#) {
        return None;
    }
    let mut properties = json!({});
    // The newest revision wraps a result only to put a note beside it.
    if let Some([bare, noted]) = schema["anyOf"].as_array().map(Vec::as_slice)
        && noted["required"] == json!(["result", "_note"])
    {
        (schema, properties) = (bare.clone(), noted["properties"].clone());
    }
    properties["result"] = schema.clone();
    let wrapped = json!({ "type": "object", "properties": properties, "required": ["result"] });
    let types = &schema["type"];
    let may_be_object =
        types.is_null() || types.as_array().is_some_and(|all| all.iter().any(|it| it == "object"));
    Some(if may_be_object { json!({ "type": "object", "anyOf": [schema, wrapped] }) } else { wrapped })
}
