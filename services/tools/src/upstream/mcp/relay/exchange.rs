//! Carries one request to its response, and the server's questions to the client in the client's own era.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use doorward_protocol::mcp::encode_header;
use http::{HeaderMap, HeaderName};
use memchr::memmem;
use serde_json::{Map, Value};

use super::{
    downstream::Downstream,
    pending::{PendingCall, Route},
    suspension,
};
use crate::upstream::{
    error::UpstreamError,
    mcp::{
        message::{Event, Message, Requester, Response},
        protocol::{modern_headers, modern_meta},
    },
};

/// Of `input_required`, that Doorward goes through on behalf of a legacy client.
const MAX_ROUNDS: usize = 10;

pub struct Outgoing {
    pub method: &'static str,
    pub params: Map<String, Value>,
    /// The `Mcp-Param-*` headers, not yet encoded.
    pub mirrored: Vec<(HeaderName, String)>,
    pub timeout: Duration,
}

impl Outgoing {
    /// Sets `is_sent` before the request may leave.
    pub async fn exchange(
        &mut self,
        route: &Route,
        downstream: &Downstream<'_>,
        is_sent: &AtomicBool,
    ) -> Result<Response, UpstreamError> {
        if let Some(session) = &route.peer.session {
            session.set_level(&route.peer.connection, downstream.log_level()).await;
            downstream.complete(&mut self.params, Map::new(), false);
            return self.send(route, HeaderMap::new(), downstream, is_sent).await;
        }
        downstream.complete(&mut self.params, modern_meta(downstream.capabilities(true)), true);
        let mut rounds = 0..MAX_ROUNDS;
        loop {
            let mut headers = modern_headers(self.method, &self.params);
            headers.extend(self.mirrored.iter().map(|(name, value)| (name.clone(), encode_header(value))));
            let response = self.send(route, headers, downstream, is_sent).await?;
            let round =
                rounds.next().filter(|_| !downstream.is_modern()).and_then(|_| input_required(&response));
            let Some(round) = round else { return Ok(response) };
            if Box::pin(self.answer(round, downstream)).await.is_none() {
                return Ok(response);
            }
        }
    }

    async fn send(
        &self,
        route: &Route,
        headers: HeaderMap,
        downstream: &Downstream<'_>,
        is_sent: &AtomicBool,
    ) -> Result<Response, UpstreamError> {
        let (connection, takes_unattributed) = (&route.peer.connection, downstream.takes_unattributed());
        let requester = Requester { caller: Some(&downstream.call.input.caller), takes_unattributed };
        let events = connection.start(self.method, &self.params, headers, requester)?;
        is_sent.store(true, Ordering::Relaxed);
        let mut call = PendingCall { route: route.clone(), events, takes_unattributed };
        loop {
            let bytes = match call.next().await? {
                Event::Response(response) => return Ok(*response),
                Event::Message(bytes) => bytes,
            };
            let message = Message::parse(&bytes);
            if let Some(start) = suspension::Start::of(&message, downstream, self.timeout) {
                return Box::pin(start.suspend(call)).await;
            }
            if !Box::pin(downstream.relay(&message, connection)).await {
                Box::pin(connection.decline(&message)).await;
            }
        }
    }

    /// Puts each question of a round to a legacy client, and makes this the request of the next round.
    async fn answer(&mut self, round: Value, downstream: &Downstream<'_>) -> Option<()> {
        let mut responses = Map::new();
        for (key, request) in round["inputRequests"].as_object().into_iter().flatten() {
            responses.insert(
                key.clone(),
                downstream.ask(request["method"].as_str()?, request["params"].clone()).await?,
            );
        }
        self.params.retain(|name, _| name != "inputResponses" && name != "requestState");
        self.params.extend(round.get("requestState").map(|state| ("requestState".to_owned(), state.clone())));
        self.params.extend((!responses.is_empty()).then(|| ("inputResponses".to_owned(), responses.into())));
        Some(())
    }
}

fn input_required(response: &Response) -> Option<Value> {
    memmem::find(response.outcome.as_ref()?.as_ref().ok()?, b"\"input_required\"")?;
    response.result().filter(|result| result["resultType"] == "input_required")
}
