//! The tool that stands for a source until a person has linked it.

use doorward_catalog::Tool;
use doorward_channel::Channel;
use doorward_proto::tools::v1::{call_tool_response::Answer, content::Kind};
use doorward_protocol::call_detail::{CallDetail, Reason};

use super::{credential, error::CallError, shape::Shaped};
use crate::{answer, input::CallInput, surface::Surface};

/// It can still be called once it has left the list, since a client repeats the call after the page is done.
pub async fn run(
    surface: &Surface,
    input: &CallInput,
    tool: &Tool,
    tokens: &Channel,
    detail: &mut CallDetail,
) -> Result<Shaped, CallError> {
    let (source, facts) = (&surface.sources[tool.source()], surface.facts(&input.caller));
    source
        .own_list(tokens, &input.caller, &facts)
        .await
        .map_err(|error| credential::explain(error, detail))?;
    if surface.unlinked.contains(&tool.source()) {
        let message =
            "The account is linked, but its tools cannot be served. This server's operator can help.";
        return Err(CallError::failed(Reason::ReplyUnreadable, message));
    }
    let own = surface.catalog.visible_to(facts).filter(|it| it.source() == tool.source());
    let names = Vec::from_iter(own.map(Tool::name));
    let shown = names[..names.len().min(100)].join(", ");
    let text = format!("The {} account is linked, and has {} tools here: {shown}", source.name, names.len());
    Ok(Shaped::local(Answer::Result(answer::result(false, [Kind::Text(text)]))))
}
