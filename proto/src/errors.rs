//! Constructors of the errors that the contracts define.

use tonic::{Code, Status};

use crate::tokens::v1::{OauthError, OauthErrorCode, SignInError};

const METADATA_KEY: &str = "doorward-obstacle";

impl SignInError {
    pub fn of(status: &Status) -> Option<Self> {
        status.metadata().get(METADATA_KEY)?.to_str().ok()?.parse().ok()
    }

    /// The status for this error, with a message of its own.
    pub fn because(self, message: String) -> Status {
        use SignInError::*;
        let code = match self {
            SignedOut | WrongPassword => Code::Unauthenticated,
            StaleForm | ProviderDeclined | NotAdmitted | NoWorkspace => Code::PermissionDenied,
            TooManyAttempts => Code::ResourceExhausted,
            UnfitPassword | DeadLink | StaleSignIn => Code::InvalidArgument,
            UnknownClient | UnknownRedirect | UnfitRequest | ClientUnreachable => Code::InvalidArgument,
            ProviderFailed | Unspecified => Code::Unavailable,
        };
        let mut status = Status::new(code, message);
        if let Ok(word) = self.to_string().parse() {
            status.metadata_mut().insert(METADATA_KEY, word);
        }
        status
    }
}

impl From<SignInError> for Status {
    fn from(error: SignInError) -> Self {
        error.because(error.to_string().replace('_', " "))
    }
}

impl OauthError {
    /// Keeps the description to the characters that RFC 6749, section 5.2 allows.
    pub fn new(code: OauthErrorCode, description: impl AsRef<str>) -> Self {
        let allowed = |c| match c {
            '"' | '\\' => '\'',
            ' '..='~' => c,
            _ => '?',
        };
        Self { code: code.into(), description: description.as_ref().chars().take(400).map(allowed).collect() }
    }
}
