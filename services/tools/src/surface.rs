//! One version of what is served. A call keeps the version that it began with, so a reload disturbs none.

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use doorward_catalog::{self as catalog, Catalog, SearchIndex};
use doorward_proto::{
    identity::v1::{Caller, Role},
    scope,
};
use prost::Message;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

use crate::{
    ApprovalSettings, Settings, SetupError,
    budget::Budget,
    credential::Supply,
    listing::Listing,
    traffic::Traffic,
    upstream::{Clients, Upstream},
};

const REMEMBERED_TAGS: usize = 10_000;

pub struct Surface {
    pub catalog: Arc<Catalog>,
    /// In the order of the catalogue's sources.
    pub upstreams: Vec<Upstream>,
    /// In the same order.
    pub traffic: Vec<Arc<Traffic>>,
    /// In the same order.
    pub credentials: Vec<Supply>,
    /// In the same order: whether any of a source's tools, prompts or resources redacts.
    pub redacts: Vec<bool>,
    pub max_result_bytes: usize,
    version: std::sync::OnceLock<String>,
    main_endpoint: String,
    pub approvals: ApprovalSettings,
    pub listing: Listing,
    /// By tool name.
    pub budgets: HashMap<String, Budget>,
    search_index: OnceCell<SearchIndex>,
    /// By caller, since working one out reads every tool.
    tags: Cache<Vec<u8>, String>,
}

impl Surface {
    pub fn new(settings: &Settings, catalog: Catalog, clients: &Clients) -> Result<Self, SetupError> {
        let sources = settings.sources.values().zip(catalog.sources());
        let credentials = sources.clone().map(|(source, info)| Supply::new(info, source, settings));
        let upstreams = sources.map(|(source, info)| Upstream::new(info, source, settings, clients));
        let redacts =
            |source| catalog.operations().any(|it| it.source() == source && !it.redactions().is_empty());
        Ok(Self {
            upstreams: upstreams.collect::<Result<_, _>>()?,
            credentials: credentials.collect::<Result<_, _>>()?,
            traffic: settings.sources.iter().map(|(name, source)| Traffic::new(name, source)).collect(),
            redacts: (0..catalog.sources().len()).map(redacts).collect(),
            version: Default::default(),
            max_result_bytes: settings.surface.max_result_bytes,
            listing: Listing::new(settings, &catalog),
            budgets: Budget::all(settings, &catalog)?,
            search_index: OnceCell::new(),
            approvals: settings.approvals,
            main_endpoint: settings.main_endpoint.clone(),
            tags: Cache::new(REMEMBERED_TAGS),
            catalog: Arc::new(catalog),
        })
    }

    /// Takes over what `earlier` knows of each source, and the count of its calls that are under way.
    pub fn following(mut self, earlier: &Self) -> Self {
        for traffic in &mut self.traffic {
            if let Some(same) = earlier.traffic.iter().find(|it| it.is_like(traffic)) {
                *traffic = Arc::clone(same);
            }
        }
        self
    }

    pub fn facts<'a>(&self, caller: &'a Caller) -> catalog::Caller<'a> {
        facts(caller, &self.main_endpoint)
    }

    /// Built at the first search, so that starting does not wait for it.
    pub async fn search_index(&self) -> &SearchIndex {
        let build = async || {
            let catalog = Arc::clone(&self.catalog);
            let index = tokio::task::spawn_blocking(move || SearchIndex::new(catalog.tools())).await;
            index.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
        };
        self.search_index.get_or_init(build).await
    }

    pub fn list<'a>(&'a self, caller: &'a Caller) -> Vec<&'a Bytes> {
        self.listing.definitions(&self.catalog, self.facts(caller))
    }

    /// The prompts, or the resources and templates, that the caller has or could have with more scope.
    pub fn features<'a>(
        &'a self,
        caller: &'a Caller,
        prompts: bool,
    ) -> impl Iterator<Item = (&'a catalog::Feature, catalog::Access)> {
        let caller = self.facts(caller);
        let chosen =
            self.catalog.features().iter().filter(move |it| (it.kind == catalog::McpKind::Prompt) == prompts);
        chosen
            .map(move |it| (it, it.access(&self.catalog, &caller)))
            .filter(|(_, access)| *access != catalog::Access::Hidden)
    }

    /// A digest of every definition and of who sees it, so that it is the same on every replica.
    pub fn version(&self) -> &str {
        self.version.get_or_init(|| {
            let mut all = digest::Context::new(&digest::SHA256);
            for tool in self.catalog.operations() {
                all.update(tool.definition());
                all.update(&serde_json::to_vec(tool.exposure()).unwrap_or_default());
            }
            BASE64_URL_SAFE_NO_PAD.encode(all.finish())
        })
    }

    /// A digest of the caller's list, so that it is the same for equal lists, on every replica.
    pub fn tag(&self, caller: &Caller) -> String {
        let key = caller.encode_to_vec();
        self.tags.get(&key).unwrap_or_else(|| {
            let mut list = digest::Context::new(&digest::SHA256);
            self.list(caller).into_iter().for_each(|definition| list.update(definition));
            let tag = BASE64_URL_SAFE_NO_PAD.encode(list.finish());
            self.tags.insert(key, tag.clone());
            tag
        })
    }
}

/// A visitor without a token is shown what a viewer would be, of whom nothing else is known.
pub fn visitor(resource: String) -> Caller {
    Caller { role: Role::Viewer.into(), scopes: vec![scope::READ.to_owned()], resource, ..Default::default() }
}

/// The caller, as policy sees it. One whose resource is not under `main_endpoint` has no role, and so no tools.
pub fn facts<'a>(caller: &'a Caller, main_endpoint: &str) -> catalog::Caller<'a> {
    let under = caller.resource.strip_prefix(main_endpoint);
    let endpoint = under.and_then(|rest| rest.strip_prefix('/').or(rest.is_empty().then_some("")));
    catalog::Caller {
        subject: &caller.subject,
        email: &caller.email,
        workspace: &caller.workspace_id,
        workspace_name: &caller.workspace_name,
        client: &caller.client_id,
        endpoint: endpoint.unwrap_or_default(),
        role: endpoint.and(role(caller.role())),
        scopes: &caller.scopes,
        groups: &caller.groups,
        claims: Some(&caller.claims),
    }
}

pub fn role(role: Role) -> Option<catalog::Role> {
    match role {
        Role::Unspecified => None,
        Role::Viewer => Some(catalog::Role::Viewer),
        Role::Editor => Some(catalog::Role::Editor),
        Role::Admin => Some(catalog::Role::Admin),
    }
}
