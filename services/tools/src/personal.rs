//! The surface as one person has it: with what servers list to them, and a tool for each that they have yet to link.

use std::sync::Arc;

use doorward_channel::Channel;
use doorward_proto::identity::v1::Caller;
use futures_util::future::join_all;
use quick_cache::sync::Cache;

use crate::{credential::CredentialError, settings::Settings, source::OwnList, surface::Surface};

/// People whose lists are equal share one.
const REMEMBERED_SURFACES: usize = 256;

type ListDigest = Arc<[u8]>;

pub struct PersonalSurfaces {
    common: Arc<Surface>,
    settings: Settings,
    /// By the digest of each list. An empty one stands for a list that is missing.
    built: Cache<Vec<Option<ListDigest>>, Arc<Surface>>,
}

impl PersonalSurfaces {
    pub fn new(common: Arc<Surface>, settings: &Settings) -> Self {
        Self { common, settings: settings.clone(), built: Cache::new(REMEMBERED_SURFACES) }
    }

    /// The surface for a tool that is the same for everybody, for which no server need be asked.
    pub fn common_with(&self, tool: &str) -> Option<Arc<Surface>> {
        (self.common.link_tools.is_empty() || self.common.has_common_tool(tool))
            .then(|| Arc::clone(&self.common))
    }

    pub async fn of(&self, caller: &Caller, tokens: &Channel) -> Arc<Surface> {
        let common = &self.common;
        if common.link_tools.is_empty() || caller.subject.is_empty() {
            return Arc::clone(common);
        }
        let facts = common.facts(caller);
        let lists = join_all(
            common
                .link_tools
                .iter()
                .map(|tool| common.sources[tool.source()].own_list(tokens, caller, &facts)),
        );
        let lists = lists.await;
        let digest = |list: &Result<OwnList, CredentialError>| match list {
            Ok(list) => Some(Arc::clone(&list.digest)),
            // There is nothing that a machine could do about it.
            Err(_) if caller.is_machine() => None,
            Err(_) => Some(Arc::default()),
        };
        let key = Vec::from_iter(lists.iter().map(digest));
        let build = async { self.build(&lists, caller.is_machine()).map(Arc::new).ok_or(()) };
        self.built.get_or_insert_async(&key, build).await.unwrap_or_else(|()| Arc::clone(common))
    }

    fn build(&self, lists: &[Result<OwnList, CredentialError>], is_machine: bool) -> Option<Surface> {
        let (mut catalog, mut unlinked) = ((*self.common.catalog).clone(), Vec::new());
        let log = |cause: &dyn std::fmt::Display| tracing::warn!(%cause, "cannot serve a person's own list");
        for (source, list) in self.common.link_tools.iter().map(|tool| tool.source()).zip(lists) {
            let own = list.as_ref().ok().map(|list| catalog.with_own_list(source, &list.document));
            match own.and_then(|own| own.inspect_err(|cause| log(cause)).ok()) {
                Some(own) => catalog = own,
                None => unlinked.extend((!is_machine).then_some(source)),
            }
        }
        self.common.with_catalog(&self.settings, catalog, unlinked).inspect_err(|cause| log(cause)).ok()
    }
}
