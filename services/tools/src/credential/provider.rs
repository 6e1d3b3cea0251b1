//! Gives each call its credential, whatever the kinds of source and credential.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use doorward_catalog::ParameterPlace;
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::{Caller, CallerKind, Role},
    scope,
    tokens::v1::{
        ObtainCredentialRequest, UpstreamTerms, upstream_service_client::UpstreamServiceClient,
        upstream_terms::Kind,
    },
    tools::v1::Link,
};
use prost::Message;
use quick_cache::sync::Cache;
use tokio::sync::OnceCell;
use tonic::Code;
use url::Url;

use super::{
    auth_config,
    error::CredentialError,
    value::{Credential, Parameter},
};
use crate::settings::{Auth, SetupError, SourceSettings};

const REMEMBERED_CALLERS: usize = 10_000;
/// Above the time that an authorization server is given to answer.
const DEADLINE: Duration = Duration::from_secs(10);

/// One source's credentials.
pub struct CredentialProvider {
    /// What every call carries.
    fixed: Arc<Credential>,
    /// Absent if that is all.
    token_source: Option<TokenSource>,
}

struct TokenSource {
    place: ParameterPlace,
    name: String,
    /// Empty, or a scheme and a space.
    prefix: String,
    /// For a program, which gets it in this variable instead.
    variable: Option<String>,
    /// Absent if the token is the one that the caller presented.
    terms: Option<UpstreamTerms>,
    /// By everything that is known of the caller, so that nobody gets a token made for others, or for an old role.
    cache: Cache<Vec<u8>, Arc<CacheEntry>>,
}

/// One question to the tokens service, whose answer all who ask meanwhile share.
#[derive(Default)]
struct CacheEntry {
    rejected_token: String,
    obtained: OnceCell<Obtained>,
}

struct Obtained {
    credential: Result<Arc<Credential>, CredentialError>,
    token: String,
    link: String,
    until: Instant,
}

impl CredentialProvider {
    /// `base_url` is where the source's document says that it is.
    pub fn new(base_url: Option<&Url>, source: &SourceSettings) -> Result<Self, SetupError> {
        let name = &source.name;
        let fixed = Arc::new(Credential::for_api(source)?);
        let Some(auth) = source.auth.as_ref().filter(|auth| !auth.is_fixed()) else {
            return Ok(Self { fixed, token_source: None });
        };
        let error = |problem: String| SetupError::at(name, "auth", problem);
        let (place, parameter) = auth.place().map_err(|problem| error(problem.to_owned()))?;
        let in_authorization =
            place == ParameterPlace::Header && parameter.eq_ignore_ascii_case("authorization");
        let prefix = match auth {
            Auth::UserKey { scheme: Some(scheme), .. } if scheme.trim().is_empty() => String::new(),
            Auth::UserKey { scheme: Some(scheme), .. } => format!("{} ", scheme.trim()),
            _ if in_authorization => "Bearer ".to_owned(),
            _ => String::new(),
        };
        let (address, variable) = (source.address().or(base_url), auth.variable().map(String::from));
        let origin = match variable {
            Some(_) => source.document().to_string(),
            None => address.map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
        };
        let kind = auth_config::to_proto(auth, source).map_err(error)?;
        let terms = kind.map(|kind| UpstreamTerms { source: name.clone(), origin, kind: Some(kind) });
        let cache = Cache::new(REMEMBERED_CALLERS);
        let token_source = TokenSource { place, name: parameter.to_owned(), prefix, variable, terms, cache };
        // A header's name that cannot be used is found now, and not at the first call.
        token_source.attach(&fixed, "token").map_err(error)?;
        Ok(Self { fixed, token_source: Some(token_source) })
    }

