//! The `doorward` binary: its allocator, its runtime, and the child processes that it can become.

use std::{env, ffi::OsStr, process::ExitCode, thread};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // A child must confine itself before it has a second thread.
    match env::args_os().nth(1).as_deref().and_then(OsStr::to_str) {
        Some(doorward_sandbox::SUPERVISE) => return doorward_sandbox::supervise(),
        Some(doorward_sandbox::EXEC) => return doorward_sandbox::exec(),
        Some(doorward_script::WORKER_COMMAND) => return doorward::script_worker::run(),
        _ => {}
    }
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    // One core is left for the database's thread and the kernel. A worker there would spend its time being woken.
    if env::var_os("TOKIO_WORKER_THREADS").is_none() {
        runtime.worker_threads(thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).max(1)));
    }
    match runtime.thread_stack_size(doorward::STACK_BYTES).enable_all().build() {
        Ok(runtime) => doorward::run(&runtime),
        Err(error) => doorward::report(&error.into()),
    }
}
