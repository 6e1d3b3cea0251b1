//! Stage 1: finds what is called, and decides whether the caller may use it.

use std::collections::BTreeSet;

use doorward_catalog::{Access, Caller, Feature, Tool};
use doorward_proto::tools::v1::{self as wire, Rejection};
use doorward_protocol::call_detail::{CallDetail, Reason};

use super::error::CallError;
use crate::{answer::rejection, input::CallInput, source::Source, surface::Surface, upstream::Call};

/// One that is hidden gets the same words.
pub const UNKNOWN_FEATURE: &str = "There is no such prompt or resource.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permitted {
    Any,
    Reads,
}

#[derive(Clone, Copy)]
pub struct Authorized<'a> {
    pub call: Call<'a>,
    /// Absent for a prompt or resource that the configuration itself defines.
    pub source: Option<&'a Source>,
    pub facts: Caller<'a>,
    pub surface: &'a Surface,
    _stage: (),
}

pub fn tool<'a>(
    surface: &'a Surface,
    input: &'a CallInput,
    name: &str,
    permitted: Permitted,
    detail: &mut CallDetail,
) -> Result<Authorized<'a>, CallError> {
    let hidden = |reason| {
        let links = surface
            .offered_links(&input.caller)
            .map(|it| format!(". For those of {}, call {} first", it.exposure().source, it.name()));
        unknown(reason, format!("Unknown tool: {name:.128}{}", String::from_iter(links)))
    };
    let facts = surface.facts(&input.caller);
    let Some(tool) = surface.catalog.get(name) else {
        if surface.catalog.withheld(name).is_some_and(|tool| tool.access(&facts) == Access::Allowed) {
            let message = format!(
                "Nothing was sent: {name} is new or has changed, and awaits review by this server's operator."
            );
            return Err(CallError::forbidden(Reason::AwaitsReview, message));
        }
        return Err(hidden(Reason::UnknownTool));
    };
    let is_used = input.uses().iter().any(|used| used == name);
    match if is_used { tool.access_anywhere(&facts) } else { tool.access(&facts) } {
        // An app calls it directly. A model would come through another tool, or a script.
        _ if !tool.is_for_models()
            && input.action == wire::Action::CallTool
            && (input.name != name || input.parent.is_some()) =>
        {
            Err(hidden(Reason::UnknownTool))
        }
        Access::Hidden => Err(hidden(why_hidden([tool], &facts, detail))),
        Access::NeedsScope => Err(needs_scope(name, [tool], &facts, detail)),
        Access::Allowed if permitted == Permitted::Reads && !tool.is_read_only() => {
            let advice =
                if input.parent.is_some() { "This script may only read." } else { "Use call_write_tool." };
            let message = format!("Nothing was sent: {name} may change something. {advice}");
            Err(CallError::forbidden(Reason::NotReadOnly, message))
        }
        Access::Allowed => Ok(Authorized {
            call: Call { input, tool },
            source: surface.source_of(tool),
            facts,
            surface,
            _stage: (),
        }),
    }
}

/// Using a prompt or resource takes the rights of each tool that it needs, too.
pub fn feature<'a>(
    surface: &'a Surface,
    input: &'a CallInput,
    feature: &'a Feature,
    detail: &mut CallDetail,
) -> Result<Authorized<'a>, CallError> {
    let (tool, facts) = (&feature.tool, surface.facts(&input.caller));
    let needed =
        std::iter::once(tool).chain(feature.needs().iter().filter_map(|name| surface.catalog.get(name)));
    match feature.access(&surface.catalog, &facts) {
        Access::Hidden => Err(unknown(why_hidden(needed, &facts, detail), UNKNOWN_FEATURE)),
        Access::NeedsScope => Err(needs_scope(&feature.key, needed, &facts, detail)),
        Access::Allowed => Ok(Authorized {
            call: Call { input, tool },
            source: surface.source_of(tool),
            facts,
            surface,
            _stage: (),
        }),
    }
}

/// Whatever the reason, the caller learns only that there is no such thing.
pub fn unknown(reason: Reason, message: impl Into<String>) -> CallError {
    CallError::rejected(reason, rejection(wire::Reason::UnknownTool, message))
}

fn why_hidden<'a>(
    tools: impl IntoIterator<Item = &'a Tool>,
    caller: &Caller<'_>,
    detail: &mut CallDetail,
) -> Reason {
    let Some(tool) = tools.into_iter().find(|tool| tool.access(caller) == Access::Hidden) else {
        return Reason::UnknownTool;
    };
    let exposure = tool.exposure();
    if !exposure.is_served_to(caller) {
        Reason::Endpoint
    } else if caller.role < Some(exposure.role) {
        detail.role = Some(exposure.role.as_str().to_owned());
        Reason::Role
    } else {
        detail.rule = tool.hiding_rule(caller);
        Reason::CallerRule
    }
}

fn needs_scope<'a>(
    name: &str,
    tools: impl IntoIterator<Item = &'a Tool>,
    caller: &Caller<'_>,
    detail: &mut CallDetail,
) -> CallError {
    let scopes = BTreeSet::from_iter(tools.into_iter().flat_map(|tool| tool.exposure().scopes.clone()));
    detail.scopes = scopes.iter().filter(|scope| !caller.has_scope(scope)).cloned().collect();
    let message =
        format!("{name} needs the scope {}, which this token does not have.", detail.scopes.join(" and "));
    let scopes = scopes.into_iter().collect();
    CallError::rejected(
        Reason::Scope,
        Rejection { scopes, ..rejection(wire::Reason::InsufficientScope, message) },
    )
}
