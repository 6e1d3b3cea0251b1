//! Somebody else's program, and the last step before it runs.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    error::Error,
    ffi::{OsStr, OsString},
    io,
    os::unix::{ffi::OsStrExt, process::CommandExt},
    path::PathBuf,
    process::{Command, ExitCode},
};

use nix::sys::signal::{SigSet, Signal};
use serde::{Deserialize, Serialize};

use crate::{own_command, platform};

/// The hidden subcommand that runs [`supervise`](crate::supervise).
pub const SUPERVISE: &str = "supervise-program";
/// The hidden subcommand that runs [`exec`].
pub const EXEC: &str = "exec-program";
/// With a number after it, each holds a part of the [`Program`]. Anyone can read a command line, and the program's own
/// variables, such as `LD_PRELOAD`, must not act on a process that is not confined yet.
const PROGRAM: &str = "DOORWARD_PROGRAM_";
/// Linux refuses a variable of over 128 KiB, and there may be thousands of files to hide.
const PART_BYTES: usize = 64 << 10;
/// Holds the id of the process with which the supervisor ends.
pub(crate) const PARENT: &str = "DOORWARD_PARENT";
/// As in a shell.
const CANNOT_RUN: u8 = 127;

#[derive(Clone, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Program {
    /// Looked up in the `PATH` of `env`, unless it has a slash.
    pub name: String,
    pub arguments: Vec<String>,
    /// Its whole environment.
    pub env: BTreeMap<String, String>,
    pub dir: PathBuf,
    /// `None` leaves it unconfined.
    pub files: Option<FileRules>,
}

/// A confined program reads what its user can, and writes to the temporary directories. These paths are absolute.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct FileRules {
    /// It can do anything here, even if this is inside a hidden directory.
    pub home: PathBuf,
    pub writable: Vec<PathBuf>,
    /// These cannot be written, whatever `writable` says.
    pub read_only: Vec<PathBuf>,
    /// These cannot be read or written.
    pub hidden: Vec<PathBuf>,
}

impl Program {
    /// For [`spawn`](crate::spawn). The child is the program's supervisor, and exits as the program does. Stop it with
    /// [`terminate`](crate::terminate): once killed, it could stop nothing that the program has started.
    pub fn command(&self) -> io::Result<tokio::process::Command> {
        let mut command = own_command(SUPERVISE)?;
        for (index, part) in serde_json::to_vec(self)?.chunks(PART_BYTES).enumerate() {
            command.env(format!("{PROGRAM}{index}"), OsStr::from_bytes(part));
        }
        command.env(PARENT, std::process::id().to_string());
        Ok(command)
    }
}

/// Confines this process, and replaces it with the program. It returns only if that fails.
pub fn exec() -> ExitCode {
    let Err(error) = try_exec();
    eprintln!("{error}");
    ExitCode::from(CANNOT_RUN)
}

fn try_exec() -> Result<Infallible, Box<dyn Error>> {
    let json = OsString::from_iter((0..).map_while(|index| std::env::var_os(format!("{PROGRAM}{index}"))));
    let Program { name, arguments, env, dir, files } = serde_json::from_slice(json.as_bytes())?;
    platform::signal_on_parent_death(Signal::SIGKILL)?;
    SigSet::empty().thread_set_mask()?;
    files.as_ref().map(platform::confine).transpose()?;
    let error = Command::new(&name).args(arguments).env_clear().envs(env).current_dir(dir).exec();
    Err(format!("cannot run `{name}`: {error}").into())
}
