//! The gates that keep a surface from changing unnoticed. Each takes a catalogue and the contents of
//! files, and returns findings.

mod changes;
mod coverage;
mod drift;
mod enforce;
mod finding;
mod lint;
mod lock;
mod manifest;

pub use self::coverage::{App, CoverageSettings, SCRIPT_EXTENSIONS, Script, coverage};
pub use self::drift::CommittedFiles;
pub use self::enforce::Deviation;
pub use self::finding::{Finding, Level};
pub use self::lint::{LintSettings, StartingPolicy, lint};
pub use self::lock::{LOCK_FILE, Lock};
pub use self::manifest::{FileError, MANIFEST_FILE, Manifest};
