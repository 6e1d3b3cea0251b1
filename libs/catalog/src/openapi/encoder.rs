//! An operation's way from arguments to an HTTP request.

use std::sync::Arc;

use serde_json::Value;

use super::media::{self, Kind};
use crate::arguments::{Inputs, Signature, Target};
use crate::policy::ArgumentInfo;
use crate::request::{Endpoint, Routes, Style};
use crate::schema::Schemas;
use crate::{CatalogError, SourceSpec, ToolRules};

pub(crate) struct HttpEncoderBuilder {
    pub inputs: Inputs,
    pub endpoint: Endpoint,
    pub schemas: Arc<Schemas>,
    pub routes: Arc<Routes>,
}

#[derive(Debug)]
pub(crate) struct HttpOperation {
    pub signature: Signature,
    pub endpoint: Endpoint,
}

impl HttpEncoderBuilder {
    pub fn build(
        mut self,
        tool: &str,
        rules: &ToolRules,
        spec: &SourceSpec,
    ) -> Result<(HttpOperation, Value), CatalogError> {
        let (signature, schema) = Signature::new(self.inputs, &self.schemas, tool, rules, spec)?;
        self.endpoint.guard_route(signature.parameters().map(|(_, parameter)| parameter), &self.routes);
        Ok((HttpOperation { signature, endpoint: self.endpoint }, schema))
    }
}

impl HttpOperation {
    pub fn argument_infos(&self) -> Vec<ArgumentInfo> {
        let argument = |(name, target, is_required): (&String, &Target, bool)| {
            let (is_envelope, is_opaque) = match target {
                Target::Body => (true, self.endpoint.verbatim_body_type().is_some_and(has_fields)),
                Target::Parameter(parameter) => match parameter.encoding.style {
                    Style::WholeForm(_) => (true, false),
                    Style::WholeQuery { json } => (true, !json),
                    _ => (false, false),
                },
                Target::Field(_) => (false, false),
            };
            ArgumentInfo {
                name: name.clone(),
                wire_name: target.wire_name().into(),
                is_required,
                is_envelope,
                is_opaque,
            }
        };
        self.signature.targets().map(argument).collect()
    }
}

/// Whether an API parses a body of this type, rather than keeping it as a file or as prose.
fn has_fields(media_type: &str) -> bool {
    let is_prose = ["text/plain", "text/markdown", "text/html"].iter().any(|it| media_type.starts_with(it));
    let is_packed = ["protobuf", "msgpack", "cbor"].iter().any(|format| media_type.contains(format));
    is_packed || (!is_prose && media::kind(media_type) != Kind::Binary)
}
