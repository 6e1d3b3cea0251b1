//! Stage 2: binds and validates the arguments, applies the rules that read them, and builds the request.

use doorward_catalog::{Arguments, ArgumentsError, Fields, PolicyError, Request, Tool};
use doorward_json::Json;
use doorward_protocol::call_detail::{CallDetail, Reason};
use serde_json::{Map, Value};

use super::{
    authorize::{Authorized, UNKNOWN_FEATURE, unknown},
    error::CallError,
};
use crate::{
    approvals::ApprovalRequest,
    memory,
    source::Source,
    upstream::{Call, OpenedCursors},
};

/// Audit rows are committed in groups, which must stay small.
const MAX_AUDITED_BYTES: usize = 8 << 10;

pub struct Checked<'a> {
    pub call: Call<'a>,
    pub source: &'a Source,
    pub request: Request,
    /// Present if a person must approve the call.
    pub approval: Option<Box<ApprovalRequest<'a>>>,
    /// What the caller's `_fields` asks for.
    pub fields: Option<Box<Fields>>,
    pub cursors: OpenedCursors,
    authorized: Authorized<'a>,
    /// The arguments as the caller wrote them.
    given: &'a [u8],
}

pub fn check<'a>(
    authorized: Authorized<'a>,
    given: &'a [u8],
    detail: &mut CallDetail,
) -> Result<Checked<'a>, CallError> {
    memory::work_on(given.len(), || check_with(authorized, given, Map::new(), detail))
}

/// A call that has passed this stage.
pub trait CheckedCall<'a>: Sized {
    fn call(&self) -> Call<'a>;

    fn take_approval(&mut self) -> Option<Box<ApprovalRequest<'a>>>;

    /// The same call with `imposed` in place of its arguments of those names, checked from the start.
    fn with(&self, imposed: Map<String, Value>, detail: &mut CallDetail) -> Result<Self, CallError>;
}

impl<'a> CheckedCall<'a> for Checked<'a> {
    fn call(&self) -> Call<'a> {
        self.call
    }

    fn take_approval(&mut self) -> Option<Box<ApprovalRequest<'a>>> {
        self.approval.take()
    }

    fn with(&self, imposed: Map<String, Value>, detail: &mut CallDetail) -> Result<Self, CallError> {
        check_with(self.authorized, self.given, imposed, detail)
    }
}

impl<'a> CheckedCall<'a> for CheckedScript<'a> {
    fn call(&self) -> Call<'a> {
        self.call
    }

    fn take_approval(&mut self) -> Option<Box<ApprovalRequest<'a>>> {
        self.approval.take()
    }

    fn with(&self, imposed: Map<String, Value>, detail: &mut CallDetail) -> Result<Self, CallError> {
        check_script(self.authorized, self.given, imposed, detail)
    }
}

fn check_with<'a>(
    authorized: Authorized<'a>,
    given: &'a [u8],
    imposed: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<Checked<'a>, CallError> {
    let Authorized { call: Call { input, tool }, facts, .. } = authorized;
    let (arguments, cursors, fields) = read(authorized, given, imposed, detail)?;
    let to_approve = tool
        .needs_approval(&arguments, &facts)
        .then(|| (arguments.canonical(), cursors.masked(&arguments), tool.second_person(&arguments, &facts)));
    let checked = address(authorized, tool.request(arguments), detail)?;
    let approval = to_approve.map(|(arguments, masked, second_person)| {
        let destination = checked.source.destination(&checked.request);
        Box::new(ApprovalRequest {
            caller: &input.caller,
            tool,
            arguments,
            masked,
            destination,
            second_person,
        })
    });
    Ok(Checked { approval, fields: fields.map(Box::new), cursors, given, ..checked })
}

/// The call of a tool that is a script, which has no source and no request.
pub struct CheckedScript<'a> {
    pub call: Call<'a>,
    /// Canonical JSON.
    pub arguments: String,
    pub approval: Option<Box<ApprovalRequest<'a>>>,
    pub fields: Option<Fields>,
    authorized: Authorized<'a>,
    given: &'a [u8],
}

