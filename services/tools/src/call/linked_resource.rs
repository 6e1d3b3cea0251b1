//! A resource that no list names, but that a tool's result has linked to. It is read as a use of that tool.

use doorward_catalog::{Access, Request};
use doorward_protocol::call_detail::{CallDetail, Reason};
use serde_json::Map;

use super::{
    arguments::{self, Checked},
    authorize::{self, Permitted, UNKNOWN_FEATURE},
    error::CallError,
};
use crate::{input::CallInput, surface::Surface, upstream::mcp::LinkedResource};

pub fn admit<'a>(
    surface: &'a Surface,
    input: &'a CallInput,
    LinkedResource { tool, uri }: LinkedResource,
    detail: &mut CallDetail,
) -> Result<Checked<'a>, CallError> {
    let unknown = || authorize::unknown(Reason::UnknownTool, UNKNOWN_FEATURE);
    let authorized = authorize::tool(surface, input, &tool, Permitted::Any, detail)?;
    let (tool, features) = (authorized.call.tool, surface.catalog.features());
    // A link is no way around the policy of a resource that has one.
    let is_free = match features.resolve(&uri) {
        Some((feature, _)) => {
            feature.access(&surface.catalog, &authorized.facts) == Access::Allowed
                && feature.is_unrestricted()
        }
        None => !features.knows(&uri) && !surface.catalog.excludes_resource(tool.source(), &uri),
    };
    let operation = tool.mcp().filter(|_| is_free).ok_or_else(unknown)?;
    let request = operation.request("resources/read", Map::from_iter([("uri".to_owned(), uri.into())]));
    authorized
        .source
        .map_or(Ok(()), |source| source.upstream.check(authorized.call))
        .map_err(|_| unknown())?;
    arguments::address(authorized, request.map(|it| Request::Mcp(it.into())), detail)
}
