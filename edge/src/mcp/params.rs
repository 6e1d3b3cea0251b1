//! The parameters of every method that is served. Each method checks the types of its own.

use super::json::{self, Raw};

/// `null` counts as absent.
#[derive(Default)]
pub struct Params<'a> {
    pub meta: Meta<'a>,
    pub name: Raw<'a>,
    pub arguments: Raw<'a>,
    pub uri: Raw<'a>,
    pub cursor: Raw<'a>,
    pub r#ref: Raw<'a>,
    pub argument: Raw<'a>,
    pub context: Raw<'a>,
    pub input_responses: Raw<'a>,
    pub request_state: Raw<'a>,
    pub request_id: Raw<'a>,
    pub level: Raw<'a>,
    pub notifications: Raw<'a>,
    pub protocol_version: Raw<'a>,
    pub capabilities: Raw<'a>,
    pub client_info: Raw<'a>,
}

#[derive(Default)]
pub struct Meta<'a> {
    /// Present even if it is `null`.
    pub protocol_version: Raw<'a>,
    pub client_capabilities: Raw<'a>,
    pub log_level: Raw<'a>,
    pub progress_token: Raw<'a>,
    pub traceparent: Raw<'a>,
    pub tracestate: Raw<'a>,
}

impl<'a> Params<'a> {
    /// `None` unless they and their `_meta` are objects that name each member once, or are absent.
    pub fn read(params: Raw<'a>) -> Option<Self> {
        let (mut all, mut meta) = (Self::default(), None);
        let slots = [
            ("_meta", &mut meta),
            ("name", &mut all.name),
            ("arguments", &mut all.arguments),
            ("uri", &mut all.uri),
            ("cursor", &mut all.cursor),
            ("ref", &mut all.r#ref),
            ("argument", &mut all.argument),
            ("context", &mut all.context),
            ("inputResponses", &mut all.input_responses),
            ("requestState", &mut all.request_state),
            ("requestId", &mut all.request_id),
            ("level", &mut all.level),
            ("notifications", &mut all.notifications),
            ("protocolVersion", &mut all.protocol_version),
            ("capabilities", &mut all.capabilities),
            ("clientInfo", &mut all.client_info),
        ];
        json::read_members(params, slots, &[])?;
        all.meta = Meta::read(meta)?;
        Some(all)
    }
}

impl<'a> Meta<'a> {
    fn read(meta: Raw<'a>) -> Option<Self> {
        const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
        let mut all = Self::default();
        let slots = [
            (VERSION, &mut all.protocol_version),
            ("io.modelcontextprotocol/clientCapabilities", &mut all.client_capabilities),
            ("io.modelcontextprotocol/logLevel", &mut all.log_level),
            ("progressToken", &mut all.progress_token),
            ("traceparent", &mut all.traceparent),
            ("tracestate", &mut all.tracestate),
        ];
        json::read_members(meta, slots, &[VERSION])?;
        Some(all)
    }
}
