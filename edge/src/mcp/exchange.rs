//! The way of a POST: token, syntax, revision, method, reply.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use doorward_proto::tools::v1::{CallToolResponse, call_tool_response::Answer};
use futures_util::{
    StreamExt as _,
    future::join_all,
    stream::{self, BoxStream},
};
use http::{HeaderValue, StatusCode, request::Parts};
use opentelemetry::context::FutureExt as _;
use serde_json::value::RawValue;

use super::{
    Endpoint, SESSION_ID,
    calls::Unfinished,
    events,
    failure::Failure,
    framing::{self, Framing},
    message::{Kind, Message, Payload},
    methods::{Method, Scene},
    negotiation,
    output::Output,
    results::{self, Success},
    spans,
};
use crate::{
    auth::Denial,
    revision::{Era, Revision},
};

impl Endpoint {
    pub(super) async fn post(self: &Arc<Self>, request: &Parts, body: &Bytes) -> Response {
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
        self: &Arc<Self>,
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

        let (revision, session) = match (payload.single(), era) {
            (Some(Message { kind: Kind::Malformed(failure), .. }), _) => return Err(failure.clone()),
            (Some(message), Era::Modern) => (negotiation::modern(&self.revisions, headers, message)?, None),
            (Some(message), Era::Legacy) if Method::of(message) == Some(Method::Initialize) => {
                (negotiation::handshake(&self.revisions, message)?, None)
            }
            (_, Era::Legacy) => self.legacy_revision(headers, identity).await?,
            (None, Era::Modern) => return Err(no_batches()),
        };
        spans::note_revision(revision);

        let can_stream = payload.single().is_some() && framing::accepts_streams(headers);
        let scene = Scene { identity, revision, session: session.as_deref(), headers, can_stream, body };
        match payload {
            Payload::Single(message) => self.answer_single(scene, message, framing).await,
            Payload::Batch(messages) if revision.has_batches() => {
                Ok(self.answer_batch(scene, messages, framing).await)
            }
            Payload::Batch(_) => Err(no_batches()),
        }
    }

    async fn answer_single(
        self: &Arc<Self>,
        scene: Scene<'_>,
        message: &Message<'_>,
        framing: Framing,
    ) -> Result<Response, Failure> {
        let (Kind::Request(_), Some(id)) = (&message.kind, message.id) else {
            return Box::pin(self.take_note(scene, message))
                .await
                .map(|()| StatusCode::ACCEPTED.into_response());
        };
        let success = match self.run(scene, message).await {
            Ok(Success::Unfinished(call)) => {
                return Ok(framing::stream(self.rest_of(*call, scene.revision, id)));
            }
            Ok(Success::Listening(filter)) => {
                return Box::pin(self.subscribe(scene, id, &filter)).await.map(framing::stream);
            }
            // A cancelled request gets no response.
            Err(Failure::Cancelled) if scene.can_stream => {
                return Ok(framing::stream(stream::empty().boxed()));
            }
            success => success?,
        };
        let mut response = framing.reply(self.results.write(&success, scene.revision, message.id)?);
        if let Success::Initialized { session_id: Some(id), .. } = success {
            response.headers_mut().insert(SESSION_ID, HeaderValue::try_from(id).map_err(Failure::fault)?);
        }
        Ok(response)
    }

    /// Each message that a call has for its client, and then its response.
    fn rest_of(
        self: &Arc<Self>,
        call: Unfinished,
        revision: Revision,
        id: &RawValue,
    ) -> BoxStream<'static, Output> {
        let Unfinished { first, events, conclusion } = call;
        let whole = |json: &Bytes| {
            let mut output = Output::default();
            output.share(json);
            output
        };
        let state = Some((events, conclusion, Arc::clone(self), id.to_owned()));
        let rest = stream::unfold(state, move |state| async move {
            let (mut events, conclusion, endpoint, id) = state?;
            let last = match events::next(&mut events).await {
                Ok(CallToolResponse { answer: Some(Answer::Message(json)), .. }) => {
                    return Some((whole(&json), Some((events, conclusion, endpoint, id))));
                }
                Err(Failure::Cancelled) => return None,
                last => last.and_then(|last| conclusion.draw(last)),
            };
            events.next().await;
            let response = last.and_then(|success| endpoint.results.write(&success, revision, Some(&id)));
            Some((
                response.unwrap_or_else(|failure| results::error(&failure, revision.era(), Some(&id))),
                None,
            ))
        });
        stream::iter([whole(&first)]).chain(rest).with_current_context().boxed()
    }

    /// Acts on a notification or a response.
    async fn take_note(&self, scene: Scene<'_>, message: &Message<'_>) -> Result<(), Failure> {
        match (&message.kind, scene.session.zip(message.params.request_id)) {
            (Kind::Response(key, json), _) => {
                return self.respond(scene, message, format!(r#"{{"{key}":{json}}}"#)).await;
            }
            (Kind::Notification(method), Some((session, id))) if method == "notifications/cancelled" => {
                self.cancellations.cancel(&session.id, id);
            }
            _ => {}
        }
        Ok(())
    }

    async fn answer_batch(&self, scene: Scene<'_>, messages: &[Message<'_>], framing: Framing) -> Response {
        for message in messages {
            _ = Box::pin(self.take_note(scene, message)).await;
        }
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
