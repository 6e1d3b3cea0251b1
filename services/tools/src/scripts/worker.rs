//! A confined process that runs one caller's scripts. Nothing that it says is trusted.

use std::{io, process::Stdio, time::Duration};

use bytes::Bytes;
use doorward_script::{
    WORKER_COMMAND,
    protocol::{self, Event, MAX_MESSAGE_BYTES, Message, PREFIX_BYTES, Start},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdin, ChildStdout},
};

const MAX_HEADER_BYTES: usize = 4096;

/// It is killed when dropped.
pub struct Worker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    is_running_a_script: bool,
}

impl Worker {
    pub async fn spawn() -> io::Result<Self> {
        let mut command = doorward_sandbox::own_command(WORKER_COMMAND)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = doorward_sandbox::spawn(command).await?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, input, output: BufReader::new(output), is_running_a_script: false })
    }

    pub fn process_id(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    pub fn is_ready(&mut self) -> bool {
        !self.is_running_a_script
            && self.output.buffer().is_empty()
            && matches!(self.child.try_wait(), Ok(None))
    }

    pub async fn send(&mut self, event: &Event, body: &[u8]) -> io::Result<()> {
        self.is_running_a_script = true;
        let mut frame = Vec::with_capacity(body.len() + 256);
        protocol::write(&mut frame, event, body)?;
        self.input.write_all(&frame).await
    }

    pub async fn receive(&mut self) -> io::Result<(Message, Bytes)> {
        let mut prefix = [0; PREFIX_BYTES];
        self.output.read_exact(&mut prefix).await?;
        let (header, body) = protocol::lengths(prefix);
        if header > MAX_HEADER_BYTES || body > MAX_MESSAGE_BYTES {
            return Err(io::Error::other("a frame is too large"));
        }
        let mut frame = vec![0; header + body];
        self.output.read_exact(&mut frame).await?;
        let message = serde_json::from_slice(&frame[..header])?;
        self.is_running_a_script = !matches!(message, Message::Returned | Message::Threw);
        Ok((message, Bytes::from(frame).slice(header..)))
    }
}

/// Runs a script in a worker, or says why this machine cannot.
pub async fn check_workers() -> Result<(), String> {
    doorward_sandbox::check().map_err(|error| error.to_string())?;
    let trial = async {
        let mut worker = Worker::spawn().await?;
        let start =
            Start { seed: [0; 32], now: 0, arguments: None, max_memory_bytes: 8 << 20, max_log_bytes: 0 };
        worker.send(&Event::Start(start), b"return 6 * 7").await?;
        worker.receive().await
    };
    match tokio::time::timeout(Duration::from_secs(20), trial).await {
        Ok(Ok((Message::Returned, value))) if value == "42" => Ok(()),
        Ok(Ok((_, said))) => Err(format!("a worker failed: {}", String::from_utf8_lossy(&said))),
        Ok(Err(error)) => Err(format!("a worker could not be started and confined: {error}")),
        Err(_) => Err("a worker did not answer".to_owned()),
    }
}
