//! The way of a POST: token, syntax, revision, method, reply.

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::future::join_all;
use http::{HeaderValue, StatusCode, request::Parts};

use super::{
    Endpoint, SESSION_ID,
    failure::Failure,
    framing::Framing,
    message::{Kind, Message, Payload},
    methods::{Method, Scene},
    negotiation,
    output::Output,
    results::{self, Success},
    spans,
};
use crate::{auth::Denial, revision::Era};

impl Endpoint {
    pub(super) async fn post(&self, request: &Parts, body: &Bytes) -> Response {
        let headers = &request.headers;
        let payload = Payload::parse(body);
        let single = payload.single();
        let era = negotiation::era(headers, single);
        let framing = Framing::accepted(headers);
        let span = match single {
            Some(message) => self.spans.for_message(message, spans::remote_parent(headers)),
            None => self.spans.for_http(&http::Method::POST, headers),
        };
        let work = std::pin::pin!(self.exchange(request, body, &payload, era, framing));
        spans::run(span, era, work).await.unwrap_or_else(|failure| {
            framing.unwrap_or_default().fail(&failure, era, single.and_then(|message| message.id))
        })
    }

    async fn exchange(
        &self,
        request: &Parts,
        body: &Bytes,
        payload: &Payload<'_>,
        era: Era,
        framing: Option<Framing>,
    ) -> Result<Response, Failure> {
        let headers = &request.headers;
        let identity = self.admit(request, payload.messages().len()).await?;
        let identity = identity.as_ref();
        if identity.is_none() && payload.messages().iter().filter_map(Method::of).any(Method::needs_token) {
            return Err(Denial::NoToken.into());
        }
        let framing = framing.ok_or(Failure::NotAcceptable)?;

        let revision = match (payload.single(), era) {
            (Some(Message { kind: Kind::Malformed(failure), .. }), _) => return Err(failure.clone()),
            (Some(message), Era::Modern) => negotiation::modern(&self.revisions, headers, message)?,
            (Some(message), Era::Legacy) if Method::of(message) == Some(Method::Initialize) => {
                negotiation::handshake(&self.revisions, message)?
            }
            (_, Era::Legacy) => self.legacy_revision(headers, identity).await?,
            (None, Era::Modern) => return Err(no_batches()),
        };
        spans::note_revision(revision);

        let scene = Scene { identity, revision, body };
        match payload {
            Payload::Single(message) => self.answer_single(scene, message, framing).await,
            Payload::Batch(messages) if revision.has_batches() => {
                Ok(self.answer_batch(scene, messages, framing).await)
            }
            Payload::Batch(_) => Err(no_batches()),
        }
    }

    async fn answer_single(
        &self,
        scene: Scene<'_>,
        message: &Message<'_>,
        framing: Framing,
    ) -> Result<Response, Failure> {
        // No notification changes anything here, and no request is ever sent for a response to answer.
        let Kind::Request(_) = message.kind else { return Ok(StatusCode::ACCEPTED.into_response()) };
        let success = self.run(scene, message).await?;
        let mut response = framing.reply(self.results.write(&success, scene.revision, message.id)?);
        if let Success::Initialized { session_id: Some(id), .. } = success {
            response.headers_mut().insert(SESSION_ID, HeaderValue::try_from(id).map_err(Failure::fault)?);
        }
        Ok(response)
    }

    async fn answer_batch(&self, scene: Scene<'_>, messages: &[Message<'_>], framing: Framing) -> Response {
        let expecting =
            messages.iter().filter(|message| matches!(message.kind, Kind::Request(_) | Kind::Malformed(_)));
        let answers: Vec<_> = expecting.map(|message| self.answer_element(scene, message)).collect();
        if answers.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let mut output = Output::default();
        for (index, answer) in join_all(answers).await.into_iter().enumerate() {
            output.raw(if index == 0 { "[" } else { "," }).append(answer);
        }
        output.raw("]");
        framing.reply(output)
    }

    async fn answer_element(&self, scene: Scene<'_>, message: &Message<'_>) -> Output {
        let work = std::pin::pin!(async {
            spans::note_revision(scene.revision);
            if let Kind::Malformed(failure) = &message.kind {
                return Err(failure.clone());
            }
            if message.params.meta.protocol_version.is_some() {
                return Err(no_batches());
            }
            if Method::of(message) == Some(Method::Initialize) {
                return Err(Failure::invalid("`initialize` cannot be part of a batch."));
            }
            self.results.write(&self.run(scene, message).await?, scene.revision, message.id)
        });
        let span = self.spans.for_message(message, opentelemetry::Context::current());
        let answer = spans::run(span, Era::Legacy, work).await;
        answer.unwrap_or_else(|failure| results::error(&failure, Era::Legacy, message.id))
    }
}

fn no_batches() -> Failure {
    Failure::invalid("Only protocol version 2025-03-26 has batches. Send one message at a time.")
}
