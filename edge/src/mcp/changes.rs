//! Tells clients that listen when one of their lists has changed, or a resource that they have subscribed to.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use doorward_json::RawJson;
use doorward_proto::tools::v1::{CallToolRequest, FeatureKind, GetListTagRequest};
use futures_util::{
    StreamExt as _,
    future::join_all,
    stream::{self, BoxStream},
};
use http::HeaderMap;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::{sync::watch, time::Instant};

use super::{
    calls,
    context::RequestContext,
    endpoint::Endpoint,
    error::RequestError,
    message::Message,
    output::Output,
    updates::{MAX_RESOURCES, Watch},
    versions::Poller,
};
use crate::auth::{BearerError, Identity, Session};

/// So that a stream which its client has forgotten ends, and the rest are spread over new replicas.
const LIFETIME: Duration = Duration::from_secs(3600);
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// Each list, with the filter that asks for it.
const LISTS: [(&str, &str); 3] =
    [("tools", "toolsListChanged"), ("prompts", "promptsListChanged"), ("resources", "resourcesListChanged")];

struct Listener {
    endpoint: Arc<Endpoint>,
    /// For its token, which is checked again before anything is told.
    headers: HeaderMap,
    version: watch::Receiver<String>,
    _poller: Arc<Poller>,
    /// Each list that was asked for, and a digest of what it was.
    lists: Vec<(&'static str, u64)>,
    /// The URI of each resource that is updated.
    updates: Mutex<BoxStream<'static, String>>,
    params: Value,
    ends: Instant,
}

impl Endpoint {
    /// `subscriptions/listen`.
    pub(super) async fn subscribe(
        self: &Arc<Self>,
        context: RequestContext<'_>,
        request: &Message<'_>,
        id: RawJson<'_>,
        filter: &[u8],
    ) -> Result<BoxStream<'static, Output>, RequestError> {
        let filter = doorward_json::parse(filter).unwrap_or_default();
        let granted: Vec<_> = LISTS.into_iter().filter(|(_, asked)| filter[asked] == true).collect();
        let meta = json!({ SUBSCRIPTION_ID: id });
        let mut notifications: Map<_, _> =
            granted.iter().map(|(_, asked)| ((*asked).to_owned(), true.into())).collect();
        let watches = self.watch_all(context, request, &filter["resourceSubscriptions"]).await?;
        if !watches.is_empty() {
            notifications
                .insert("resourceSubscriptions".to_owned(), watches.iter().map(Watch::uri).collect());
        }
        let updates = stream::select_all(watches.into_iter().map(Watch::into_stream)).boxed();
        let first = notification(
            "subscriptions/acknowledged",
            &json!({ "_meta": meta, "notifications": notifications }),
        );
        let last = message(
            &json!({ "jsonrpc": "2.0", "id": id, "result": { "resultType": "complete", "_meta": meta } }),
        );
        let changes = self
            .changes(context.identity, context.headers, &granted, updates, json!({ "_meta": meta }))
            .await?;
        Ok(stream::iter([first]).chain(changes).chain(stream::iter([last])).boxed())
    }

    /// Leaves out each resource that the caller may not read, or whose source gives no updates.
    async fn watch_all(
        &self,
        context: RequestContext<'_>,
        request: &Message<'_>,
        uris: &Value,
    ) -> Result<Vec<Watch>, RequestError> {
        let uris = BTreeSet::from_iter(uris.as_array().into_iter().flatten().filter_map(Value::as_str));
        if uris.len() > MAX_RESOURCES {
            return Err(RequestError::invalid_params(format!(
                "Subscribe to at most {MAX_RESOURCES} resources."
            )));
        }
        let identity = context.identity.ok_or(BearerError::NoToken)?;
        let call = CallToolRequest {
            caller: Some(identity.caller.clone()),
            client: Some(calls::client(context, request)?),
            access_token: identity.forwarded_token.clone(),
            ..CallToolRequest::default()
        };
        let start =
            |uri: &str| Watch::start(&self.tools, CallToolRequest { name: uri.to_owned(), ..call.clone() });
        Ok(join_all(Vec::from_iter(uris.into_iter().map(start))).await.into_iter().flatten().collect())
    }

