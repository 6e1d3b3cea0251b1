//! What a source's process is started with.

use std::{
    collections::BTreeMap,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf, absolute},
    time::Duration,
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use doorward_sandbox::{FileRules, Program};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    credential::Credential,
    settings::{Auth, OwnFiles, Settings, SourceSettings, StdioSettings, Word},
};

const IN_FILE_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
/// In the data directory.
const HOMES: &str = "servers";
/// For a Doorward that has none.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// All but the variables' values, which come with the credential. While this is equal, processes outlive a reload.
#[derive(PartialEq)]
pub struct Launch {
    pub source: String,
    pub settings: StdioSettings,
    pub timeout: Duration,
    pub max_reply_bytes: usize,
    dir: PathBuf,
    /// The names in the source's `env`, but for one that a person's key fills.
    variables: Vec<String>,
    own_files: OwnFiles,
}

impl Launch {
    pub fn new(source: &SourceSettings, stdio: &StdioSettings, settings: &Settings) -> Self {
        let personal = source.auth.as_ref().and_then(Auth::variable);
        Self {
            source: source.name.clone(),
            settings: stdio.clone(),
            timeout: source.timeout,
            max_reply_bytes: source.max_reply_bytes,
            dir: source.dir.clone(),
            variables: source.env.keys().filter(|name| Some(name.as_str()) != personal).cloned().collect(),
            own_files: settings.own_files.clone(),
        }
    }

    /// Makes the home of `owner`'s process, if it has none. `owner` is empty for the shared one.
    pub fn program(&self, owner: &str, credential: &Credential) -> Result<Program, String> {
        let StdioSettings { program, arguments, unconfined, .. } = &self.settings;
        if !unconfined {
            doorward_sandbox::check().map_err(|cause| {
                format!("it cannot be confined ({cause}); to run it with all of Doorward's rights, set `unconfined = true`")
            })?;
        }
        let (dir, home) = (rooted(&self.dir), rooted(&self.home(owner)));
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&home);
        made.map_err(|cause| {
            format!("cannot make its home in `server.data_dir`, {}: {cause}", home.display())
        })?;
        _ = fs::write(self.own_files.data_dir.join(HOMES).join(".gitignore"), "*\n");

        let path = std::env::var("PATH").unwrap_or_else(|_| DEFAULT_PATH.to_owned());
        let mut env =
            BTreeMap::from([("PATH".to_owned(), path), ("HOME".to_owned(), home.display().to_string())]);
        env.extend(credential.variables().map(|(name, value)| (name.to_owned(), value.to_owned())));
        let files = (!unconfined).then(|| self.file_rules(&dir, home, credential));
        let arguments = arguments.iter().map(Word::read).collect::<Result<_, _>>()?;
        Ok(Program { name: program.clone(), arguments, env, dir, files })
    }

    fn home(&self, owner: &str) -> PathBuf {
        let name = match owner {
            "" => "shared".to_owned(),
            _ => BASE64_URL_SAFE_NO_PAD.encode(&digest(&SHA256, owner.as_bytes()).as_ref()[..15]),
        };
        let source = utf8_percent_encode(&self.source, IN_FILE_NAMES).to_string();
        self.own_files.data_dir.join(HOMES).join(source).join(name)
    }

    fn file_rules(&self, dir: &Path, home: PathBuf, credential: &Credential) -> FileRules {
        let OwnFiles { data_dir, secret, private, read_only } = &self.own_files;
        let values = self.settings.arguments.iter().filter_map(|word| match word {
            Word::Text(text) => Some(text.split_once('=').map_or(text.as_str(), |(_, value)| value)),
            Word::Variable { .. } => None,
        });
        let paths = values.filter(|value| !value.is_empty()).map(|value| dir.join(value));
        let arguments = Vec::from_iter(paths);
        // Only the operator's variables count, and not a key that a person has entered.
        let variables = credential.variables().filter(|(name, _)| self.variables.iter().any(|it| it == name));
        let named = arguments.iter().cloned().chain(variables.map(|(_, value)| dir.join(value)));
        let named = Vec::from_iter(named.filter_map(|path| path.canonicalize().ok()));
        let is_named = |path: &&PathBuf| {
            path.canonicalize().is_ok_and(|path| named.iter().any(|named| named.starts_with(&path)))
        };
        let (shown, unnamed): (Vec<_>, Vec<_>) = private.iter().partition(is_named);
        let folders = arguments.into_iter().filter(|path| path.is_dir());
        FileRules {
            home,
            writable: folders.chain(self.settings.writable.iter().map(|path| dir.join(path))).collect(),
            read_only: read_only.iter().chain(shown).map(|path| rooted(path)).collect(),
            hidden: secret.iter().chain(unnamed).chain([data_dir]).map(|path| rooted(path)).collect(),
        }
    }
}

fn rooted(path: &Path) -> PathBuf {
    absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned())
}
