//! The steps of a POST: token, syntax, revision, method, reply.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use doorward_json::RawJson;
use doorward_proto::tools::v1::{CallToolResponse, call_tool_response::Answer};
use futures_util::{
    FutureExt as _, StreamExt as _,
    future::join_all,
    stream::{self, BoxStream},
};
use http::{HeaderValue, StatusCode, request::Parts};
use opentelemetry::context::FutureExt as _;

use super::{
    calls::{Reply, StreamingCall},
    context::RequestContext,
    endpoint::Endpoint,
    error::RequestError,
    events,
    framing::{self, Framing},
    headers::SESSION_ID,
    message::{Kind, Message, Payload},
    method::Method,
    negotiation,
    output::Output,
    overdraft,
    results::{self, MethodResult},
    spans,
};
use crate::{
    auth::BearerError,
    revision::{Era, Revision},
};

impl Endpoint {
    pub(super) async fn post(self: &Arc<Self>, request: &Parts, body: &Bytes) -> Response {
        let headers = &request.headers;
        let payload = doorward_quota::work_on(body.len(), || Payload::parse(body));
        let single = payload.single();
        let era = negotiation::era(headers, single);
        let framing = Framing::accepted(headers);
        let span = match single {
            Some(message) => self.spans.for_message(message, spans::remote_parent(headers)),
            None => self.spans.for_http(&http::Method::POST, headers),
        };
        let work = std::pin::pin!(self.exchange(request, body, &payload, era, framing));
        spans::run(span, era, work).await.unwrap_or_else(|error| {
            framing.unwrap_or_default().fail(&error, era, single.and_then(|message| message.id))
        })
    }

    async fn exchange(
        self: &Arc<Self>,
        request: &Parts,
        body: &Bytes,
        payload: &Payload<'_>,
        era: Era,
        framing: Option<Framing>,
    ) -> Result<Response, RequestError> {
        let headers = &request.headers;
        let identity = self.admit(request, payload.messages().len()).await?;
        let identity = identity.as_ref();
        if identity.is_none() && payload.messages().iter().filter_map(Method::of).any(Method::needs_token) {
            return Err(BearerError::NoToken.into());
        }
        let framing = framing.ok_or(RequestError::NotAcceptable)?;

        let (revision, session) = match (payload.single(), era) {
            (Some(Message { kind: Kind::Malformed(error), .. }), _) => return Err(error.clone()),
            (Some(message), Era::Modern) => (negotiation::modern(&self.revisions, headers, message)?, None),
            (Some(message), Era::Legacy) if Method::of(message) == Some(Method::Initialize) => {
                (negotiation::handshake(&self.revisions, message)?, None)
            }
            (_, Era::Legacy) => self.legacy_revision(headers, identity).await?,
            (None, Era::Modern) => return Err(no_batches()),
        };
        spans::note_revision(revision);

        let can_stream = payload.single().is_some() && framing::accepts_streams(headers);
        let context =
            RequestContext { identity, revision, session: session.as_deref(), headers, can_stream, body };
        match payload {
            Payload::Single(message) => self.answer_single(context, message, framing).await,
            Payload::Batch(messages) if revision.has_batches() => {
                Ok(self.answer_batch(context, messages, framing).await)
            }
            Payload::Batch(_) => Err(no_batches()),
        }
    }

    async fn answer_single(
        self: &Arc<Self>,
        context: RequestContext<'_>,
        message: &Message<'_>,
        framing: Framing,
    ) -> Result<Response, RequestError> {
        let (Kind::Request(_), Some(id)) = (&message.kind, message.id) else {
            return Box::pin(self.accept(context, message))
                .await
                .map(|()| StatusCode::ACCEPTED.into_response());
        };
        let result = match self.run(context, message).await {
            Ok(Reply::Stream(call)) => {
                return Ok(framing::stream(self.stream_call(*call, context.revision, id)));
            }
            Ok(Reply::Subscription(filter)) => {
                return Box::pin(self.subscribe(context, message, id, &filter)).await.map(framing::stream);
            }
            // A cancelled request gets no response.
            Err(RequestError::Cancelled) if context.can_stream => {
                return Ok(framing::stream(stream::empty().boxed()));
            }
            Ok(Reply::Result(result)) => result,
            Err(error) => return Err(error),
        };
        let mut response = framing.reply(self.results.write(&result, context.revision, message.id)?);
        if let MethodResult::Initialized { session_id: Some(id), .. } = result {
            response
                .headers_mut()
                .insert(SESSION_ID, HeaderValue::try_from(id).map_err(RequestError::internal)?);
        }
        Ok(response)
    }

