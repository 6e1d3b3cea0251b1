//! Asks a server for its descriptors.

use std::collections::BTreeSet;

use bytes::Bytes;
use doorward_catalog::{GrpcRequest, MAX_DOCUMENT_BYTES, ReflectionDocument};
use doorward_support::outbound;
use doorward_trace::rpc::code_name;
use prost::Message;
use reqwest::Client;
use tonic::Code;
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, ServerReflectionResponse, server_reflection_request::MessageRequest,
    server_reflection_response::MessageResponse,
};
use url::Url;

use super::{
    status::Status,
    wire::{self, Next, ResponseStream, WireError},
};
use crate::{credential::Credential, settings::Settings};

/// Their messages are the same.
const VERSIONS: [&str; 2] = ["v1", "v1alpha"];

#[derive(thiserror::Error, Debug)]
enum ReflectionError {
    #[error("the server has no reflection; turn it on, or set `descriptor_set` or `protos`")]
    Absent,
    #[error("{0}")]
    Other(String),
}

/// The source's document: [`ReflectionDocument`], as JSON.
pub async fn describe(address: &Url, credential: &Credential, settings: &Settings) -> Result<Bytes, String> {
    let client = wire::client(address, settings).map_err(|error| error.to_string())?;
    for version in VERSIONS {
        let (mut url, base) = (address.clone(), address.path().trim_end_matches('/'));
        url.set_path(&format!("{base}/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"));
        match (ReflectionClient { client: &client, credential, url, bytes_left: MAX_DOCUMENT_BYTES })
            .run()
            .await
        {
            Ok(reflected) => {
                return serde_json::to_vec(&reflected).map(Bytes::from).map_err(|it| it.to_string());
            }
            Err(ReflectionError::Absent) => {}
            Err(ReflectionError::Other(cause)) => return Err(cause),
        }
    }
    Err(ReflectionError::Absent.to_string())
}

struct ReflectionClient<'a> {
    client: &'a Client,
    credential: &'a Credential,
    url: Url,
    bytes_left: usize,
}

impl ReflectionClient<'_> {
    async fn run(mut self) -> Result<ReflectionDocument, ReflectionError> {
        let listed = match self.ask(vec![MessageRequest::ListServices(String::new())]).await?.pop() {
            Some(MessageResponse::ListServicesResponse(list)) => list.service,
            _ => return Err(ReflectionError::Other("reflection did not list the services".to_owned())),
        };
        let mut reflected = ReflectionDocument::new(listed.into_iter().map(|service| service.name));
        let mut questions: Vec<_> =
            reflected.services().cloned().map(MessageRequest::FileContainingSymbol).collect();
        let mut asked = BTreeSet::new();
        // Some servers send a file's imports with it, and some wait to be asked. What one lacks is passed over
        // here, and reported by the catalogue if it is needed.
        while !questions.is_empty() {
            let mut imports = Vec::new();
            for answer in self.ask(questions).await? {
                let MessageResponse::FileDescriptorResponse(files) = answer else { continue };
                for file in files.file_descriptor_proto {
                    imports.extend(reflected.add(&file)?);
                }
            }
            imports.retain(|name| !reflected.has(name) && asked.insert(name.clone()));
            questions = imports.into_iter().map(MessageRequest::FileByFilename).collect();
        }
        Ok(reflected)
    }

    async fn ask(&mut self, questions: Vec<MessageRequest>) -> Result<Vec<MessageResponse>, ReflectionError> {
        let wrap =
            |question| ServerReflectionRequest { host: String::new(), message_request: Some(question) };
        let (questions, mut answers) = (Vec::from_iter(questions.into_iter().map(wrap)), Vec::new());
        while answers.len() < questions.len() {
            let status = self.stream(&questions[answers.len()..], &mut answers).await?;
            match status.code {
                Code::Ok => break,
                // tonic ends the stream at the first thing that it lacks.
                Code::NotFound => answers.push(None),
                Code::Unimplemented => return Err(ReflectionError::Absent),
                code => {
                    return Err(ReflectionError::Other(format!(
                        "reflection answered {}: {:.200}",
                        code_name(code),
                        status.message
                    )));
                }
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }

    async fn stream(
        &mut self,
        questions: &[ServerReflectionRequest],
        answers: &mut Vec<Option<MessageResponse>>,
    ) -> Result<Status, ReflectionError> {
        let mut request = wire::request(GrpcRequest::framed(self.url.clone(), questions));
        self.credential.apply(&mut request);
        let mut answer = ResponseStream::open(request, self.client).await?;
        loop {
            match answer.next(self.bytes_left).await? {
                Next::End(status) => return Ok(status),
                Next::Message(bytes) => {
                    let cost = bytes.len() + size_of::<MessageResponse>();
                    self.bytes_left = self.bytes_left.checked_sub(cost).ok_or(WireError::TooLarge)?;
                    answers.push(ServerReflectionResponse::decode(bytes)?.message_response);
                }
            }
        }
    }
}

impl From<WireError> for ReflectionError {
    fn from(error: WireError) -> Self {
        Self::Other(match error {
            WireError::Transport(error) if error.is_connect() => outbound::describe(&error),
            WireError::Transport(error) => {
                format!("{}; is this a gRPC server, and does it use TLS?", outbound::describe(&error))
            }
            WireError::TooLarge | WireError::NoMemory => {
                format!("its descriptors are larger than {} MiB", MAX_DOCUMENT_BYTES >> 20)
            }
            WireError::Malformed(cause) => cause.to_owned(),
        })
    }
}

impl From<prost::DecodeError> for ReflectionError {
    fn from(error: prost::DecodeError) -> Self {
        Self::Other(format!("reflection's answer cannot be read: {error}"))
    }
}