    /// What a call by `caller` carries. `access_token` is the one that they presented, if the edge has passed it on.
    pub async fn for_caller(
        &self,
        tokens: &Channel,
        caller: &Caller,
        access_token: &str,
    ) -> Result<Arc<Credential>, CredentialError> {
        let Some(token_source) = &self.token_source else { return Ok(Arc::clone(&self.fixed)) };
        let Some(terms) = &token_source.terms else {
            if access_token.is_empty() {
                let problem = "this API takes the caller's own access token, and none came with the call";
                return Err(CredentialError::Refused(problem.to_owned()));
            }
            return token_source.attach(&self.fixed, access_token).map_err(CredentialError::Refused);
        };
        let entry = token_source.entry(&token_source.key(caller));
        // Boxed, so that other calls do not pay for the size of its state.
        let obtain =
            || Box::pin(token_source.obtain(tokens, caller, terms, &self.fixed, &entry.rejected_token, ""));
        entry.obtained.get_or_init(obtain).await.credential.clone()
    }

    /// Doorward's own, with which it asks a source what it offers. `None` if there is none to be had just now.
    pub async fn for_doorward(&self, tokens: &Channel) -> Option<Arc<Credential>> {
        let doorward = Caller {
            subject: "doorward".to_owned(),
            kind: CallerKind::Machine.into(),
            role: Role::Viewer.into(),
            scopes: vec![scope::READ.to_owned()],
            ..Caller::default()
        };
        self.for_caller(tokens, &doorward, "").await.ok()
    }

    /// Whether each person has a credential of their own, which can go bad by itself.
    pub fn is_personal(&self) -> bool {
        let is_personal = |source: &TokenSource| {
            let kind = source.terms.as_ref().and_then(|terms| terms.kind.as_ref());
            !matches!(kind, Some(Kind::ClientCredentials(_) | Kind::Identity(_)))
        };
        self.token_source.as_ref().is_some_and(is_personal)
    }

    /// Where the credential goes, if people link an account or enter a key for it.
    pub fn linkable_origin(&self) -> Option<&str> {
        let terms = self.token_source.as_ref()?.terms.as_ref()?;
        matches!(terms.kind, Some(Kind::Oauth(_) | Kind::UserKey(_))).then_some(&terms.origin)
    }

    /// The URL of the page on which the caller links their account.
    pub async fn link_page(&self, tokens: &Channel, caller: &Caller) -> Option<String> {
        let token_source = self.token_source.as_ref()?;
        let obtained =
            token_source.obtain(tokens, caller, token_source.terms.as_ref()?, &self.fixed, "", "").await;
        match obtained.credential {
            Ok(_) => Some(obtained.link),
            Err(CredentialError::Unlinked(link)) => Some(link.url),
            Err(_) => None,
        }
    }

    /// The link at which the caller can grant `scope` too, or why they cannot.
    pub async fn step_up(&self, tokens: &Channel, caller: &Caller, scope: &str) -> CredentialError {
        let lacking = || {
            CredentialError::Refused(format!(
                "the server wants the scope `{scope:.200}`, which its credential lacks"
            ))
        };
        let Some((token_source, terms)) =
            self.token_source.as_ref().and_then(|it| Some((it, it.terms.as_ref()?)))
        else {
            return lacking();
        };
        token_source.cache.remove(&token_source.key(caller));
        match token_source.obtain(tokens, caller, terms, &self.fixed, "", scope).await.credential {
            Err(CredentialError::Unlinked(link)) => {
                let message = format!("Give Doorward more access to your {} account.", terms.source);
                CredentialError::Unlinked(Link { message, ..link })
            }
            Err(error) => error,
            Ok(_) => lacking(),
        }
    }

    /// Where the caller can replace the credential that they were last given.
    pub fn renewal_link(&self, caller: &Caller) -> Option<Link> {
        let token_source = self.token_source.as_ref()?;
        let url = token_source.cache.peek(&token_source.key(caller))?.obtained.get()?.link.clone();
        let source = &token_source.terms.as_ref()?.source;
        Some(Link { url, message: format!("{source} no longer accepts your account. Link it again.") })
    }