    /// Each message that a call has for its client, and then its response.
    fn stream_call(
        self: &Arc<Self>,
        call: StreamingCall,
        revision: Revision,
        id: RawJson<'_>,
    ) -> BoxStream<'static, Output> {
        let StreamingCall { first, events, call_context } = call;
        let whole = |json: &Bytes| {
            let mut output = Output::default();
            output.share(json);
            output
        };
        let state = Some((events, call_context, Arc::clone(self), id.to_string()));
        let rest = stream::unfold(state, move |state| async move {
            let (mut events, call_context, endpoint, id) = state?;
            let last = match events::next(&mut events).await {
                Ok(CallToolResponse { answer: Some(Answer::Message(json)), .. }) => {
                    return Some((whole(&json), Some((events, call_context, endpoint, id))));
                }
                Err(RequestError::Cancelled) => return None,
                last => last.and_then(|last| {
                    let last =
                        overdraft::drop_if_overdrawn(last, &endpoint.memory.calls, &call_context.identity)?;
                    call_context.shape(last)
                }),
            };
            events.next().await;
            let id = RawJson::parse(&id);
            let response = last.and_then(|result| endpoint.results.write(&result, revision, id));
            Some((response.unwrap_or_else(|error| results::error(&error, revision.era(), id)), None))
        });
        stream::iter([whole(&first)]).chain(rest).with_current_context().boxed()
    }

    /// Acts on a notification or a response.
    async fn accept(&self, context: RequestContext<'_>, message: &Message<'_>) -> Result<(), RequestError> {
        match (&message.kind, context.session.zip(message.params.request_id)) {
            (Kind::Response(key, json), _) => {
                return self.respond(context, message, format!(r#"{{"{key}":{json}}}"#)).await;
            }
            (Kind::Notification(method), Some((session, id))) if method == "notifications/cancelled" => {
                self.cancellations.cancel(&session.id, id);
            }
            _ => {}
        }
        Ok(())
    }

    async fn answer_batch(
        &self,
        context: RequestContext<'_>,
        messages: &[Message<'_>],
        framing: Framing,
    ) -> Response {
        for message in messages {
            _ = Box::pin(self.accept(context, message)).await;
        }
        let expecting =
            messages.iter().filter(|message| matches!(message.kind, Kind::Request(_) | Kind::Malformed(_)));
        // An answer that waits for the others counts as unread.
        let subject = context.identity.map_or("", |identity| &identity.caller.subject);
        let answer = |message| {
            let answer = self.answer_element(context, message);
            answer.map(|answer| (self.memory.calls.charge(subject, answer.len()), answer))
        };
        let answers: Vec<_> = expecting.map(answer).collect();
        if answers.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        let mut output = Output::default();
        for (index, (_charge, answer)) in join_all(answers).await.into_iter().enumerate() {
            output.raw(if index == 0 { "[" } else { "," }).append(answer);
        }
        output.raw("]");
        framing.reply(output)
    }

    async fn answer_element(&self, context: RequestContext<'_>, message: &Message<'_>) -> Output {
        let work = std::pin::pin!(async {
            spans::note_revision(context.revision);
            if let Kind::Malformed(error) = &message.kind {
                return Err(error.clone());
            }
            if message.params.meta.protocol_version.is_some() {
                return Err(no_batches());
            }
            if Method::of(message) == Some(Method::Initialize) {
                return Err(RequestError::invalid("`initialize` cannot be part of a batch."));
            }
            match self.run(context, message).await? {
                Reply::Result(result) => self.results.write(&result, context.revision, message.id),
                Reply::Stream(_) | Reply::Subscription(_) => {
                    Err(RequestError::internal("a batch cannot hold a stream"))
                }
            }
        });
        let span = self.spans.for_message(message, opentelemetry::Context::current());
        let answer = spans::run(span, Era::Legacy, work).await;
        answer.unwrap_or_else(|error| results::error(&error, Era::Legacy, message.id))
    }
}

fn no_batches() -> RequestError {
    RequestError::invalid("Only protocol version 2025-03-26 has batches. Send one message at a time.")
}
