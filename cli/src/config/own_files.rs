//! The files that a source's program must not read or change.

use std::path::{Path, PathBuf};

use doorward_gates::{LOCK_FILE, MANIFEST_FILE};
use doorward_tools::OwnFiles;
use toml::{Table, Value};

use super::Config;

/// Beside a configuration, these tend to hold its secrets and its earlier versions.
const BESIDE: [&str; 3] = [".env", ".envrc", ".git"];
/// Where Docker, Kubernetes and systemd put secrets.
const MOUNTED: [&str; 3] = ["/run/secrets", "/var/run/secrets", "/run/credentials"];

impl Config {
    pub fn own_files(&self) -> OwnFiles {
        let mut secret = Vec::from(MOUNTED.map(PathBuf::from));
        for file in self.files.paths() {
            // A path is relative to the file that has it, and to hide too many does no harm.
            let named = self.secret_files.iter().map(PathBuf::as_path).chain(BESIDE.map(Path::new));
            secret
                .extend(named.map(|path| file.parent().unwrap_or(file).join(path)).chain([file.to_owned()]));
        }
        secret.retain(|path| path.exists());
        secret.sort();
        secret.dedup();
        let read_only = [LOCK_FILE, MANIFEST_FILE].map(|name| self.dir.join(name)).into();
        OwnFiles { data_dir: self.dir.join(&self.server.data_dir), secret, read_only }
    }
}

/// The path of each `{ file = "…" }`, whichever setting it is the secret of.
pub fn secret_files(table: &Table) -> Vec<PathBuf> {
    match table.get("file") {
        Some(Value::String(path)) if table.len() == 1 => vec![path.into()],
        _ => {
            let values =
                table.values().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
            values.filter_map(Value::as_table).flat_map(secret_files).collect()
        }
    }
}