    /// The GET stream of the 2025 revisions.
    pub(super) async fn all_changes(
        self: &Arc<Self>,
        identity: Option<&Arc<Identity>>,
        session: Option<&Session>,
        headers: &HeaderMap,
    ) -> Result<BoxStream<'static, Output>, RequestError> {
        let updates =
            session.map_or_else(|| stream::empty().boxed(), |it| self.subscriptions.updates(&it.id));
        self.changes(identity, headers, &LISTS, updates, json!({})).await
    }

    async fn changes(
        self: &Arc<Self>,
        identity: Option<&Arc<Identity>>,
        headers: &HeaderMap,
        wanted: &[(&'static str, &str)],
        updates: BoxStream<'static, String>,
        params: Value,
    ) -> Result<BoxStream<'static, Output>, RequestError> {
        let identity = identity.ok_or(BearerError::NoToken)?;
        let poller = self
            .versions
            .join(&self.tools)
            .ok_or_else(|| RequestError::unavailable("too many clients are listening"))?;
        let (version, mut lists) = (poller.version.clone(), Vec::new());
        for (list, _) in wanted {
            lists.push((*list, self.digest(identity, list).await?));
        }
        let ends = Instant::now() + LIFETIME;
        let listener = Listener {
            endpoint: Arc::clone(self),
            headers: headers.clone(),
            version,
            _poller: poller,
            lists,
            updates: Mutex::new(updates.fuse().boxed()),
            params,
            ends,
        };
        let changes = stream::unfold(listener, |mut listener| async move {
            Some((stream::iter(listener.next().await?), listener))
        });
        Ok(changes.flatten().take_until(self.shutdown.clone().cancelled_owned()).boxed())
    }

    async fn digest(&self, identity: &Arc<Identity>, list: &str) -> Result<u64, RequestError> {
        let mut digest = DefaultHasher::new();
        let kinds = match list {
            "prompts" => [FeatureKind::Prompt].as_slice(),
            "resources" => &[FeatureKind::Resource, FeatureKind::Template],
            _ => {
                let request =
                    GetListTagRequest { caller: Some(identity.caller.clone()), resource: String::new() };
                self.tools
                    .get_list_tag(request)
                    .await
                    .map_err(RequestError::unavailable)?
                    .tag
                    .hash(&mut digest);
                &[]
            }
        };
        for kind in kinds {
            self.features(Some(identity), *kind).await?.hash(&mut digest);
        }
        Ok(digest.finish())
    }
}

impl Listener {
    /// What to tell of the next version, or update. `None` ends the stream, and the client opens another.
    async fn next(&mut self) -> Option<Vec<Output>> {
        let updated = tokio::select! {
            () = tokio::time::sleep_until(self.ends) => return None,
            changed = self.version.changed() => changed.map(|()| None).ok()?,
            Some(uri) = self.updates.get_mut().next() => Some(uri),
        };
        let identity =
            self.endpoint.authenticator.identify(&self.headers, &self.endpoint.resource).await.ok()??;
        if let Some(uri) = updated {
            let mut params = self.params.clone();
            params["uri"] = uri.into();
            return Some(vec![notification("resources/updated", &params)]);
        }
        let mut notifications = Vec::new();
        for (list, known) in &mut self.lists {
            let now = self.endpoint.digest(&identity, list).await.ok()?;
            if std::mem::replace(known, now) != now {
                notifications.push(notification(&format!("{list}/list_changed"), &self.params));
            }
        }
        Some(notifications)
    }
}

fn notification(name: &str, params: &Value) -> Output {
    message(&json!({ "jsonrpc": "2.0", "method": format!("notifications/{name}"), "params": params }))
}

fn message(json: &Value) -> Output {
    let mut output = Output::default();
    output.raw(json.to_string());
    output
}
