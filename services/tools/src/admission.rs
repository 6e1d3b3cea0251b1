//! The steps from a call as it was asked for to a request that may be sent. None of them has any effect.

use std::collections::BTreeSet;

use doorward_catalog::{Access, Arguments, ArgumentsError, Caller, PolicyError, Request, Tool};
use doorward_proto::tools::v1::{Reason, Rejection};
use serde_json::{Map, Value};

use crate::surface::Surface;

/// Audit rows are committed in groups, which must stay small.
const MAX_AUDITED_BYTES: usize = 8 << 10;

pub struct Admission<'a> {
    surface: &'a Surface,
    caller: Caller<'a>,
    /// For the audit row.
    detail: Map<String, Value>,
    /// The canonical arguments that were last admitted, if a person must approve them.
    pub to_approve: Option<String>,
}

impl<'a> Admission<'a> {
    pub fn new(surface: &'a Surface, caller: Caller<'a>) -> Self {
        Self { surface, caller, detail: Map::new(), to_approve: None }
    }

    /// `imposed` takes the place of the caller's arguments of the same names.
    pub fn admit(
        &mut self,
        tool: &Tool,
        arguments: &[u8],
        imposed: Map<String, Value>,
    ) -> Result<Request, Rejection> {
        let mut given = parse(arguments)?;
        given.extend(imposed);
        let arguments = self.check(tool, given)?;
        self.to_approve = tool.needs_approval(&arguments, &self.caller).then(|| arguments.canonical());
        self.address(tool, tool.request(arguments))
    }

    /// Adds to the audit row's detail.
    pub fn note(&mut self, key: &str, value: &str) {
        self.detail.insert(key.to_owned(), value.into());
    }

    /// A JSON object, or empty.
    pub fn detail(&self) -> String {
        if self.detail.is_empty() { String::new() } else { Value::from(self.detail.clone()).to_string() }
    }

    pub fn authorize(&self, name: &str) -> Result<&'a Tool, Rejection> {
        let allowed =
            |tool: &'a Tool| Some(self.allow(name, tool.access(&self.caller), [tool])?.map(|()| tool));
        let unknown = || Err(rejection(Reason::UnknownTool, format!("Unknown tool: {name:.128}")));
        self.surface.catalog.get(name).and_then(allowed).unwrap_or_else(unknown)
    }

    /// `None` if what is called `name` is hidden. Using it takes the scopes of each of `tools`.
    pub fn allow(
        &self,
        name: &str,
        access: Access,
        tools: impl IntoIterator<Item = &'a Tool>,
    ) -> Option<Result<(), Rejection>> {
        match access {
            Access::Allowed => Some(Ok(())),
            Access::NeedsScope => {
                let scopes = BTreeSet::from_iter(tools.into_iter().flat_map(|tool| &tool.exposure().scopes));
                let lacking =
                    scopes.iter().map(|scope| scope.as_str()).filter(|scope| !self.caller.has_scope(scope));
                let lacking = Vec::from_iter(lacking).join(" and ");
                let message = format!("{name} needs the scope {lacking}, which this token does not have.");
                Some(Err(Rejection {
                    scopes: scopes.into_iter().cloned().collect(),
                    ..rejection(Reason::InsufficientScope, message)
                }))
            }
            Access::Hidden => None,
        }
    }

    /// Binds and validates the arguments, and applies the rules that read them.
    pub fn check(&mut self, tool: &Tool, given: Map<String, Value>) -> Result<Arguments, Rejection> {
        let arguments = tool.arguments(given, &self.caller).map_err(|refusal| self.explain(refusal))?;
        // Only now: a secret under a misspelt name would have slipped past its redaction.
        if tool.exposure().audit_arguments {
            self.detail.insert("arguments".to_owned(), audited(tool, &arguments));
        }
        tool.permit(&arguments, &self.caller).map_err(|refusal| self.explain(refusal))?;
        Ok(arguments)
    }

    /// Adds what the tool's source takes from the caller.
    pub fn address(
        &mut self,
        tool: &Tool,
        request: Result<Request, ArgumentsError>,
    ) -> Result<Request, Rejection> {
        let mut request = request.map_err(|invalid| self.explain(invalid.into()))?;
        let addressed = self.surface.upstreams[tool.source()].address(&mut request, &self.caller);
        addressed.map(|()| request).map_err(|refusal| self.explain(refusal))
    }

    fn explain(&mut self, refusal: PolicyError) -> Rejection {
        let message = refusal.to_string();
        let (key, cause) = match refusal {
            PolicyError::Invalid(_) => return rejection(Reason::InvalidArguments, message),
            PolicyError::Attribute(fact, _) => ("fact", fact.to_string()),
            PolicyError::Rule { rule, .. } => ("rule", rule),
        };
        self.detail.insert(key.to_owned(), cause.into());
        rejection(Reason::Forbidden, message)
    }
}

pub fn parse(arguments: &[u8]) -> Result<Map<String, Value>, Rejection> {
    if arguments.is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_slice(arguments).map_err(|error| {
        rejection(Reason::InvalidArguments, format!("The arguments must be a JSON object: {error}"))
    })
}

/// Adds to the detail of an audit row, which is a JSON object or empty.
pub fn annotate(detail: &mut String, key: &str, value: &str) {
    let mut fields: Map<String, Value> = serde_json::from_str(detail).unwrap_or_default();
    fields.insert(key.to_owned(), value.into());
    *detail = Value::from(fields).to_string();
}

fn audited(tool: &Tool, arguments: &Arguments) -> Value {
    let json = serde_json::to_vec(arguments).unwrap_or_default().into();
    match tool.argument_redactions().strip(&json) {
        Some(json) if json.len() > MAX_AUDITED_BYTES => format!("left out: {} bytes", json.len()).into(),
        Some(json) => serde_json::from_slice(&json).unwrap_or_default(),
        None => "left out: they could not be redacted".into(),
    }
}

pub fn rejection(reason: Reason, message: String) -> Rejection {
    Rejection { reason: reason.into(), message, scopes: Vec::new() }
}
