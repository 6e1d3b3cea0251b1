//! A subscription to one resource. All that reaches the client is that the resource has changed.

use bytes::Bytes;
use doorward_proto::tools::v1::call_tool_response::Answer;
use futures_util::{StreamExt as _, stream::BoxStream};
use serde_json::json;

use super::pending::Route;
use crate::{
    input::CallInput,
    upstream::mcp::{message::Message, session::Subscriber},
};

pub struct Updates {
    uri: String,
    announcements: BoxStream<'static, Bytes>,
    _subscriber: Option<Subscriber>,
    _route: Route,
}

impl Updates {
    /// A legacy server must have agreed to `resources/subscribe` already.
    pub async fn open(route: Route, uri: String) -> Option<Self> {
        let _subscriber = route.peer.session.as_ref().map(|session| session.add_subscriber(&uri));
        let announcements = route.peer.announcements(json!({ "resourceSubscriptions": [uri] })).await?;
        Some(Self { uri, announcements, _subscriber, _route: route })
    }

    /// Sends one message now, and one for each update, until either side ends it.
    pub async fn relay(mut self, input: &CallInput) -> Option<()> {
        let events = input.events.as_ref()?;
        loop {
            events.send(Answer::Message(Bytes::from_static(b"{}"))).await.ok()?;
            loop {
                let bytes = self.announcements.next().await?;
                if self.is_update(&Message::parse(&bytes)) {
                    break;
                }
            }
        }
    }

    /// A server may name a part of the resource.
    fn is_update(&self, message: &Message<'_>) -> bool {
        let params = message.params();
        let rest = params["uri"].as_str().and_then(|updated| updated.strip_prefix(&self.uri));
        message.method.as_deref() == Some("notifications/resources/updated")
            && rest.is_some_and(|rest| {
                rest.is_empty() || self.uri.ends_with('/') || rest.starts_with(['/', '#'])
            })
    }
}
