//! How a source's calls, and the reading of its definitions, have gone.

use std::time::{Duration, Instant, SystemTime};

use doorward_protocol::call_detail::Reason;
use tonic::Code;

use crate::upstream::{Reply, Status, UpstreamError, may_be_from_a_proxy};

/// One such error may be the fault of the call, or of one person's key.
const DOUBTFUL_IN_A_ROW: u32 = 3;
const PROBE_AT_MOST_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Health {
    pub answered: Option<SystemTime>,
    pub unanswered: Option<SystemTime>,
    /// Since when its calls have gone well. Absent before the first, and while they do not.
    pub up_since: Option<SystemTime>,
    errors: Option<Errors>,
    /// Why the newest definitions are not being served, and since when.
    pub definitions_error: Option<(String, SystemTime)>,
}

/// The latest calls, which all went wrong.
pub struct Errors {
    pub since: SystemTime,
    /// These three are of the last.
    pub reason: Reason,
    pub status: u32,
    pub text: String,
    /// Since when it has answered probes.
    pub reachable_since: Option<SystemTime>,
    count: u32,
    is_certain: bool,
    /// A probe has no credential and names no operation, so it can only show that the way is open.
    can_probe: bool,
    probed: Option<Instant>,
    /// A source that is merely slow answers probes all along, which is no sign that it has recovered.
    may_be_slow: bool,
}

impl Health {
    /// `is_personal` says that the call's credential was its caller's own.
    pub fn note_call(&mut self, reply: &Result<Reply, UpstreamError>, is_personal: bool) {
        let now = SystemTime::now();
        *(if reply.is_ok() { &mut self.answered } else { &mut self.unanswered }) = Some(now);
        let (is_certain, can_probe) = match reply.as_ref().map(|reply| reply.status) {
            Err(UpstreamError::TooLarge(_) | UpstreamError::NoMemory | UpstreamError::Unreadable) => {
                (false, false)
            }
            Err(UpstreamError::MissingScope(_) | UpstreamError::NoFreeProcess(_)) => (false, false),
            Err(UpstreamError::Starting(_) | UpstreamError::NotRunning(_) | UpstreamError::Ended(_)) => {
                (!is_personal, false)
            }
            Err(_) => (true, true),
            Ok(status) if is_unavailable(status) => (true, true),
            Ok(status) if status.is_unauthenticated() => (!is_personal, false),
            Ok(status) if is_server_error(status) => (false, false),
            Ok(_) => {
                self.errors = None;
                self.up_since.get_or_insert(now);
                return;
            }
        };
        let (reason, status, text) = match reply {
            Ok(Reply { status, .. }) => {
                (status.reason(), status.number(), format!("it answered {}", status.number()))
            }
            Err(error) => (error.reason(), 0, error.for_operator()),
        };
        let earlier = self.errors.take();
        let count = earlier.as_ref().map_or(0, |errors| errors.count).saturating_add(1);
        let since = earlier.as_ref().map_or(now, |errors| errors.since);
        let is_certain =
            is_certain || count >= DOUBTFUL_IN_A_ROW || earlier.is_some_and(|errors| errors.is_certain);
        self.up_since = if is_certain { None } else { self.up_since.or(Some(now)) };
        self.errors = Some(Errors {
            since,
            reason,
            status,
            text,
            reachable_since: None,
            count,
            is_certain,
            can_probe,
            probed: None,
            may_be_slow: reason == Reason::Timeout,
        });
    }

    /// The errors that show the source itself to be failing.
    pub fn failure(&self) -> Option<&Errors> {
        self.errors.as_ref().filter(|errors| errors.is_certain)
    }

    /// If a probe is due, the count of errors to hand to [`Self::note_probe`].
    pub fn begin_probe(&mut self) -> Option<u32> {
        let is_due =
            |errors: &&mut Errors| errors.probed.is_none_or(|last| last.elapsed() >= PROBE_AT_MOST_EVERY);
        let errors = self.errors.as_mut().filter(|errors| errors.can_probe).filter(is_due)?;
        errors.probed = Some(Instant::now());
        Some(errors.count)
    }

    /// A call that has ended meanwhile knows better.
    pub fn note_probe(&mut self, count: u32, answer: Option<Status>) {
        if let Some(errors) = self.errors.as_mut().filter(|errors| errors.count == count) {
            let is_reachable = answer.is_some_and(|status| !is_unavailable(status));
            errors.may_be_slow &= is_reachable;
            errors.reachable_since = (is_reachable && !errors.may_be_slow)
                .then(|| errors.reachable_since.unwrap_or_else(SystemTime::now));
        }
    }
}

fn is_unavailable(status: Status) -> bool {
    match status {
        Status::Http(status) => may_be_from_a_proxy(status),
        Status::Grpc(code) => matches!(code, Code::Unavailable | Code::DeadlineExceeded),
    }
}

fn is_server_error(status: Status) -> bool {
    match status {
        Status::Http(status) => status.is_server_error(),
        Status::Grpc(code) => matches!(code, Code::Internal | Code::Unknown | Code::DataLoss),
    }
}
