//! Calls one method of one gRPC server.

mod json;
mod reflection;
mod status;
mod stream;
mod wire;

use std::{sync::Arc, time::Duration};

use doorward_catalog::{GrpcRequest, SourceInfo};
use doorward_support::outbound;
use doorward_trace::rpc::SourceCall;
use http::HeaderValue;
use prost_reflect::MethodDescriptor;
use tokio::time::{Instant, timeout_at};
use tonic::Code;

pub use self::{reflection::describe, stream::StreamLimits};
use self::{
    status::Status,
    stream::{Cut, Gathered},
    wire::{Answer, Fault, Next},
};
use super::{Failure, Part, Reply, from_caller::FromCaller};
use crate::{Settings, SetupError, SourceSettings, credential::Credential};

/// `grpc-timeout` has at most eight digits.
const MAX_TIMEOUT_MILLIS: u128 = 99_999_999;
const UNARY: StreamLimits = StreamLimits { max_messages: 1, max_bytes: usize::MAX, max_time: Duration::MAX };

pub struct Server {
    client: reqwest::Client,
    name: String,
    pub(super) from_caller: FromCaller,
    timeout: Duration,
    max_reply_bytes: usize,
    stream: StreamLimits,
}

/// Why no more messages are read.
enum End {
    Status(Status),
    Cut(Cut),
    Unreadable,
}

impl Server {
    pub fn new(
        SourceInfo { name, base_url, .. }: &SourceInfo,
        source: &SourceSettings,
        settings: &Settings,
    ) -> Result<Self, SetupError> {
        let address = base_url.as_ref().ok_or_else(|| SetupError::at(name, "grpc", "give an address"))?;
        Ok(Self {
            client: wire::client(address, settings)?,
            name: name.clone(),
            from_caller: FromCaller::new(name, source)?,
            timeout: source.timeout.min(Duration::from_millis(MAX_TIMEOUT_MILLIS as u64)),
            max_reply_bytes: source.max_reply_bytes,
            stream: source.stream,
        })
    }

    pub async fn send(
        &self,
        GrpcRequest { method, http }: GrpcRequest,
        credential: &Arc<Credential>,
    ) -> Result<Reply, Failure> {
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

        let mut gathered = Gathered::default();
        let end = match timeout_at(deadline, Answer::to(request, &self.client)).await {
            Ok(Ok(answer)) => {
                let read = timeout_at(deadline, self.read(answer, &method, limits, &mut gathered)).await;
                match read {
                    // The server has the same deadline, and may be the first to notice it.
                    Ok(Ok(End::Status(status))) if !status.is_ok() && Instant::now() >= deadline => {
                        Ok(End::Cut(Cut::Time(time)))
                    }
                    Ok(end) => end,
                    Err(_) => Ok(End::Cut(Cut::Time(time))),
                }
            }
            Ok(Err(fault)) => Err(self.failure(fault)),
            Err(_) => Err(Failure::TimedOut(time)),
        };
        span.ended(match &end {
            Ok(End::Status(status)) => status.code,
            Ok(End::Cut(_)) if method.is_server_streaming() => Code::Ok,
            Ok(End::Cut(Cut::Time(_))) | Err(Failure::TimedOut(_)) => Code::DeadlineExceeded,
            Ok(_) => Code::Internal,
            Err(_) => Code::Unavailable,
        });
        reply(&method, gathered, end?, credential)
    }

    async fn read(
        &self,
        mut answer: Answer,
        method: &MethodDescriptor,
        limits: &StreamLimits,
        gathered: &mut Gathered,
    ) -> Result<End, Failure> {
        loop {
            let bytes = match answer.next(self.max_reply_bytes).await {
                Ok(Next::Message(bytes)) => bytes,
                Ok(Next::End(status)) => return Ok(End::Status(status)),
                Err(Fault::TooLarge) => return Ok(End::Cut(Cut::Bytes(self.max_reply_bytes))),
                Err(fault) => return Err(self.failure(fault)),
            };
            let Some(message) = json::read(method.output(), bytes) else { return Ok(End::Unreadable) };
            if let Err(cut) = gathered.add(message, limits) {
                return Ok(End::Cut(cut));
            }
        }
    }

    fn failure(&self, fault: Fault) -> Failure {
        let (cause, failure) = match fault {
            Fault::Transport(error) if error.is_connect() => {
                (outbound::describe(&error), Failure::Unreachable)
            }
            Fault::Transport(error) => (outbound::describe(&error), Failure::Broken),
            Fault::Malformed(cause) => (cause.to_owned(), Failure::Broken),
            Fault::TooLarge => return Failure::TooLarge(self.max_reply_bytes),
        };
        tracing::warn!(source = self.name, cause, "the API call failed");
        failure
    }
}

fn reply(
    method: &MethodDescriptor,
    gathered: Gathered,
    end: End,
    credential: &Arc<Credential>,
) -> Result<Reply, Failure> {
    let part = |json: Vec<u8>| Part { media_type: None, bytes: json.into() };
    let success = |parts| Reply {
        succeeded: true,
        is_in_doubt: false,
        status: Code::Ok as u32,
        summary: "The API answered.".to_owned(),
        hints: String::new(),
        parts,
        credential: Arc::clone(credential),
    };
    let is_stream = method.is_server_streaming();
    Ok(match end {
        End::Status(status) if !status.is_ok() => {
            let so_far = (is_stream && gathered.count > 0).then(|| gathered.into_result(false, None));
            let parts =
                std::iter::once(status.to_json(method.parent_pool())).chain(so_far).map(part).collect();
            Reply {
                succeeded: false,
                is_in_doubt: status.is_in_doubt(),
                status: status.code as u32,
                summary: status.summary(),
                ..success(Ok(parts))
            }
        }
        End::Status(_) if is_stream => success(Ok(vec![part(gathered.into_result(true, None))])),
        End::Cut(cut) if is_stream => success(Ok(vec![part(gathered.into_result(false, Some(&cut)))])),
        End::Status(_) if gathered.count == 1 => success(Ok(vec![part(gathered.json)])),
        End::Cut(Cut::Time(time)) => return Err(Failure::TimedOut(time)),
        End::Cut(Cut::Bytes(limit)) => success(Err(Failure::TooLarge(limit))),
        End::Status(_) | End::Cut(Cut::Count(_)) | End::Unreadable => success(Err(Failure::Unreadable)),
    })
}
