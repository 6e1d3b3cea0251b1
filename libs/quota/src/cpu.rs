//! Keeps one caller's long computation from holding up other callers' tasks.

use tokio::runtime::{Handle, RuntimeFlavor};

/// JSON of this size may take long enough to parse and validate that other calls would notice.
const SLOW_BYTES: usize = 256 << 10;

/// Does `work` on this many bytes of JSON. If they are many, the thread first hands its other tasks on.
pub fn work_on<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes > SLOW_BYTES && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}
