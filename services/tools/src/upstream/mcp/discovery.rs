//! Asks a server what it offers, and to say when that changes.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_catalog::{MAX_DOCUMENT_BYTES, McpDescription, ServerCapabilities};
use doorward_support::outbound;
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{
    connection::{McpConnection, Message, Response},
    protocol::{MODERN, modern_headers, modern_meta},
    session::{Session, SessionError},
};
use crate::{credential::Credential, settings::Settings};

const MAX_PAGES: usize = 1_000;
/// For a server that has answered in one era to say whether it speaks the other.
const SECOND_ERA_TIMEOUT: Duration = Duration::from_secs(3);

/// A connection on Doorward's own behalf, in the newest era that the server capabilities.
pub struct Discovery {
    connection: McpConnection,
    /// `None` in the modern era.
    session: Option<Session>,
    server_info: Value,
}

impl Discovery {
    pub async fn open(
        name: &str,
        url: &Url,
        credential: Arc<Credential>,
        settings: &Settings,
    ) -> Result<Self, String> {
        let client = settings.outbound.client(&settings.dir).map_err(|error| error.to_string())?;
        let client = client.build().map_err(|error| outbound::describe(&error))?;
        let connection = McpConnection {
            client,
            source: name.into(),
            url: url.clone(),
            headers: HeaderMap::new(),
            credential,
            max_bytes: MAX_DOCUMENT_BYTES,
        };
        let modern = Self { connection, session: None, server_info: Value::Null };
        let response = modern.request("server/discover", json!({})).await?;
        let server_info = response.result().unwrap_or_default();
        if server_info["supportedVersions"].as_array().is_some_and(|all| all.iter().any(|it| it == MODERN)) {
            return Ok(Self { server_info, ..modern });
        }
        let session = Session::open(modern.connection, json!({})).await.map_err(|error| match error {
            SessionError::Refused(response) => explain("initialize", &response),
            SessionError::Upstream(_) => explain("initialize", &response),
        })?;
        Ok(Self {
            connection: session.connection.clone(),
            server_info: session.server_info.clone(),
            session: Some(session),
        })
    }

    /// The source's document.
    pub async fn describe(self) -> Result<Bytes, String> {
        let modern = self.session.is_none();
        let also_legacy = async {
            tokio::time::timeout(SECOND_ERA_TIMEOUT, Session::open(self.connection.clone(), json!({}))).await
        };
        let legacy = !modern || also_legacy.await.is_ok_and(|session| session.is_ok());
        let about = &self.server_info;
        let info = about.get("serverInfo").unwrap_or(&about["_meta"]["io.modelcontextprotocol/serverInfo"]);
        let description = McpDescription {
            capabilities: ServerCapabilities {
                modern,
                legacy,
                completions: about["capabilities"].get("completions").is_some(),
            },
            title: info["title"].as_str().or(info["name"].as_str()).map(String::from),
            instructions: about["instructions"].as_str().map(String::from),
            tools: self.list("tools", "tools/list", "tools").await?,
            prompts: self.list("prompts", "prompts/list", "prompts").await?,
            resources: self.list("resources", "resources/list", "resources").await?,
            resource_templates: self
                .list("resources", "resources/templates/list", "resourceTemplates")
                .await?,
        };
        serde_json::to_vec(&description).map(Bytes::from).map_err(|error| error.to_string())
    }

    /// Calls `changed` when it starts to listen and whenever a list changes, until the server stops telling.
    pub async fn listen(self, changed: impl Fn()) -> Option<()> {
        let tells = |list: &str| self.server_info["capabilities"][list]["listChanged"] == true;
        ["tools", "prompts", "resources"].into_iter().find(|list| tells(list))?;
        let mut connection = self.connection.clone();
        let (method, body) = if self.session.is_some() {
            (Method::GET, None)
        } else {
            modern_headers(&mut connection.headers, "subscriptions/listen", None);
            let kinds =
                json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
            let params = json!({ "_meta": modern_meta(json!({})), "notifications": kinds });
            let request =
                json!({ "jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params });
            (Method::POST, Some(request.to_string().into_bytes()))
        };
        let mut incoming = connection.open(method, body, None).await.ok().filter(|it| it.is_stream())?;
        changed();
        while let Ok(Some(bytes)) = incoming.next().await {
            let message: Message<'_> = serde_json::from_slice(&bytes).unwrap_or_default();
            if message.method.as_ref().is_some_and(|method| method.ends_with("/list_changed")) {
                changed();
            } else if message.method.is_some() {
                connection.handle(&message, &()).await;
            }
        }
        Some(())
    }

    async fn list(&self, capability: &str, method: &'static str, key: &str) -> Result<Vec<Value>, String> {
        let (mut items, mut params, mut bytes) = (Vec::new(), json!({}), 0);
        if self.server_info["capabilities"].get(capability).is_none() {
            return Ok(items);
        }
        for _ in 0..MAX_PAGES {
            let response = self.request(method, params).await?;
            let Some(mut page) = response.result().filter(Value::is_object) else {
                // Many servers with resources have no templates, nor the method.
                return if response.error()["code"] == -32601 {
                    Ok(items)
                } else {
                    Err(explain(method, &response))
                };
            };
            bytes += response.outcome.iter().flatten().map(Bytes::len).sum::<usize>();
            if bytes > MAX_DOCUMENT_BYTES {
                break;
            }
            items.append(page[key].as_array_mut().unwrap_or(&mut Vec::new()));
            match page["nextCursor"].as_str() {
                Some(cursor) if !cursor.is_empty() => params = json!({ "cursor": cursor }),
                _ => return Ok(items),
            }
        }
        Err(format!("`{method}` gives more than {MAX_PAGES} pages or {} MiB", MAX_DOCUMENT_BYTES >> 20))
    }

    async fn request(&self, method: &'static str, mut params: Value) -> Result<Response, String> {
        let mut connection = self.connection.clone();
        if self.session.is_none() {
            modern_headers(&mut connection.headers, method, None);
            params["_meta"] = modern_meta(json!({})).into();
        }
        connection.request(method, &params, &()).await.map_err(|error| error.to_string())
    }
}

fn explain(method: &str, response: &Response) -> String {
    match (response.status, response.error()["message"].as_str()) {
        (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
            format!("the server answered {status}; give a credential in `auth` or `document_headers`")
        }
        (_, Some(message)) => format!("the server refused `{method}`: {message:.200}"),
        (status, None) => format!(
            "the server answered `{method}` with {status} and no result; is this its Streamable HTTP endpoint?"
        ),
    }
}
