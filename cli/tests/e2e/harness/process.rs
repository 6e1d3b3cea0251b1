//! A running `doorward`.

use std::{
    fs,
    process::{ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};

use super::eventually;

/// Killed when dropped.
pub struct Process {
    child: Child,
    output: NamedTempFile,
    /// Of its MCP endpoint.
    pub url: String,
}

impl Process {
    /// Returns once the server says that it is serving. Its stdout goes with its logs, unless one is given.
    pub async fn start(mut command: Command, stdout: Option<Stdio>) -> Self {
        let output = NamedTempFile::new().unwrap();
        let to_output = || Stdio::from(output.as_file().try_clone().unwrap());
        let child = command.stdout(stdout.unwrap_or_else(to_output)).stderr(to_output()).spawn().unwrap();
        let mut process = Self { child, output, url: String::new() };
        process.url = eventually("the server is serving", async || {
            assert!(process.child.try_wait().unwrap().is_none(), "the server ended: {}", process.output());
            let serving = process.logs().into_iter().find(|line| line["message"] == "serving")?;
            Some(serving["url"].as_str()?.to_owned())
        })
        .await;
        process
    }

    /// Everything that it has printed.
    pub fn output(&self) -> String {
        fs::read_to_string(self.output.path()).unwrap()
    }

    pub fn logs(&self) -> Vec<Value> {
        self.output().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn id(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.id().try_into().unwrap()), signal).unwrap();
    }

    pub async fn stop(&mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        tokio::time::timeout(super::PATIENCE, self.child.wait()).await.expect("the server stops").unwrap()
    }
}
