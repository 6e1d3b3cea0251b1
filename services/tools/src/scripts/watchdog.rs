//! Holds a worker to its CPU time and memory, by what the kernel says of it.

use std::{fs, time::Duration};

use doorward_quota::Reservation;
use futures_util::FutureExt as _;

use crate::settings::ScriptLimits;

/// A script that ends sooner costs no look at all.
const INTERVAL: Duration = Duration::from_millis(50);
/// The unit of times in `/proc`, on every architecture.
const TICK: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error("The script used over {0:?} of CPU time. Look for an endless loop or a slow regular expression.")]
    Cpu(Duration),
    #[error("The script ran out of memory. Keep less of each result, as with `_fields`.")]
    Memory,
    #[error(
        "The script needed more memory than the server can spare now. Keep less of each result, or retry later."
    )]
    Budget,
}

/// Returns only once a limit is passed. Meanwhile `memory` follows what the worker uses.
pub async fn watch(
    process: u32,
    limits: &ScriptLimits,
    memory: &mut Reservation,
    make_room: impl Fn() -> bool,
) -> UsageError {
    let mut at_first = None;
    loop {
        tokio::time::sleep(INTERVAL).await;
        // If it has died, its pipe says so.
        let Some((cpu, bytes)) = cpu_time(process).zip(private_bytes(process)) else { continue };
        if cpu.saturating_sub(*at_first.get_or_insert(cpu)) > limits.cpu_time {
            return UsageError::Cpu(limits.cpu_time);
        }
        // The engine keeps to the limit itself. This is for all else, and for code that has escaped from it.
        if bytes > limits.max_memory_bytes.get().saturating_mul(2).max(64 << 20) {
            return UsageError::Memory;
        }
        let more = bytes.saturating_sub(memory.bytes());
        while more > 0 && memory.grow(more).now_or_never().is_none() {
            if !make_room() {
                return UsageError::Budget;
            }
        }
    }
}

/// `utime` and `stime` of proc_pid_stat(5), which follow a name that may hold anything.
fn cpu_time(process: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let times = stat.rsplit(')').next()?.split_whitespace().skip(11).take(2);
    Some(TICK * times.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?)
}

/// Without the program's own pages, which all processes share.
pub fn private_bytes(process: u32) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split_once("RssAnon:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<usize>().ok()? << 10)
}
