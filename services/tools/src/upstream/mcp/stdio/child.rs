//! A running program, and the tasks at its three pipes.

use std::{io, process::Stdio, sync::Arc, time::Duration};

use doorward_sandbox::Program;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::log::ProcessLog;
use crate::{credential::Credential, upstream::mcp::transport::Pipe};

/// Between closing its stdin and SIGTERM.
const TIME_TO_EXIT: Duration = Duration::from_secs(1);
/// For what it printed just before it ended.
const TIME_TO_READ: Duration = Duration::from_secs(1);

pub struct Child {
    pub pipe: Arc<Pipe>,
    supervisor: tokio::process::Child,
    writer: AbortOnDropHandle<()>,
    /// Until it has been waited for.
    reader: Option<AbortOnDropHandle<()>>,
}

impl Child {
    pub async fn spawn(
        program: &Program,
        credential: Arc<Credential>,
        log: Arc<ProcessLog>,
        max_bytes: usize,
    ) -> io::Result<Self> {
        let mut command = program.command()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut supervisor = doorward_sandbox::spawn(command).await?;
        let pipes = supervisor.stdin.take().zip(supervisor.stdout.take()).zip(supervisor.stderr.take());
        let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (pipe, write) = Pipe::new(stdin, credential);
        let pipe = Arc::new(pipe);
        let read = Arc::clone(&pipe);
        let reader = tokio::spawn(async move {
            tokio::join!(read.read(stdout, max_bytes, |line| log.write("stdout", line)), log.read(stderr));
        });
        let writer = AbortOnDropHandle::new(tokio::spawn(write));
        Ok(Self { pipe, supervisor, writer, reader: Some(AbortOnDropHandle::new(reader)) })
    }

    /// Waits until it has ended and its output is read, and says how it ended.
    pub async fn ended(&mut self) -> String {
        let status = self.supervisor.wait().await;
        if let Some(reader) = &mut self.reader {
            _ = timeout(TIME_TO_READ, reader).await;
            self.reader = None;
        }
        match status.ok().and_then(|status| status.code()) {
            Some(code @ 129..) => format!("it was ended by signal {}", code - 128),
            Some(code) => format!("it exited with code {code}"),
            None => "it was killed".to_owned(),
        }
    }

    /// In the specification's order: stdin is closed, then SIGTERM, then SIGKILL.
    pub async fn stop(mut self) {
        self.writer.abort();
        if timeout(TIME_TO_EXIT, self.supervisor.wait()).await.is_err() {
            doorward_sandbox::terminate(&self.supervisor);
            _ = self.supervisor.wait().await;
        }
    }
}
