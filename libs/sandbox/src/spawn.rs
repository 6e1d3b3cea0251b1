//! The parent's side.

use std::{
    io,
    sync::{LazyLock, mpsc},
    thread,
};

use tokio::{
    process::{Child, Command},
    runtime::Handle,
    sync::oneshot,
};

use crate::platform;

type Job = (Command, Handle, oneshot::Sender<io::Result<Child>>);

/// Linux signals a child when the *thread* that started it ends, so all are started by one that never does.
static SPAWNER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
    let (jobs, queue) = mpsc::channel::<Job>();
    // Without the thread, the queue is closed and each `spawn` fails.
    _ = thread::Builder::new().name("spawner".to_owned()).spawn(move || {
        for (mut command, runtime, answer) in queue {
            let _entered = runtime.enter();
            _ = answer.send(command.spawn());
        }
    });
    jobs
});

/// This binary with a hidden subcommand and an empty environment. It has a process group of its own, so that a
/// terminal's Ctrl-C reaches only the parent, which can then finish its calls.
pub fn own_command(subcommand: &str) -> io::Result<Command> {
    let mut command = Command::new(platform::own_binary()?);
    command.arg0("doorward").arg(subcommand).env_clear().process_group(0);
    Ok(command)
}

pub async fn spawn(command: Command) -> io::Result<Child> {
    let (answer, child) = oneshot::channel();
    _ = SPAWNER.send((command, Handle::current(), answer));
    child.await.map_err(|_| io::Error::other("no thread could be started"))?
}
