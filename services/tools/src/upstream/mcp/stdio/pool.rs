//! The processes of one source: one for everybody, or one for each person.

use std::{
    collections::HashMap,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use doorward_proto::identity::v1::Caller;
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    launch::Launch,
    process::{Lease, Process},
};
use crate::{
    credential::Credential,
    settings::{Settings, SourceSettings, StdioSettings},
    upstream::error::UpstreamError,
};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A call waits for a restart that is no further off than this.
const MAX_WAIT: Duration = Duration::from_secs(4);
/// A process that has served for this long starts the backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(10);
const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// For this many sweeps, a pool that nothing holds is kept: listing starts a process before the source is served.
const UNCLAIMED_SWEEPS: u32 = 10;
/// The owner of the shared process, and of the one that is started for a list.
const DOORWARD: &str = "";

/// Children belong to the whole process, so that listing and every version of the surface find the same ones.
static CHILDREN: LazyLock<Children> = LazyLock::new(Children::default);

#[derive(Default)]
struct Children {
    pools: Mutex<Vec<Arc<Pool>>>,
    runners: TaskTracker,
    shutdown: CancellationToken,
}

pub struct Pool {
    launch: Arc<Launch>,
    /// By owner.
    slots: Mutex<HashMap<String, Slot>>,
    is_legacy: Arc<AtomicBool>,
}

struct Slot {
    process: Arc<Process>,
    /// How many before it have failed in a row.
    failures: u32,
}

/// Gives each process the time to end by itself. Those of a Doorward that does not call this are killed.
pub async fn stop_processes() {
    CHILDREN.shutdown.cancel();
    CHILDREN.runners.close();
    CHILDREN.runners.wait().await;
}

impl Pool {
    pub fn of(source: &SourceSettings, stdio: &StdioSettings, settings: &Settings) -> Arc<Self> {
        let (launch, mut pools) = (Launch::new(source, stdio, settings), CHILDREN.pools.lock());
        if let Some(pool) = pools.iter().find(|pool| *pool.launch == launch) {
            return Arc::clone(pool);
        }
        let pool =
            Arc::new(Self { launch: launch.into(), slots: Mutex::default(), is_legacy: Arc::default() });
        pools.push(Arc::clone(&pool));
        tokio::spawn(Arc::clone(&pool).sweep());
        pool
    }

    fn is_per_person(&self) -> bool {
        self.launch.settings.per_person
    }

    /// The caller's process, which is started if need be, or replaced if it has another credential.
    pub fn for_caller(&self, caller: &Caller, credential: &Arc<Credential>) -> Result<Lease, UpstreamError> {
        self.lease(&self.owner(caller), credential, |own| own.is_same_as(credential))
    }

    /// Has the caller's process checked for a hang, after a request has timed out.
    pub fn suspect(&self, caller: &Caller) {
        if let Some(slot) = self.slots.lock().get(&self.owner(caller)) {
            slot.process.suspected.notify_one();
        }
    }

    fn owner(&self, Caller { workspace_id, subject, .. }: &Caller) -> String {
        if self.is_per_person() { format!("{workspace_id} {subject}") } else { DOORWARD.to_owned() }
    }

    /// A poll reads secrets afresh, but only a reload may replace a process for that.
    pub fn for_listing(&self, credential: &Arc<Credential>) -> Result<Lease, UpstreamError> {
        self.lease(DOORWARD, credential, |_| true)
    }

    fn lease(
        &self,
        owner: &str,
        credential: &Arc<Credential>,
        fits: impl Fn(&Credential) -> bool,
    ) -> Result<Lease, UpstreamError> {
        let mut slots = self.slots.lock();
        let (mut failures, mut delay) = (0, Duration::ZERO);
        if let Some(Slot { process, failures: earlier }) = slots.get(owner) {
            match process.ending() {
                None if fits(&process.credential) => return Ok(Lease(Arc::clone(process))),
                Some(ending) if process.credential.is_same_as(credential) => {
                    failures = if ending.uptime < STABLE_AFTER { earlier + 1 } else { 1 };
                    let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(failures - 1));
                    delay = backoff.min(MAX_BACKOFF).saturating_sub(ending.at.elapsed());
                    if delay > MAX_WAIT {
                        return Err(UpstreamError::NotRunning(ending.cause));
                    }
                }
                _ => {}
            }
        } else if owner != DOORWARD {
            self.make_room(&mut slots)?;
        }
        let (process, runner) =
            Process::new(&self.launch, owner, credential, CHILDREN.shutdown.child_token());
        CHILDREN.runners.spawn(runner.run(delay, Arc::clone(&self.is_legacy)));
        let process = Arc::new(process);
        slots.insert(owner.to_owned(), Slot { process: Arc::clone(&process), failures });
        Ok(Lease(process))
    }

    /// At the cap, the process that has been idle for longest makes way.
    fn make_room(&self, slots: &mut HashMap<String, Slot>) -> Result<(), UpstreamError> {
        let (max, personal) =
            (self.launch.settings.max_processes, || slots.iter().filter(|(it, _)| *it != DOORWARD));
        if personal().count() < max.get() {
            return Ok(());
        }
        let idlest =
            personal().filter(|(_, slot)| slot.is_idle()).min_by_key(|(_, slot)| *slot.process.used.lock());
        let owner = idlest.ok_or(UpstreamError::NoFreeProcess(max.get()))?.0.clone();
        slots.remove(&owner);
        Ok(())
    }

    /// Stops idle processes, and all of them once the source is gone or has changed.
    async fn sweep(self: Arc<Self>) {
        let mut unclaimed = 0;
        while unclaimed < UNCLAIMED_SWEEPS {
            tokio::time::sleep(SWEEP_EVERY).await;
            let (mut pools, mut slots) = (CHILDREN.pools.lock(), self.slots.lock());
            if self.is_per_person() {
                slots.retain(|owner, slot| {
                    !slot.is_idle() || slot.process.used.lock().elapsed() < self.lifetime(owner, slot)
                });
            }
            // The list of pools holds it, and so does this task.
            let is_claimed =
                Arc::strong_count(&self) > 2 || slots.values().any(|slot| slot.process.is_starting());
            unclaimed = if is_claimed { 0 } else { unclaimed + 1 };
            pools.retain(|pool| unclaimed < UNCLAIMED_SWEEPS || !Arc::ptr_eq(pool, &self));
        }
    }

    /// How long an idle slot is kept.
    fn lifetime(&self, owner: &str, slot: &Slot) -> Duration {
        match (owner, slot.process.ending()) {
            // It remembers the backoff.
            (_, Some(_)) => MAX_BACKOFF * 2,
            (DOORWARD, None) if slot.process.has_served.load(Ordering::Relaxed) => Duration::ZERO,
            _ => self.launch.settings.idle_timeout,
        }
    }
}

impl Slot {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.process) == 1 && !self.process.is_starting()
    }
}
