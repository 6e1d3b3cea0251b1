//! The event loop of one script: it replays the journal, and then adds to it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    time::Duration,
};

use bytes::Bytes;
use doorward_catalog::Paths;
use doorward_proto::tools::v1::Link;
use doorward_protocol::call_detail::Reason;
use doorward_quota::Reservation;
use doorward_script::protocol::{Event, MAX_MESSAGE_BYTES, Message, Start};
use doorward_support::Clock;
use tokio::time::{Instant, sleep_until};

use super::{
    calls::Calls,
    journal::{self, Entry, Journal},
    log::Log,
    steps::{Request, State},
    worker::Worker,
};
use crate::settings::ScriptLimits;

const MAX_SLEEPS: usize = 10_000;
const MAX_QUEUED_BYTES: usize = 2 * MAX_MESSAGE_BYTES;

/// Why a script has no value.
pub enum Stop {
    /// The links of the calls that wait for a person.
    Suspended(Vec<(Link, Reason)>),
    Failed(Reason, String),
}

impl Stop {
    pub fn limit(message: impl ToString) -> Self {
        Self::Failed(Reason::ScriptLimit, message.to_string())
    }
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        tracing::warn!(%cause, "a script worker has failed");
        Self::Failed(Reason::ScriptCrashed, "The script's worker crashed.".to_owned())
    }
}

pub struct Run<'a> {
    pub journal: Journal,
    pub calls: Calls,
    pub log: Log,
    /// With those that are replayed.
    pub call_count: usize,
    /// How many of the journal's entries the script has been told.
    told: usize,
    /// What the journal's entries take. Past the limit there are none.
    journal_memory: Reservation,
    journal_bytes: usize,
    sleep_count: usize,
    /// By id, the sleeps that have not begun.
    sleeps: BTreeMap<u32, Duration>,
    timers: BTreeSet<(Instant, u32)>,
    held: Vec<(Link, Reason)>,
    crowded: VecDeque<(u32, Bytes, Bytes)>,
    limits: &'a ScriptLimits,
    pub deadline: Instant,
    clock: &'a Clock,
}

impl<'a> Run<'a> {
    pub fn new(
        journal: Journal,
        calls: Calls,
        log: Log,
        journal_memory: Reservation,
        limits: &'a ScriptLimits,
        clock: &'a Clock,
    ) -> Self {
        let (sleeps, timers, held, crowded) = Default::default();
        let (told, call_count, sleep_count, journal_bytes) = Default::default();
        let deadline = Instant::now() + limits.timeout;
        Self {
            journal,
            calls,
            log,
            call_count,
            told,
            journal_memory,
            journal_bytes,
            sleep_count,
            sleeps,
            timers,
            held,
            crowded,
            limits,
            deadline,
            clock,
        }
    }

    /// The script's value, as JSON. If this is cancelled, the worker is left in the middle of the script.
    pub async fn drive(&mut self, worker: &mut Worker) -> Result<Bytes, Stop> {
        let start = Start {
            seed: self.journal.seed[..].try_into().map_err(|_| diverged())?,
            now: self.journal.started_at,
            arguments: self.journal.arguments.clone(),
            max_memory_bytes: self.limits.max_memory_bytes.get(),
            max_log_bytes: self.log.max_bytes(),
        };
        worker.send(&Event::Start(start), self.journal.code.as_bytes()).await?;
        loop {
            match worker.receive().await? {
                (Message::Call { id, tool, wants_parameters }, arguments) => {
                    self.add_call(id, Request { tool, arguments, wants_parameters })?;
                }
                (Message::Sleep { id, millis }, _) => self.add_sleep(id, millis)?,
                (Message::Log, entry) => self.add_log(&String::from_utf8_lossy(&entry)),
                (Message::Idle, _) => {
                    let Entry { id, now, reply, .. } = self.next_entry().await?;
                    worker.send(&Event::Settled { id, now }, &reply).await?;
                }
                (Message::Returned, _) if self.is_replaying() => return Err(diverged()),
                (Message::Returned, value) => {
                    let unreadable = || Stop::limit("The returned value nests too deeply.");
                    return Paths::default().strip(&value).ok_or_else(unreadable);
                }
                (Message::Threw, error) => {
                    // As anywhere in JavaScript, one failure in `Promise.all` does not take back the other calls.
                    while !self.is_replaying() && self.calls.next(&mut self.journal).await.is_some() {}
                    let error = String::from_utf8_lossy(&error);
                    return Err(Stop::Failed(
                        Reason::ScriptError,
                        format!("The script failed: {error:.5000}"),
                    ));
                }
            }
        }
    }