    /// Forgets a credential that the API has refused, and says what the caller can do about it.
    pub async fn invalidate(
        &self,
        tokens: &Channel,
        caller: &Caller,
        refused: &Credential,
    ) -> Option<String> {
        let token_source = self.token_source.as_ref()?;
        let (key, terms) = (token_source.key(caller), token_source.terms.as_ref()?);
        let entry = token_source.cache.peek(&key)?;
        // A later credential may have taken its place already, and then stays.
        let is_it =
            |obtained: &&Obtained| obtained.credential.as_ref().is_ok_and(|it| it.is_same_as(refused));
        let Obtained { token, link, .. } = entry.obtained.get().filter(is_it)?;
        // A key cannot be renewed, so the tokens service hears of it now, for the person's page to say so.
        let is_key = matches!(terms.kind, Some(Kind::UserKey(_)));
        let rejected_token = if is_key { String::new() } else { token.clone() };
        token_source.cache.insert(key, Arc::new(CacheEntry { rejected_token, ..CacheEntry::default() }));
        if is_key {
            token_source.obtain(tokens, caller, terms, &self.fixed, token, "").await;
        }
        let again = "Try once more";
        Some(match terms.kind {
            Some(Kind::UserKey(_)) => format!("If their key is wrong, the person can replace it at {link}"),
            _ if link.is_empty() => format!("{again}, and a new credential will be used."),
            _ => format!("{again}; if that fails too, the person can renew their access at {link}"),
        })
    }
}

impl TokenSource {
    fn key(&self, caller: &Caller) -> Vec<u8> {
        match self.terms.as_ref().and_then(|terms| terms.kind.as_ref()) {
            Some(Kind::ClientCredentials(_)) => Vec::new(),
            _ => caller.encode_to_vec(),
        }
    }

    fn entry(&self, key: &[u8]) -> Arc<CacheEntry> {
        let is_over = |entry: &Arc<CacheEntry>| {
            entry.obtained.get().is_some_and(|obtained| obtained.until <= Instant::now())
        };
        self.cache.get(key).filter(|entry| !is_over(entry)).unwrap_or_else(|| {
            self.cache.remove_if(key, is_over);
            let Ok(entry) = self.cache.get_or_insert_with(key, || Ok::<_, Infallible>(Arc::default()));
            entry
        })
    }

    fn attach(&self, fixed: &Credential, token: &str) -> Result<Arc<Credential>, String> {
        let (mut credential, value) = (fixed.clone(), format!("{}{token}", self.prefix).into());
        match &self.variable {
            Some(name) => credential.add_variable(name, token),
            None => credential.add(Parameter { place: self.place, name: self.name.clone(), value })?,
        }
        Ok(Arc::new(credential))
    }

    async fn obtain(
        &self,
        tokens: &Channel,
        caller: &Caller,
        terms: &UpstreamTerms,
        fixed: &Credential,
        rejected_token: &str,
        missing_scope: &str,
    ) -> Obtained {
        let request = ObtainCredentialRequest {
            caller: Some(caller.clone()),
            terms: Some(terms.clone()),
            rejected_token: rejected_token.to_owned(),
            missing_scope: missing_scope.to_owned(),
        };
        let mut service = UpstreamServiceClient::new(tokens.clone().with_deadline(DEADLINE));
        let failed = |error| Obtained {
            credential: Err(error),
            token: String::new(),
            link: String::new(),
            until: Instant::now(),
        };
        match service.obtain_credential(request).await.map(tonic::Response::into_inner) {
            Ok(reply) if reply.token.is_empty() => {
                let message = match terms.kind {
                    Some(Kind::UserKey(_)) => format!("Enter your API key for {}.", terms.source),
                    Some(Kind::Oauth(_)) => format!("Link your {} account.", terms.source),
                    _ => format!("Sign in again to use {}.", terms.source),
                };
                failed(CredentialError::Unlinked(Link { url: reply.link, message }))
            }
            Ok(reply) => {
                let reuse_for =
                    reply.reuse_for.and_then(|it| Duration::try_from(it).ok()).unwrap_or_default();
                Obtained {
                    credential: self.attach(fixed, &reply.token).map_err(CredentialError::Refused),
                    token: reply.token,
                    link: reply.link,
                    until: Instant::now() + reuse_for,
                }
            }
            Err(status) if status.code() == Code::FailedPrecondition => {
                failed(CredentialError::Refused(status.message().to_owned()))
            }
            Err(status) => {
                tracing::warn!(source = terms.source, cause = status.message(), "a call has no credential");
                failed(CredentialError::Unavailable)
            }
        }
    }
}
