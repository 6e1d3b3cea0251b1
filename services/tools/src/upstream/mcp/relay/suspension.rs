//! A legacy server asks in the middle of a call, where a modern client expects the call to end and to be repeated with
//! its answer. So the call is kept open in a task, and the repeated one takes it up, on any replica.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_protocol::mcp::INVALID_PARAMS;
use serde_json::{Map, Value, json};
use tokio::{sync::OwnedSemaphorePermit, time::timeout};

use super::{
    downstream::Downstream, pending::PendingCall, questions::question, request_state, seal::TIME_TO_ANSWER,
    server_request::ServerRequest, state::Relay,
};
use crate::upstream::{
    error::UpstreamError,
    mcp::{
        message::{Event, Message, Response},
        transport::Http,
    },
};

/// Begins the `requestState` of a round, which is also the stem of its keys in the mailbox.
const ROUND_PREFIX: &str = "doorward/suspended/";
/// The question's key among `inputRequests`.
const KEY: &str = "request";

/// A first question, and what it takes to put it and any later one.
pub struct Start {
    asked: PendingQuestion,
    suspension: Suspension,
}

struct PendingQuestion {
    /// As JSON.
    id: String,
    question: Value,
}

struct Suspension {
    relay: Arc<Relay>,
    tool: String,
    capabilities: Value,
    /// The source's, for each stretch between an answer and what follows it.
    timeout: Duration,
    _permit: OwnedSemaphorePermit,
}

/// A question that the client has been given.
struct Round {
    id: String,
    request: ServerRequest,
}

impl PendingQuestion {
    fn of(message: &Message<'_>, capabilities: &Value) -> Option<Self> {
        let (id, method) = (message.id?.get().to_owned(), message.method.as_deref()?);
        Some(Self { id, question: question(method, message.params(), capabilities, true)? })
    }
}

impl Start {
    /// `None` unless `message` is a question for a modern client.
    pub fn of(message: &Message<'_>, downstream: &Downstream<'_>, timeout: Duration) -> Option<Self> {
        message.id.filter(|_| downstream.is_modern())?;
        let (relay, capabilities) = (Arc::clone(downstream.relay), downstream.capabilities(true));
        let asked = PendingQuestion::of(message, &capabilities)?;
        let _permit = Arc::clone(&relay.suspensions).try_acquire_owned().ok()?;
        let tool = downstream.call.tool.name().to_owned();
        Some(Self { asked, suspension: Suspension { relay, tool, capabilities, timeout, _permit } })
    }

    /// The response that a modern server would have given.
    pub async fn suspend(self, mut call: PendingCall) -> Result<Response, UpstreamError> {
        let Self { asked, suspension } = self;
        let (mut round, result) = suspension.publish(asked, &mut call).await.ok_or(UpstreamError::Broken)?;
        tokio::spawn(async move {
            while let Some(next) = suspension.see_through(round, &mut call).await {
                round = next;
            }
        });
        Ok(Response::new(Some(Ok(result))))
    }
}

impl Suspension {
    /// Also gives the `input_required` result.
    async fn publish(
        &self,
        PendingQuestion { id, question }: PendingQuestion,
        call: &mut PendingCall,
    ) -> Option<(Round, Bytes)> {
        let request = ServerRequest::new(&self.tool, &id, Some(&call.route.peer.connection));
        let id = format!("{ROUND_PREFIX}{}", uuid::Uuid::new_v4());
        let entry = (format!("{id}/open"), serde_json::to_vec(&request).ok()?);
        self.relay.mailbox.put_all([entry], TIME_TO_ANSWER).await?;
        let result =
            json!({ "resultType": "input_required", "inputRequests": { KEY: question }, "requestState": id });
        Some((Round { id, request }, result.to_string().into()))
    }

    /// Waits for the client's answer, and leaves what the server says next for it. That may be another round.
    async fn see_through(&self, Round { id, request }: Round, call: &mut PendingCall) -> Option<Round> {
        let mailbox = &self.relay.mailbox;
        timeout(TIME_TO_ANSWER, mailbox.wait(&format!("{id}/answered"))).await.ok()?;
        let outcome = timeout(self.timeout, async {
            request.forward(Arc::clone(&self.relay), Arc::clone(&call.route.peer.connection)).await;
            self.next_outcome(call).await
        });
        let (next, outcome) = outcome.await.ok().flatten().unzip();
        let message = match outcome {
            Some(Ok(result)) => [br#"{"result":"#, &result[..], b"}"].concat(),
            Some(Err(error)) => [br#"{"error":"#, &error[..], b"}"].concat(),
            None => Vec::new(),
        };
        mailbox.post(&format!("{id}/outcome"), message, self.timeout).await?;
        next?
    }

    async fn next_outcome(&self, call: &mut PendingCall) -> Option<(Option<Round>, Result<Bytes, Bytes>)> {
        loop {
            let bytes = match call.next().await.ok()? {
                Event::Response(response) => return Some((None, response.outcome?)),
                Event::Message(bytes) => bytes,
            };
            let message = Message::parse(&bytes);
            match PendingQuestion::of(&message, &self.capabilities) {
                Some(asked) => {
                    return self.publish(asked, call).await.map(|(round, result)| (Some(round), Ok(result)));
                }
                None => call.route.peer.connection.decline(&message).await,
            }
        }
    }
}

/// The round that this call answers, if it is the repetition of a suspended one.
pub fn suspended_call(downstream: &Downstream<'_>) -> Option<String> {
    request_state::open(&downstream.relay.sealer, downstream.call.input)?
        .filter(|it| it.starts_with(ROUND_PREFIX))
}

/// Gives the server the client's answer, and waits for what follows. `http` is addressed like any request to it.
pub async fn resume(round: &str, http: Http, downstream: &Downstream<'_>) -> Result<Response, UpstreamError> {
    let (relay, mailbox) = (downstream.relay, &downstream.relay.mailbox);
    let refuse = |message: &str| {
        Ok(Response::new(Some(Err(json!({ "code": INVALID_PARAMS, "message": message }).to_string().into()))))
    };
    let mut responses =
        doorward_json::parse_object(&downstream.call.input.client.input_responses).unwrap_or_default();
    let Some(answer) = responses.shift_remove(KEY).filter(Value::is_object) else {
        return refuse("`inputResponses` lacks the answer.");
    };
    let open = mailbox.take(&format!("{round}/open")).await;
    let Some(request) = open.and_then(|json| serde_json::from_slice::<ServerRequest>(&json).ok()) else {
        return refuse("This question has been answered already.");
    };
    let delivered = request.answer(Map::from_iter([("result".to_owned(), answer)]), http, relay).await;
    delivered.ok_or(UpstreamError::Broken)?;
    mailbox
        .post(&format!("{round}/answered"), Vec::new(), TIME_TO_ANSWER)
        .await
        .ok_or(UpstreamError::Broken)?;
    let message = Bytes::from(mailbox.wait(&format!("{round}/outcome")).await);
    Message::parse(&message).outcome(&message).map(|it| Response::new(Some(it))).ok_or(UpstreamError::Broken)
}
