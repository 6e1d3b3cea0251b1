//! What a server lists to each person who has linked an account there.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use doorward_catalog::Document;
use doorward_proto::identity::v1::Caller;
use futures_util::{
    FutureExt as _,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use crate::{credential::Credential, upstream::mcp::DiscoveryError};

const REMEMBERED_PEOPLE: usize = 2_000;
/// How long a request waits for a list. The server is given longer, for a later request to find its answer.
const MAX_WAIT: Duration = Duration::from_secs(10);
const ASK_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// For a credential that was refused even when it was new.
const REFUSAL_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct OwnList {
    pub document: Bytes,
    pub digest: Arc<[u8]>,
}

pub struct OwnLists {
    /// By workspace and subject.
    slots: Cache<(String, String), Slot>,
    /// Held while a slot is replaced.
    replacing: Mutex<()>,
    poll: Duration,
}

#[derive(Clone)]
struct Slot {
    /// Another may be that of another account.
    credential: Arc<Credential>,
    asked: Instant,
    answer: Shared<BoxFuture<'static, Result<OwnList, DiscoveryError>>>,
    /// Served until there is a newer one.
    earlier: Option<OwnList>,
    is_renewed: bool,
}

impl OwnLists {
    pub fn new(poll: Duration) -> Self {
        Self { slots: Cache::new(REMEMBERED_PEOPLE), replacing: Mutex::default(), poll }
    }

    /// `is_renewed` says that `credential` replaces one that was refused. The answer says whether it did when it was
    /// first tried, in which case renewing it again is of no use.
    pub async fn get(
        &self,
        caller: &Caller,
        credential: &Arc<Credential>,
        is_renewed: bool,
        ask: impl Future<Output = Result<Bytes, DiscoveryError>> + Send + 'static,
    ) -> (Result<OwnList, DiscoveryError>, bool) {
        let Slot { answer, earlier, is_renewed, .. } = self.slot(caller, credential, is_renewed, ask);
        let patience = if earlier.is_some() { Duration::ZERO } else { MAX_WAIT };
        let answer = tokio::time::timeout(patience, answer).await;
        let answer =
            match answer.unwrap_or_else(|_| Err(DiscoveryError::Failed("it has not answered yet".into()))) {
                Err(error @ DiscoveryError::Failed(_)) => earlier.ok_or(error),
                answer => answer,
            };
        (answer, is_renewed)
    }

    fn slot(
        &self,
        caller: &Caller,
        credential: &Arc<Credential>,
        is_renewed: bool,
        ask: impl Future<Output = Result<Bytes, DiscoveryError>> + Send + 'static,
    ) -> Slot {
        let (key, _replacing) =
            ((caller.workspace_id.clone(), caller.subject.clone()), self.replacing.lock());
        let mut earlier = None;
        if let Some(slot) = self.slots.get(&key).filter(|slot| slot.credential.is_same_as(credential)) {
            let lifetime = match slot.answer.clone().now_or_never() {
                None => return slot,
                Some(Err(DiscoveryError::Unauthorized { .. })) if is_renewed && !slot.is_renewed => {
                    Duration::ZERO
                }
                Some(Err(DiscoveryError::Unauthorized { .. })) => REFUSAL_LIFETIME,
                Some(Err(DiscoveryError::Failed(_))) => {
                    earlier.clone_from(&slot.earlier);
                    RETRY_AFTER
                }
                Some(Ok(list)) => {
                    earlier = Some(list);
                    if self.poll.is_zero() { Duration::MAX } else { self.poll }
                }
            };
            if slot.asked.elapsed() < lifetime {
                return slot;
            }
        }
        let task = tokio::spawn(tokio::time::timeout(ASK_TIMEOUT, ask));
        let answer = task.map(|ended| {
            let silence = || DiscoveryError::Failed(format!("no answer within {ASK_TIMEOUT:?}"));
            let document = ended.ok().and_then(Result::ok).ok_or_else(silence)??;
            Ok(OwnList { digest: Document::digest_of(&document).into(), document })
        });
        let (credential, asked) = (Arc::clone(credential), Instant::now());
        let slot = Slot { credential, asked, answer: answer.boxed().shared(), earlier, is_renewed };
        self.slots.insert(key, slot.clone());
        slot
    }
}
