//! Tells clients that listen when one of their lists has changed.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use doorward_json::RawJson;
use doorward_proto::tools::v1::{FeatureKind, GetListTagRequest};
use futures_util::{
    StreamExt as _,
    stream::{self, BoxStream},
};
use http::HeaderMap;
use serde_json::{Map, Value, json};
use tokio::{sync::watch, time::Instant};

use super::{
    context::RequestContext, endpoint::Endpoint, error::RequestError, output::Output, versions::Poller,
};
use crate::auth::{BearerError, Identity};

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
    params: Value,
    ends: Instant,
}

impl Endpoint {
    /// `subscriptions/listen`. Updates to single resources are never granted.
    pub(super) async fn subscribe(
        self: &Arc<Self>,
        context: RequestContext<'_>,
        id: RawJson<'_>,
        filter: &[u8],
    ) -> Result<BoxStream<'static, Output>, RequestError> {
        let filter = doorward_json::parse(filter).unwrap_or_default();
        let granted: Vec<_> = LISTS.into_iter().filter(|(_, asked)| filter[asked] == true).collect();
        let meta = json!({ SUBSCRIPTION_ID: id });
        let notifications: Map<_, _> =
            granted.iter().map(|(_, asked)| ((*asked).to_owned(), true.into())).collect();
        let first = notification(
            "subscriptions/acknowledged",
            &json!({ "_meta": meta, "notifications": notifications }),
        );
        let last = message(
            &json!({ "jsonrpc": "2.0", "id": id, "result": { "resultType": "complete", "_meta": meta } }),
        );
        let changes =
            self.changes(context.identity, context.headers, &granted, json!({ "_meta": meta })).await?;
        Ok(stream::iter([first]).chain(changes).chain(stream::iter([last])).boxed())
    }

    /// The GET stream of the 2025 revisions.
    pub(super) async fn all_changes(
        self: &Arc<Self>,
        identity: Option<&Arc<Identity>>,
        headers: &HeaderMap,
    ) -> Result<BoxStream<'static, Output>, RequestError> {
        self.changes(identity, headers, &LISTS, json!({})).await
    }

    async fn changes(
        self: &Arc<Self>,
        identity: Option<&Arc<Identity>>,
        headers: &HeaderMap,
        wanted: &[(&'static str, &str)],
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
                    .clone()
                    .get_list_tag(request)
                    .await
                    .map_err(RequestError::unavailable)?
                    .into_inner()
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
    /// What to tell of the next version. `None` ends the stream, and the client opens another.
    async fn next(&mut self) -> Option<Vec<Output>> {
        tokio::time::timeout_at(self.ends, self.version.changed()).await.ok()?.ok()?;
        let identity =
            self.endpoint.authenticator.identify(&self.headers, &self.endpoint.resource).await.ok()??;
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
    output.raw(&json.to_string());
    output
}