pub fn check_script<'a>(
    authorized: Authorized<'a>,
    given: &'a [u8],
    imposed: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<CheckedScript<'a>, CallError> {
    let (call @ Call { input, tool }, (bound, cursors, fields)) =
        (authorized.call, read(authorized, given, imposed, detail)?);
    let arguments = bound.canonical();
    let approval = tool.needs_approval(&bound, &authorized.facts).then(|| {
        Box::new(ApprovalRequest {
            caller: &input.caller,
            tool,
            arguments: arguments.clone(),
            masked: cursors.masked(&bound),
            destination: authorized.surface.script_destination(),
            second_person: tool.second_person(&bound, &authorized.facts),
        })
    });
    Ok(CheckedScript { call, arguments, approval, fields, authorized, given })
}

/// The arguments as they will be used, the cursors in them, and the fields that `_fields` asks for.
fn read(
    authorized: Authorized<'_>,
    given: &[u8],
    imposed: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<(Arguments, OpenedCursors, Option<Fields>), CallError> {
    let mut values = parse(given)?;
    let fields = authorized
        .call
        .tool
        .reply()
        .take_fields(&mut values)
        .map_err(|invalid| explain(invalid.into(), detail))?;
    values.extend(imposed);
    let (arguments, cursors) = bind(authorized, values, detail)?;
    Ok((arguments, cursors, fields))
}

pub fn parse(arguments: &[u8]) -> Result<Map<String, Value>, CallError> {
    if arguments.is_empty() {
        return Ok(Map::new());
    }
    doorward_json::parse_object(arguments)
        .map_err(|error| CallError::invalid(format!("The arguments must be a JSON object: {error}")))
}

/// The arguments as they will be sent, if the rules allow them.
pub fn bind(
    Authorized { call, source, facts, surface, .. }: Authorized<'_>,
    mut given: Map<String, Value>,
    detail: &mut CallDetail,
) -> Result<(Arguments, OpenedCursors), CallError> {
    let (tool, from_client) = (call.tool, source.map_or(Ok(()), |source| source.upstream.check(call)));
    from_client.map_err(|rejection| CallError::rejected(Reason::InvalidArguments, rejection))?;
    let cursors = match tool.seals_cursors() {
        true => {
            surface.cursors.open(tool, &facts, &mut given).map_err(|it| CallError::invalid(it.to_string()))?
        }
        false => OpenedCursors::default(),
    };
    let arguments = tool.arguments(given, &facts).map_err(|error| explain(error, detail))?;
    // Only now: a secret under a misspelt name would have slipped past its redaction.
    if tool.exposure().audit_arguments {
        detail.arguments = audited(tool, &arguments);
        detail.arguments.iter_mut().for_each(|Json(recorded)| cursors.mask(recorded));
    }
    tool.permit(&arguments, &facts).map_err(|error| explain(error, detail))?;
    Ok((arguments, cursors))
}

/// Adds what the source takes from the caller. Only a tool can need approval, so a prompt or resource ends here.
pub fn address<'a>(
    authorized: Authorized<'a>,
    request: Result<Request, ArgumentsError>,
    detail: &mut CallDetail,
) -> Result<Checked<'a>, CallError> {
    let Authorized { call, source, facts, .. } = authorized;
    let source = source.ok_or_else(|| unknown(Reason::UnknownTool, UNKNOWN_FEATURE))?;
    let mut request = request.map_err(|invalid| explain(invalid.into(), detail))?;
    source.address(&mut request, &facts).map_err(|error| explain(error, detail))?;
    Ok(Checked {
        call,
        source,
        request,
        approval: None,
        fields: None,
        cursors: OpenedCursors::default(),
        authorized,
        given: b"",
    })
}

fn explain(error: PolicyError, detail: &mut CallDetail) -> CallError {
    let message = error.to_string();
    match error {
        PolicyError::Invalid(_) => CallError::invalid(message),
        PolicyError::Attribute(fact, _) => {
            detail.fact = Some(fact.to_string());
            CallError::forbidden(Reason::Fact, message)
        }
        PolicyError::Rule { rule, .. } => {
            detail.rule = Some(rule);
            CallError::forbidden(Reason::Rule, message)
        }
    }
}

fn audited(tool: &Tool, arguments: &Arguments) -> Option<Json> {
    let json = serde_json::to_vec(arguments).ok()?.into();
    Some(Json(match tool.argument_redactions().strip(&json) {
        Some(json) if json.len() > MAX_AUDITED_BYTES => format!("left out: {} bytes", json.len()).into(),
        Some(json) => doorward_json::parse(json).ok()?,
        None => "left out: they could not be redacted".into(),
    }))
}
