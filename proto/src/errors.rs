//! Constructors of the errors that the contracts define.

use prost::Message;
use tonic::{Code, Status};

use crate::tokens::v1::{OauthError, OauthErrorCode, RefusedAccount, SignInError};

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
            StaleForm | ViaToken | ProviderDeclined | NotAdmitted | NoWorkspace => Code::PermissionDenied,
            TooManyAttempts | TooManyAttemptsHere => Code::ResourceExhausted,
            FormAlreadySent => Code::AlreadyExists,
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

impl RefusedAccount {
    pub fn of(status: &Status) -> Option<Self> {
        let is_refusal = SignInError::of(status) == Some(SignInError::NotAdmitted);
        Self::decode(status.details()).ok().filter(|account| is_refusal && account.reason != 0)
    }
}

impl From<RefusedAccount> for Status {
    fn from(account: RefusedAccount) -> Self {
        let bare = Self::from(SignInError::NotAdmitted);
        let details = account.encode_to_vec().into();
        Self::with_details_and_metadata(bare.code(), bare.message(), details, bare.metadata().clone())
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
