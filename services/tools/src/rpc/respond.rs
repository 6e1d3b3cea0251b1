//! Hands a client's response to the MCP server whose request it answers. That call is still under way, perhaps on
//! another replica.

use doorward_catalog::{Access, Request};
use doorward_channel::Channel;
use doorward_proto::tools::v1::RespondRequest;
use serde_json::Map;

use crate::{
    surface::Surface,
    upstream::{
        Upstream,
        mcp::{Relay, ServerRequest},
    },
};

/// `None` if it answers no request that was put to this caller.
pub async fn respond(
    RespondRequest { caller, id, response, access_token }: RespondRequest,
    surface: &Surface,
    relay: &Relay,
    tokens: &Channel,
) -> Option<()> {
    let (caller, response) = (caller?, doorward_json::parse_object(&response).ok()?);
    let asked = ServerRequest::open(relay, &caller, &id)?;
    let (catalog, facts) = (&surface.catalog, surface.facts(&caller));
    let tool = catalog.get(&asked.tool).or_else(|| Some(&catalog.features().named(&asked.tool)?.tool));
    let tool = tool.filter(|tool| tool.access(&facts) == Access::Allowed)?;
    let source = surface.source_of(tool)?;
    let Upstream::Mcp(server) = &source.upstream else { return None };
    let mut request = Request::Mcp(tool.mcp()?.request("", Map::new()).ok()?.into());
    source.address(&mut request, &facts).ok()?;
    let credential = source.credentials.for_caller(tokens, &caller, &access_token).await.ok()?;
    server.respond(asked, response, request.http().clone(), &credential).await
}
