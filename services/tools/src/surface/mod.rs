//! One version of what is served. A call keeps the version that it began with, so a reload disturbs none.

mod built_in;
mod instructions;
mod listing;
mod outline;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use aws_lc_rs::digest;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use doorward_catalog::{self as catalog, Catalog, SearchIndex, Tool};
use doorward_proto::identity::v1::Caller;
use prost::Message;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;

pub use self::{built_in::BuiltIn, instructions::source_instructions, listing::Listing};
use crate::{
    budget::Budget,
    caller::facts,
    embeddings::SemanticIndex,
    settings::{ApprovalSettings, Settings, SetupError},
    source::Source,
    upstream::{Clients, CursorSealer},
};

/// No tool can have this name.
pub const AD_HOC_SCRIPTS: &str = "(script)";
const REMEMBERED_TAGS: usize = 10_000;

pub struct Surface {
    pub catalog: Arc<Catalog>,
    /// In the order of the catalogue's sources.
    pub sources: Arc<[Source]>,
    /// One for each source that serves people their own lists.
    pub link_tools: Vec<Tool>,
    /// Those of them for which this surface has nobody's list, and so lists the tool.
    pub unlinked: Vec<usize>,
    pub max_result_bytes: usize,
    pub cursors: CursorSealer,
    version: std::sync::OnceLock<String>,
    main_endpoint: String,
    pub approvals: ApprovalSettings,
    pub listing: Listing,
    /// By tool name.
    pub budgets: HashMap<String, Budget>,
    search_index: OnceCell<SearchIndex>,
    pub semantic_index: Option<Arc<SemanticIndex>>,
    ad_hoc_scripts: std::sync::OnceLock<Option<Tool>>,
    /// By caller, since working one out reads every tool.
    tags: Cache<Vec<u8>, String>,
}

impl Surface {
    pub fn new(settings: &Settings, catalog: Catalog, clients: &Clients) -> Result<Self, SetupError> {
        settings.check_approvals(&catalog)?;
        let mut redacting = HashSet::new();
        redacting.extend(catalog.operations().filter(|it| !it.redactions().is_empty()).map(Tool::source));
        let sources = settings.sources.values().zip(catalog.sources()).enumerate();
        let sources = sources.map(|(index, (source, info))| {
            Source::new(info, source, redacting.contains(&index), settings, clients)
        });
        let sources: Arc<[Source]> = sources.collect::<Result<_, _>>()?;
        let personal = (0..sources.len()).filter(|source| sources[*source].is_personal());
        let link_tools = personal.map(|source| catalog.link_tool(source)).collect::<Result<_, _>>()?;
        Self::assemble(settings, catalog, sources, link_tools, clients.cursors.clone())
    }

    /// The same sources, with some person's catalogue.
    pub fn with_catalog(
        &self,
        settings: &Settings,
        catalog: Catalog,
        unlinked: Vec<usize>,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            unlinked,
            ..Self::assemble(
                settings,
                catalog,
                Arc::clone(&self.sources),
                self.link_tools.clone(),
                self.cursors.clone(),
            )?
        })
    }

    fn assemble(
        settings: &Settings,
        catalog: Catalog,
        sources: Arc<[Source]>,
        link_tools: Vec<Tool>,
        cursors: CursorSealer,
    ) -> Result<Self, SetupError> {
        let catalog = Arc::new(catalog);
        Ok(Self {
            sources,
            link_tools,
            cursors,
            unlinked: Vec::new(),
            version: Default::default(),
            max_result_bytes: settings.surface.max_result_bytes,
            listing: Listing::new(settings, &catalog),
            budgets: Budget::all(settings, &catalog)?,
            search_index: OnceCell::new(),
            semantic_index: SemanticIndex::new(settings, &catalog)?,
            ad_hoc_scripts: Default::default(),
            approvals: settings.approvals,
            main_endpoint: settings.main_endpoint.clone(),
            tags: Cache::new(REMEMBERED_TAGS),
            catalog,
        })
    }

    /// Takes over what `earlier` knows of each source.
    pub fn following(mut self, earlier: &Self) -> Self {
        for source in Arc::get_mut(&mut self.sources).into_iter().flatten() {
            if let Some(same) = earlier.source_named(&source.name) {
                source.inherit(same);
            }
        }
        self
    }

    /// `None` for a prompt or resource that the configuration itself defines.
    pub fn source_of(&self, tool: &Tool) -> Option<&Source> {
        self.sources.get(tool.source())
    }

    pub fn source_named(&self, name: &str) -> Option<&Source> {
        // The settings give them in the order of their names.
        Some(&self.sources[self.sources.binary_search_by(|source| source.name.as_str().cmp(name)).ok()?])
    }

    /// Where a script's calls may go, which is to any source.
    pub fn script_destination(&self) -> String {
        format!("{:?}", Vec::from_iter(self.sources.iter().map(|source| (&source.name, source.location()))))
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

    /// What the value of a model's script is stored under. Any tool may have had a part in it, so it is good for this
    /// [`version`](Self::version) alone.
    pub fn ad_hoc_scripts(&self) -> Option<&Tool> {
        self.ad_hoc_scripts
            .get_or_init(|| Tool::for_ad_hoc_scripts(AD_HOC_SCRIPTS, self.version()).ok())
            .as_ref()
    }

    pub fn list<'a>(&'a self, caller: &'a Caller) -> Vec<&'a Bytes> {
        let links = self.offered_links(caller).map(Tool::definition);
        links.chain(self.listing.definitions(&self.catalog, self.facts(caller))).collect()
    }

    /// The tools for the sources that the caller has yet to link.
    pub fn offered_links<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Tool> {
        let unlinked = self.link_tools.iter().filter(|tool| self.unlinked.contains(&tool.source()));
        unlinked.filter(move |tool| self.link_tool(tool.name(), caller).is_some())
    }

    /// A source's own tool of that name comes first.
    pub fn link_tool(&self, name: &str, caller: &Caller) -> Option<&Tool> {
        let tool =
            self.link_tools.iter().find(|tool| tool.name() == name && self.catalog.get(name).is_none())?;
        Some(tool).filter(|tool| tool.access(&self.facts(caller)) == catalog::Access::Allowed)
    }

    /// Whether everybody has the same tool under this name. A script may depend on the tools of a person's own list.
    pub fn has_common_tool(&self, name: &str) -> bool {
        self.catalog.get(name).is_some_and(|tool| match tool.script() {
            Some(_) => self.link_tools.is_empty(),
            None => !self.source_of(tool).is_some_and(Source::is_personal),
        })
    }

    /// An MCP App calls tools by its server's own names, and knows of no prefix. This is the one tool that it can mean.
    pub fn tool_of_an_app(&self, name: &str, caller: &Caller) -> Option<&Tool> {
        let (tools, facts) = (self.catalog.tools(), self.facts(caller));
        let has_app = |source| tools.iter().any(|tool| tool.source() == source && tool.app_role().is_some());
        let named = tools.iter().filter(|tool| tool.mcp().is_some_and(|operation| operation.target == name));
        let mut meant =
            named.filter(|tool| has_app(tool.source()) && tool.access(&facts) != catalog::Access::Hidden);
        meant.next().filter(|_| meant.next().is_none())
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
