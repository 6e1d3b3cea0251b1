//! A method's way from arguments to a gRPC request.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use prost::Message;
use prost_reflect::{DynamicMessage, MethodDescriptor};
use serde_json::{Map, Value};
use url::Url;

use super::{arguments, mismatch};
use crate::arguments::{Inputs, Signature, Target};
use crate::policy::ArgumentInfo;
use crate::schema::Schemas;
use crate::{ArgumentsError, CatalogError, HttpRequest, SourceSpec, ToolRules};

const ACCEPT_ENCODING: HeaderName = HeaderName::from_static("grpc-accept-encoding");

/// A call that lacks only its deadline and the API's credential.
#[derive(Debug, Clone)]
pub struct GrpcRequest {
    pub method: MethodDescriptor,
    pub http: HttpRequest,
}

impl GrpcRequest {
    /// Frames `messages` as gRPC over HTTP/2 does: a byte that says "not compressed", then the length.
    pub fn framed(url: Url, messages: &[impl Message]) -> HttpRequest {
        let mut body = Vec::new();
        for message in messages.iter().map(Message::encode_to_vec) {
            body.push(0);
            body.extend(u32::try_from(message.len()).unwrap_or(u32::MAX).to_be_bytes());
            body.extend(message);
        }
        let headers = [
            (CONTENT_TYPE, "application/grpc"),
            (TE, "trailers"),
            (ACCEPT_ENCODING, "identity,gzip,deflate"),
        ];
        let headers =
            HeaderMap::from_iter(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
        HttpRequest { method: Method::POST, url, headers, body: Some(Bytes::from(body)) }
    }
}

pub(crate) struct GrpcEncoderBuilder {
    pub method: MethodDescriptor,
    pub url: Url,
    pub inputs: Inputs,
    pub schemas: Arc<Schemas>,
}

#[derive(Debug)]
pub(crate) struct GrpcOperation {
    method: MethodDescriptor,
    url: Url,
    pub signature: Signature,
}

impl GrpcEncoderBuilder {
    pub fn build(
        self,
        tool: &str,
        rules: &ToolRules,
        spec: &SourceSpec,
    ) -> Result<(GrpcOperation, Value), CatalogError> {
        let Self { method, url, inputs, schemas } = self;
        let (signature, schema) = Signature::new(inputs, &schemas, tool, rules, spec)?;
        Ok((GrpcOperation { method, url, signature }, schema))
    }
}

impl GrpcOperation {
    pub fn argument_infos(&self) -> Vec<ArgumentInfo> {
        let argument = |(name, target, is_required): (&String, &Target, bool)| ArgumentInfo {
            name: name.clone(),
            wire_name: target.wire_name().into(),
            is_required,
            is_envelope: matches!(target, Target::Body),
            is_opaque: false,
        };
        self.signature.targets().map(argument).collect()
    }

    pub fn check_constants(&self, mut constants: Map<String, Value>) -> Result<(), String> {
        arguments::normalize(&self.method.input(), &mut constants).map_err(|invalid| invalid.to_string())?;
        self.signature.check_constants(constants)
    }

    pub fn check(&self, mut given: Map<String, Value>) -> Result<Map<String, Value>, ArgumentsError> {
        arguments::normalize(&self.method.input(), &mut given)?;
        self.signature.check(given)
    }

    pub fn encode(&self, checked: Map<String, Value>) -> Result<GrpcRequest, ArgumentsError> {
        let (request, body) =
            (self.method.input(), self.signature.distribute(checked).body.unwrap_or_default());
        let message = DynamicMessage::deserialize(request.clone(), &body)
            .map_err(|_| mismatch::explain(&request, &body))?;
        Ok(GrpcRequest {
            method: self.method.clone(),
            http: GrpcRequest::framed(self.url.clone(), &[message]),
        })
    }
}
