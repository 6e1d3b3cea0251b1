//! Certificates in files, which are taken up again when they change.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use doorward_support::Secret;
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio_rustls::rustls::{self, InconsistentKeys, RootCertStore};

use crate::{
    TlsError,
    pem::{self, Credentials},
};

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Files {
    /// The table that names them, such as `server.tls`.
    pub table: &'static str,
    /// What they are relative to.
    pub dir: PathBuf,
    pub cert_file: PathBuf,
    pub key: Secret,
    pub ca_file: Option<PathBuf>,
}

/// The text of each. A file's time says little: Kubernetes swaps a link, and `cp -p` keeps it.
#[derive(PartialEq)]
struct Contents {
    chain: String,
    key: String,
    authorities: Option<String>,
}

impl Files {
    fn error(&self, key: &str, message: impl ToString) -> TlsError {
        TlsError { key: format!("{}{key}", self.table), message: message.to_string() }
    }

    fn in_file(&self, key: &str, file: &Path, message: impl std::fmt::Display) -> TlsError {
        self.error(key, format!("{}: {message}", self.dir.join(file).display()))
    }

    fn read(&self) -> Result<Contents, TlsError> {
        let read = |key, file: &Path| {
            std::fs::read_to_string(self.dir.join(file)).map_err(|cause| self.in_file(key, file, cause))
        };
        Ok(Contents {
            authorities: self.ca_file.as_ref().map(|file| read(".ca_file", file)).transpose()?,
            chain: read(".cert_file", &self.cert_file)?,
            key: self
                .key
                .read(&self.dir)
                .map_err(|cause| self.error(".key", cause))?
                .expose_secret()
                .to_owned(),
        })
    }

    fn parse(&self, contents: &Contents) -> Result<Credentials, TlsError> {
        let certificates = |key, file: &Path, text: &str| {
            pem::certificates(text).ok_or_else(|| self.in_file(key, file, "expected PEM certificates"))
        };
        let mut roots = RootCertStore::empty();
        if let (Some(file), Some(text)) = (&self.ca_file, &contents.authorities) {
            for authority in certificates(".ca_file", file, text)? {
                roots.add(authority).map_err(|cause| self.in_file(".ca_file", file, cause))?;
            }
        }
        let chain = certificates(".cert_file", &self.cert_file, &contents.chain)?;
        let advice = r#"expected a PEM private key with no password, as in { file = "key.pem" }"#;
        let credentials = Credentials::new(chain, &contents.key).ok_or_else(|| self.error(".key", advice))?;
        match credentials.identity.keys_match() {
            Ok(()) => Ok(Credentials { authorities: roots.into(), ..credentials }),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err(self.error(".key", "it is not the key of the first certificate in cert_file"))
            }
            Err(cause) => Err(self.in_file(".cert_file", &self.cert_file, cause)),
        }
    }
}

/// What is made of the files. If they become unusable, as halfway through a renewal, the last good one stays.
pub struct Reloading<T> {
    files: Files,
    make: fn(&Credentials) -> Result<T, rustls::Error>,
    state: Mutex<State<T>>,
}

struct State<T> {
    value: T,
    contents: Contents,
    checked_at: Instant,
    /// The last one that was logged.
    error: String,
}

impl<T: Clone> Reloading<T> {
    pub fn new(files: Files, make: fn(&Credentials) -> Result<T, rustls::Error>) -> Result<Self, TlsError> {
        let contents = files.read()?;
        let value = make(&files.parse(&contents)?).map_err(|cause| files.error("", cause))?;
        let state = State { value, contents, checked_at: Instant::now(), error: String::new() };
        Ok(Self { files, make, state: state.into() })
    }

    /// For each new connection. It looks at the files at most once a second.
    pub fn current(&self) -> T {
        let mut state = self.state.lock();
        if state.checked_at.elapsed() >= CHECK_INTERVAL {
            state.checked_at = Instant::now();
            let error = self.reload(&mut state).err().map(|cause| cause.to_string()).unwrap_or_default();
            if !error.is_empty() && error != state.error {
                tracing::warn!(cause = error, "the previous TLS certificate stays in use");
            }
            state.error = error;
        }
        state.value.clone()
    }

    fn reload(&self, state: &mut State<T>) -> Result<(), TlsError> {
        let contents = self.files.read()?;
        if contents != state.contents {
            state.value =
                (self.make)(&self.files.parse(&contents)?).map_err(|cause| self.files.error("", cause))?;
            state.contents = contents;
            tracing::info!(table = self.files.table, "took up a new TLS certificate");
        }
        Ok(())
    }
}