    fn add_call(&mut self, id: u32, request: Request) -> Result<(), Stop> {
        if self.call_count == self.limits.max_calls.get() {
            return Err(Stop::limit(format!("The script reached its limit of {} calls.", self.call_count)));
        }
        self.call_count += 1;
        self.calls.add(id, request);
        if self.calls.queued_bytes() > MAX_QUEUED_BYTES {
            return Err(Stop::limit("The script started calls with too many bytes of arguments at once."));
        }
        Ok(())
    }

    fn add_sleep(&mut self, id: u32, millis: u32) -> Result<(), Stop> {
        self.sleep_count += 1;
        self.sleeps.insert(id, Duration::from_millis(millis.into()));
        (self.sleep_count <= MAX_SLEEPS)
            .then_some(())
            .ok_or_else(|| Stop::limit("The script slept too many times."))
    }

    fn add_log(&mut self, entry: &str) {
        self.log.add(entry);
        self.calls.trace.iter_mut().for_each(|trace| trace.push(format!("log: {entry}")));
    }

    fn is_replaying(&self) -> bool {
        self.told < self.journal.entries.len()
    }

    /// Nothing starts until the whole journal has been replayed, so nothing that it holds is sent again.
    async fn next_entry(&mut self) -> Result<Entry, Stop> {
        let entry = match self.journal.entries.get(self.told).cloned() {
            Some(entry) => {
                let asked =
                    self.calls.skip(entry.id).or_else(|| self.sleeps.remove(&entry.id).map(|_| Bytes::new()));
                (asked.as_ref() == Some(&entry.digest)).then_some(entry).ok_or_else(diverged)?
            }
            None => {
                let (id, digest, reply) = self.next_to_end().await?;
                let entry = Entry { id, now: self.clock.now() / 1000, digest, reply };
                self.journal.entries.push(entry.clone());
                entry
            }
        };
        self.told += 1;
        self.journal_bytes += entry.reply.len();
        if self.journal_bytes > journal::MAX_BYTES {
            (self.journal.entries, self.told) = (Vec::new(), 0);
        }
        self.journal_memory.resize(if self.told == 0 { 0 } else { self.journal_bytes });
        Ok(entry)
    }

    /// The id, digest and reply. A script that is held goes on for as long as other calls let it, so that all the
    /// approvals which it can foresee share one page.
    async fn next_to_end(&mut self) -> Result<(u32, Bytes, Bytes), Stop> {
        let now = Instant::now();
        self.timers.extend(std::mem::take(&mut self.sleeps).into_iter().map(|(id, time)| (now + time, id)));
        loop {
            let timer = self.timers.first().copied().filter(|(end, _)| *end < self.deadline);
            if self.calls.is_empty() {
                if !self.held.is_empty() {
                    return Err(self.suspend());
                } else if let Some(refused) = self.crowded.pop_front() {
                    return Ok(refused);
                } else if timer.is_none() {
                    let timeout = self.limits.timeout;
                    return Err(Stop::limit(format!(
                        "The script would sleep past its time limit of {timeout:?}."
                    )));
                }
            }
            tokio::select! {
                ended = self.calls.next(&mut self.journal), if !self.calls.is_empty() => match ended {
                    Some((id, digest, State::Replied(reply))) => return Ok((id, digest, reply)),
                    Some((id, digest, State::Crowded(reply))) => self.crowded.push_back((id, digest, reply)),
                    Some((_, _, State::Held(link, reason))) => self.held.push((link, reason)),
                    Some((_, _, State::Revoked(why))) => {
                        return Err(Stop::Failed(Reason::Revoked, format!("The script was stopped. {why}")));
                    }
                    None => return Err(io::Error::other("a call panicked").into()),
                },
                () = sleep_until(timer.map_or(self.deadline, |(end, _)| end)), if timer.is_some() => {
                    let id = self.timers.pop_first().map_or(0, |(_, id)| id);
                    return Ok((id, Bytes::new(), Bytes::new()));
                }
            }
        }
    }

    fn suspend(&mut self) -> Stop {
        if self.journal_bytes <= journal::MAX_BYTES {
            return Stop::Suspended(std::mem::take(&mut self.held));
        }
        Stop::limit(format!(
            "A call has to wait for a person, but the script has read over {} MiB and cannot be kept that long. Make \
             that call in a script which reads less.",
            journal::MAX_BYTES >> 20
        ))
    }
}

fn diverged() -> Stop {
    Stop::Failed(
        Reason::ScriptError,
        "The script did not repeat what it did before it stopped, so it was ended.".into(),
    )
}
