//! Asks a server what it offers, and to say when that changes.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_catalog::{MAX_DOCUMENT_BYTES, McpDescription, ServerCapabilities};
use doorward_support::outbound;
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{
    MODERN,
    line::{Answer, Line, Message},
    modern_headers, modern_meta,
    session::Session,
};
use crate::{Settings, credential::Credential};

const MAX_PAGES: usize = 1_000;
/// For a server that has answered in one era to say whether it speaks the other.
const SECOND_PATIENCE: Duration = Duration::from_secs(3);

/// A connection on Doorward's own behalf, in the newest era that the server speaks.
pub struct Inquiry {
    line: Line,
    /// `None` in the modern era.
    session: Option<Session>,
    introduction: Value,
}

impl Inquiry {
    pub async fn open(
        name: &str,
        url: &Url,
        credential: Arc<Credential>,
        settings: &Settings,
    ) -> Result<Self, String> {
        let client = settings.outbound.client(&settings.dir).map_err(|error| error.to_string())?;
        let client = client.build().map_err(|error| outbound::describe(&error))?;
        let line = Line {
            client,
            source: name.into(),
            url: url.clone(),
            headers: HeaderMap::new(),
            credential,
            max_bytes: MAX_DOCUMENT_BYTES,
        };
        let modern = Self { line, session: None, introduction: Value::Null };
        let answer = modern.ask("server/discover", json!({})).await?;
        let introduction = answer.result().unwrap_or_default();
        if introduction["supportedVersions"].as_array().is_some_and(|all| all.iter().any(|it| it == MODERN)) {
            return Ok(Self { introduction, ..modern });
        }
        let session = Session::open(modern.line, json!({}))
            .await
            .map_err(|instead| refusal("initialize", &instead.unwrap_or(answer)))?;
        Ok(Self {
            line: session.line.clone(),
            introduction: session.introduction.clone(),
            session: Some(session),
        })
    }

    /// The source's document.
    pub async fn describe(self) -> Result<Bytes, String> {
        let modern = self.session.is_none();
        let also_legacy = async {
            tokio::time::timeout(SECOND_PATIENCE, Session::open(self.line.clone(), json!({}))).await
        };
        let legacy = !modern || also_legacy.await.is_ok_and(|session| session.is_ok());
        let about = &self.introduction;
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
        let tells = |list: &str| self.introduction["capabilities"][list]["listChanged"] == true;
        ["tools", "prompts", "resources"].into_iter().find(|list| tells(list))?;
        let mut line = self.line.clone();
        let (method, body) = if self.session.is_some() {
            (Method::GET, None)
        } else {
            modern_headers(&mut line.headers, "subscriptions/listen", None);
            let kinds =
                json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
            let params = json!({ "_meta": modern_meta(json!({})), "notifications": kinds });
            let request =
                json!({ "jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params });
            (Method::POST, Some(request.to_string().into_bytes()))
        };
        let mut incoming = line.open(method, body, None).await.ok().filter(|it| it.is_stream())?;
        changed();
        while let Ok(Some(bytes)) = incoming.next().await {
            let message: Message<'_> = serde_json::from_slice(&bytes).unwrap_or_default();
            if message.method.as_ref().is_some_and(|method| method.ends_with("/list_changed")) {
                changed();
            } else if message.method.is_some() {
                line.hear(&message, None).await;
            }
        }
        Some(())
    }

    async fn list(&self, capability: &str, method: &'static str, key: &str) -> Result<Vec<Value>, String> {
        let (mut items, mut params, mut bytes) = (Vec::new(), json!({}), 0);
        if self.introduction["capabilities"].get(capability).is_none() {
            return Ok(items);
        }
        for _ in 0..MAX_PAGES {
            let answer = self.ask(method, params).await?;
            let Some(mut page) = answer.result().filter(Value::is_object) else {
                // Many servers with resources have no templates, nor the method.
                return if answer.error()["code"] == -32601 {
                    Ok(items)
                } else {
                    Err(refusal(method, &answer))
                };
            };
            bytes += answer.outcome.iter().flatten().map(Bytes::len).sum::<usize>();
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

    async fn ask(&self, method: &'static str, mut params: Value) -> Result<Answer, String> {
        let mut line = self.line.clone();
        if self.session.is_none() {
            modern_headers(&mut line.headers, method, None);
            params["_meta"] = modern_meta(json!({})).into();
        }
        line.ask(method, &params, None).await.map_err(|failure| failure.to_string())
    }
}

fn refusal(method: &str, answer: &Answer) -> String {
    match (answer.status, answer.error()["message"].as_str()) {
        (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
            format!("the server answered {status}; give a credential in `auth` or `document_headers`")
        }
        (_, Some(message)) => format!("the server refused `{method}`: {message:.200}"),
        (status, None) => format!(
            "the server answered `{method}` with {status} and no result; is this its Streamable HTTP endpoint?"
        ),
    }
}
