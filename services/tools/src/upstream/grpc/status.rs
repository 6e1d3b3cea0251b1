//! How a call ended, and what a model can do about it.

use std::sync::LazyLock;

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use doorward_trace::rpc::code_name;
use http::{HeaderMap, HeaderValue, StatusCode};
use percent_encoding::percent_decode;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use prost_types::Any;
use serde_json::{Value, json};
use tonic::Code;

use super::json;

/// `google.rpc.BadRequest` and the like, which servers send without listing them.
static STANDARD_DETAILS: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut pool = DescriptorPool::global();
    _ = pool.decode_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET);
    pool
});

pub struct Status {
    pub code: Code,
    pub message: String,
    details: Vec<Any>,
}

impl Status {
    /// tonic's own reader panics on details that are not base64.
    pub fn in_headers(headers: &HeaderMap) -> Option<Self> {
        let text = |name: &str| headers.get(name).map(HeaderValue::as_bytes);
        let details = text("grpc-status-details-bin").and_then(|text| {
            let bytes = BASE64_STANDARD_NO_PAD.decode(text.split(|byte| *byte == b'=').next()?).ok()?;
            Some(tonic_types::pb::Status::decode(&*bytes).ok()?.details)
        });
        Some(Self {
            code: Code::from_bytes(text("grpc-status")?),
            message: percent_decode(text("grpc-message").unwrap_or_default()).decode_utf8_lossy().into(),
            details: details.unwrap_or_default(),
        })
    }

    /// For an answer from a proxy (<https://github.com/grpc/grpc/blob/master/doc/http-grpc-status-mapping.md>).
    pub fn of_http(status: StatusCode) -> Self {
        let code = match status.as_u16() {
            400 => Code::Internal,
            401 => Code::Unauthenticated,
            403 => Code::PermissionDenied,
            404 => Code::Unimplemented,
            429 | 502..=504 => Code::Unavailable,
            _ => Code::Unknown,
        };
        Self { code, message: format!("the answer was HTTP {status}, and not gRPC"), details: Vec::new() }
    }

    pub fn is_ok(&self) -> bool {
        self.code == Code::Ok
    }

    /// These can come from a proxy or a library, after the service has acted.
    pub fn is_in_doubt(&self) -> bool {
        use Code::{Cancelled, DataLoss, DeadlineExceeded, Internal, Unavailable, Unknown};
        matches!(self.code, Cancelled | DataLoss | DeadlineExceeded | Internal | Unavailable | Unknown)
    }

    pub fn summary(&self) -> String {
        let advice = match self.code {
            Code::InvalidArgument | Code::OutOfRange => " Correct the arguments before calling again.",
            Code::NotFound => " Check the names and ids in the arguments.",
            Code::AlreadyExists => " Use what exists, or choose another name.",
            Code::FailedPrecondition => " Something else must change before this call can work.",
            Code::Aborted => " It met another change; read the current state before trying again.",
            Code::ResourceExhausted => " A quota or limit was reached; wait, or ask for less.",
            Code::PermissionDenied => " This caller may not do that, so repeating it will not help.",
            Code::Unauthenticated => " It did not accept the credential.",
            Code::Unimplemented => " The API does not serve this method.",
            Code::Unavailable | Code::DeadlineExceeded => " This may pass.",
            _ => "",
        };
        format!("The API answered {}.{advice}", code_name(self.code))
    }

    /// As `google.rpc.Status` is in JSON, but with the code's name.
    pub fn to_json(&self, pool: &DescriptorPool) -> Vec<u8> {
        let mut status = json!({ "code": code_name(self.code), "message": self.message });
        if !self.details.is_empty() {
            let readable = |detail| in_json(detail, pool).or_else(|| in_json(detail, &STANDARD_DETAILS));
            let each =
                self.details.iter().map(|it| readable(it).unwrap_or_else(|| json!({ "@type": it.type_url })));
            status["details"] = each.collect();
        }
        status.to_string().into()
    }
}

fn in_json(detail: &Any, pool: &DescriptorPool) -> Option<Value> {
    let any =
        DynamicMessage::decode(pool.get_message_by_name("google.protobuf.Any")?, &*detail.encode_to_vec());
    doorward_json::parse(&json::write(&any.ok()?)?).ok()
}
