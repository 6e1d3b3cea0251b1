//! Calls one method of one gRPC server.

mod json;
mod reflection;
mod status;
mod stream;
mod wire;

use std::{sync::Arc, time::Duration};

use doorward_catalog::GrpcRequest;
use doorward_trace::rpc::SourceCall;
use http::HeaderValue;
use prost_reflect::MethodDescriptor;
use tokio::time::{Instant, timeout_at};
use tonic::Code;

pub use self::reflection::describe;
use self::{
    status::Status,
    stream::{Limit, MessageBuffer},
    wire::{Next, ResponseStream, WireError},
};
use super::{
    error::UpstreamError,
    reply::{self, Delivery, Reply},
};
use crate::{
    content::Part,
    credential::Credential,
    settings::{GrpcSettings, Settings, SetupError, SourceSettings, StreamLimits},
};

/// `grpc-timeout` has at most eight digits.
const MAX_TIMEOUT_MILLIS: u128 = 99_999_999;
const UNARY: StreamLimits = StreamLimits { max_messages: 1, max_bytes: usize::MAX, max_time: Duration::MAX };

pub struct Server {
    pub(super) client: reqwest::Client,
    name: String,
    timeout: Duration,
    max_reply_bytes: usize,
    stream: StreamLimits,
}

/// Why no more messages are read.
enum End {
    Status(Status),
    Cut(Limit),
    Unreadable,
    NoMemory,
}

impl Server {
    pub fn new(
        source: &SourceSettings,
        grpc: &GrpcSettings,
        settings: &Settings,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            client: wire::client(&grpc.url, settings)?,
            name: source.name.clone(),
            timeout: source.timeout.min(Duration::from_millis(MAX_TIMEOUT_MILLIS as u64)),
            max_reply_bytes: source.max_reply_bytes,
            stream: grpc.stream,
        })
    }

    pub async fn send(
        &self,
        GrpcRequest { method, http }: GrpcRequest,
        credential: &Arc<Credential>,
    ) -> Result<Reply, UpstreamError> {
        let limits = if method.is_server_streaming() { &self.stream } else { &UNARY };
        let time = limits.max_time.min(self.timeout);
        let deadline = Instant::now() + time;
        let mut request = wire::request(http);
        credential.apply(&mut request);
        if let Ok(value) = HeaderValue::try_from(format!("{}m", self.timeout.as_micros().div_ceil(1000))) {
            request.headers_mut().insert("grpc-timeout", value);
        }
        let span = SourceCall::start(&self.name, request.url(), || {
            format!("{}/{}", method.parent_service().full_name(), method.name())
        });
        span.inject(request.headers_mut());

        let mut buffer = MessageBuffer::default();
        let end = match timeout_at(deadline, ResponseStream::open(request, &self.client)).await {
            Ok(Ok(answer)) => {
                let read = timeout_at(deadline, self.read(answer, &method, limits, &mut buffer)).await;
                match read {
                    // The server has the same deadline, and may be the first to notice it.
                    Ok(Ok(End::Status(status))) if !status.is_ok() && Instant::now() >= deadline => {
                        Ok(End::Cut(Limit::Time(time)))
                    }
                    Ok(end) => end,
                    Err(_) => Ok(End::Cut(Limit::Time(time))),
                }
            }
            Ok(Err(error)) => Err(self.upstream_error(error)),
            Err(_) => Err(UpstreamError::TimedOut(time)),
        };
        span.ended(match &end {
            Ok(End::Status(status)) => status.code,
            Ok(End::Cut(_)) if method.is_server_streaming() => Code::Ok,
            Ok(End::Cut(Limit::Time(_))) | Err(UpstreamError::TimedOut(_)) => Code::DeadlineExceeded,
            Ok(_) => Code::Internal,
            Err(_) => Code::Unavailable,
        });
        reply(&method, buffer, end?, credential)
    }

    async fn read(
        &self,
        mut answer: ResponseStream,
        method: &MethodDescriptor,
        limits: &StreamLimits,
        buffer: &mut MessageBuffer,
    ) -> Result<End, UpstreamError> {
        loop {
            let bytes = match answer.next(self.max_reply_bytes).await {
                Ok(Next::Message(bytes)) => bytes,
                Ok(Next::End(status)) => return Ok(End::Status(status)),
                Err(WireError::TooLarge) => return Ok(End::Cut(Limit::Bytes(self.max_reply_bytes))),
                Err(WireError::NoMemory) => return Ok(End::NoMemory),
                Err(error) => return Err(self.upstream_error(error)),
            };
            let Some(message) = json::read(method.output(), bytes) else { return Ok(End::Unreadable) };
            if crate::memory::reserve_for_reply(buffer.json.len() + message.len()).await.is_err() {
                return Ok(End::NoMemory);
            }
            if let Err(limit) = buffer.add(message, limits) {
                return Ok(End::Cut(limit));
            }
        }
    }

    fn upstream_error(&self, error: WireError) -> UpstreamError {
        match error {
            WireError::Transport(error) => UpstreamError::from_transport(&error, &self.name, self.timeout),
            WireError::TooLarge => UpstreamError::TooLarge(self.max_reply_bytes),
            WireError::NoMemory => UpstreamError::NoMemory,
            WireError::Malformed(cause) => {
                tracing::warn!(source = self.name, cause, "the API call failed");
                UpstreamError::Broken
            }
        }
    }
}

fn reply(
    method: &MethodDescriptor,
    buffer: MessageBuffer,
    end: End,
    credential: &Arc<Credential>,
) -> Result<Reply, UpstreamError> {
    let part = |json: Vec<u8>| Part { media_type: None, bytes: json.into() };
    let success = |parts| Reply {
        delivery: Delivery::Succeeded,
        status: reply::Status::Grpc(Code::Ok),
        summary: "The API answered.".to_owned(),
        head: None,
        hints: String::new(),
        parts,
        credential: Arc::clone(credential),
    };
    let is_stream = method.is_server_streaming();
    Ok(match end {
        End::Status(status) if !status.is_ok() => {
            let so_far = (is_stream && buffer.count > 0).then(|| buffer.into_result(false, None));
            let parts =
                std::iter::once(status.to_json(method.parent_pool())).chain(so_far).map(part).collect();
            Reply {
                delivery: if status.is_in_doubt() { Delivery::InDoubt } else { Delivery::Failed },
                status: reply::Status::Grpc(status.code),
                summary: status.summary(),
                ..success(Ok(parts))
            }
        }
        End::Status(_) if is_stream => success(Ok(vec![part(buffer.into_result(true, None))])),
        End::Cut(limit) if is_stream => success(Ok(vec![part(buffer.into_result(false, Some(&limit)))])),
        End::Status(_) if buffer.count == 1 => success(Ok(vec![part(buffer.json)])),
        End::Cut(Limit::Time(time)) => return Err(UpstreamError::TimedOut(time)),
        End::NoMemory => success(Err(UpstreamError::NoMemory)),
        End::Cut(Limit::Bytes(limit)) => success(Err(UpstreamError::TooLarge(limit))),
        End::Status(_) | End::Cut(Limit::Count(_)) | End::Unreadable => {
            success(Err(UpstreamError::Unreadable))
        }
    })
}
