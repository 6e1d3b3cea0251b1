//! The methods that are served.

use std::borrow::Cow;

use super::{
    json,
    message::{Kind, Message},
};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Method {
    Initialize,
    Ping,
    Discover,
    ListTools,
    CallTool,
    ListPrompts,
    GetPrompt,
    ListResources,
    ListTemplates,
    ReadResource,
    Subscribe,
    Unsubscribe,
    Complete,
    SetLogLevel,
    Listen,
}

impl Method {
    /// What a request asks for, if that is served in either era.
    pub fn of(message: &Message<'_>) -> Option<Self> {
        let Kind::Request(method) = &message.kind else { return None };
        match method.as_ref() {
            "initialize" => Some(Self::Initialize),
            "ping" => Some(Self::Ping),
            "server/discover" => Some(Self::Discover),
            "tools/list" => Some(Self::ListTools),
            "tools/call" => Some(Self::CallTool),
            "prompts/list" => Some(Self::ListPrompts),
            "prompts/get" => Some(Self::GetPrompt),
            "resources/list" => Some(Self::ListResources),
            "resources/templates/list" => Some(Self::ListTemplates),
            "resources/read" => Some(Self::ReadResource),
            "resources/subscribe" => Some(Self::Subscribe),
            "resources/unsubscribe" => Some(Self::Unsubscribe),
            "completion/complete" => Some(Self::Complete),
            "logging/setLevel" => Some(Self::SetLogLevel),
            "subscriptions/listen" => Some(Self::Listen),
            _ => None,
        }
    }

    /// The name of what a request acts on, for the methods that have one.
    pub fn target<'a>(message: &Message<'a>) -> Option<Cow<'a, str>> {
        match Self::of(message)? {
            Self::CallTool | Self::GetPrompt => json::text(message.params.name),
            Self::ReadResource => json::text(message.params.uri),
            _ => None,
        }
    }

    pub fn needs_token(self) -> bool {
        !matches!(self, Self::Initialize | Self::Ping | Self::Discover | Self::ListTools)
    }
}
