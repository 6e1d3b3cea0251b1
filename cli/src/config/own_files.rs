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
/// Where common tools keep a user's credentials, from their home.
const IN_HOME: [&str; 14] = [
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/gh",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".postgresql",
    ".pypirc",
    ".ssh",
];

impl Config {
    pub fn own_files(&self, definitions: Vec<PathBuf>) -> OwnFiles {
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
        let mut private = self.served_files();
        private.extend(definitions);
        private.push(self.dir.join(MANIFEST_FILE));
        private.extend(std::env::home_dir().into_iter().flat_map(|home| IN_HOME.map(|it| home.join(it))));
        private.retain(|path| path.exists());
        let read_only = [LOCK_FILE, MANIFEST_FILE].map(|name| self.dir.join(name)).into();
        OwnFiles { data_dir: self.dir.join(&self.server.data_dir), secret, private, read_only }
    }

    /// These hold what not every caller may see. Doorward also reloads them, so whoever can replace one can run code
    /// as any caller, or have a link to a key served.
    fn served_files(&self) -> Vec<PathBuf> {
        let dir =
            |section: &str, name: &str| self.files.dir_of(section, name).unwrap_or_else(|| self.dir.clone());
        let mut files = Vec::new();
        for (name, script) in &self.scripts {
            files.push(dir("scripts", name).join(&script.file));
        }
        for (name, resource) in &self.resources {
            files.extend(resource.file.iter().map(|file| dir("resources", name).join(file)));
        }
        files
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
