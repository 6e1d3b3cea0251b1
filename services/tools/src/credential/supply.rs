//! Gives each call its credential, whatever the kinds of source and credential.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use doorward_catalog::{ParameterPlace, SourceInfo};
use doorward_channel::Channel;
use doorward_proto::{
    identity::v1::Caller,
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

use super::{Auth, Credential, Lack, Part, terms};
use crate::{Settings, SetupError, SourceSettings, upstream::Reply};

const REMEMBERED_CALLERS: usize = 10_000;
/// Above the time that an authorization server is given to answer.
const DEADLINE: Duration = Duration::from_secs(10);

/// One source's credentials.
pub struct Supply {
    /// What every call carries.
    fixed: Arc<Credential>,
    /// Absent if that is all.
    varying: Option<Varying>,
}

struct Varying {
    place: ParameterPlace,
    name: String,
    /// Empty, or a scheme and a space.
    prefix: String,
    /// Absent if the token is the one that the caller presented.
    terms: Option<UpstreamTerms>,
    /// By everything that is known of the caller, so that nobody gets a token made for others, or for an old role.
    slots: Cache<Vec<u8>, Arc<Slot>>,
}

/// One question to the tokens service, whose answer all who ask meanwhile share.
#[derive(Default)]
struct Slot {
    rejected_token: String,
    answer: OnceCell<Answer>,
}

struct Answer {
    credential: Result<Arc<Credential>, Lack>,
    token: String,
    link: String,
    until: Instant,
}

impl Supply {
    pub fn new(info: &SourceInfo, source: &SourceSettings, settings: &Settings) -> Result<Self, SetupError> {
        let (name, dir) = (&info.name, settings.dir_of(source));
        let fixed = Arc::new(Credential::for_api(name, source, dir)?);
        let Some(auth) = source.auth.as_ref().filter(|auth| !auth.is_fixed()) else {
            return Ok(Self { fixed, varying: None });
        };
        let fault = |problem: String| SetupError::at(name, "auth", problem);
        let (place, parameter) = auth.place().map_err(|problem| fault(problem.to_owned()))?;
        let in_authorization =
            place == ParameterPlace::Header && parameter.eq_ignore_ascii_case("authorization");
        let prefix = match auth {
            Auth::UserKey { scheme: Some(scheme), .. } if scheme.trim().is_empty() => String::new(),
            Auth::UserKey { scheme: Some(scheme), .. } => format!("{} ", scheme.trim()),
            _ if in_authorization => "Bearer ".to_owned(),
            _ => String::new(),
        };
        let address = source.address().or(info.base_url.as_ref());
        let origin = address.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        let kind = terms::of(auth, source.audience(name), dir).map_err(fault)?;
        let terms = kind.map(|kind| UpstreamTerms { source: name.clone(), origin, kind: Some(kind) });
        let slots = Cache::new(REMEMBERED_CALLERS);
        let varying = Varying { place, name: parameter.to_owned(), prefix, terms, slots };
        // A header's name that cannot be used is found now, and not at the first call.
        varying.attach(&fixed, "token").map_err(fault)?;
        Ok(Self { fixed, varying: Some(varying) })
    }

    /// What a call by `caller` carries. `access_token` is the one that they presented, if the edge has passed it on.
    pub async fn for_caller(
        &self,
        tokens: &Channel,
        caller: &Caller,
        access_token: &str,
    ) -> Result<Arc<Credential>, Lack> {
        let Some(varying) = &self.varying else { return Ok(Arc::clone(&self.fixed)) };
        let Some(terms) = &varying.terms else {
            if access_token.is_empty() {
                let problem = "this API takes the caller's own access token, and none came with the call";
                return Err(Lack::Refused(problem.to_owned()));
            }
            return varying.attach(&self.fixed, access_token).map_err(Lack::Refused);
        };
        let slot = varying.slot(&varying.key(caller));
        // Boxed, so that other calls do not pay for the size of its state.
        let ask = || Box::pin(varying.ask(tokens, caller, terms, &self.fixed, &slot.rejected_token));
        slot.answer.get_or_init(ask).await.credential.clone()
    }

    /// If the API has refused the credential, forgets it, and adds to the reply what the caller can do.
    pub fn learn_from(&self, reply: &mut Reply, caller: &Caller) {
        if reply.refuses_credential()
            && let Some(advice) = self.reject(caller, &reply.credential)
        {
            reply.summary.extend([" ", &advice]);
        }
    }

    fn reject(&self, caller: &Caller, refused: &Credential) -> Option<String> {
        let varying = self.varying.as_ref()?;
        let (key, terms) = (varying.key(caller), varying.terms.as_ref()?);
        let slot = varying.slots.peek(&key)?;
        // A later credential may have taken its place already, and then stays.
        let is_it = |answer: &&Answer| answer.credential.as_ref().is_ok_and(|it| it.is_same_as(refused));
        let Answer { token, link, .. } = slot.answer.get().filter(is_it)?;
        varying.slots.insert(key, Arc::new(Slot { rejected_token: token.clone(), ..Slot::default() }));
        let again = "Try once more";
        Some(match terms.kind {
            Some(Kind::UserKey(_)) => format!("If their key is wrong, the person can replace it at {link}"),
            _ if link.is_empty() => format!("{again}, and a new credential will be used."),
            _ => format!("{again}; if that fails too, the person can renew their access at {link}"),
        })
    }
}

impl Varying {
    fn key(&self, caller: &Caller) -> Vec<u8> {
        match self.terms.as_ref().and_then(|terms| terms.kind.as_ref()) {
            Some(Kind::ClientCredentials(_)) => Vec::new(),
            _ => caller.encode_to_vec(),
        }
    }

    fn slot(&self, key: &[u8]) -> Arc<Slot> {
        let is_over =
            |slot: &Arc<Slot>| slot.answer.get().is_some_and(|answer| answer.until <= Instant::now());
        self.slots.get(key).filter(|slot| !is_over(slot)).unwrap_or_else(|| {
            self.slots.remove_if(key, is_over);
            let Ok(slot) = self.slots.get_or_insert_with(key, || Ok::<_, Infallible>(Arc::default()));
            slot
        })
    }

    fn attach(&self, fixed: &Credential, token: &str) -> Result<Arc<Credential>, String> {
        let (mut credential, value) = (fixed.clone(), format!("{}{token}", self.prefix).into());
        credential.add(Part { place: self.place, name: self.name.clone(), value })?;
        Ok(Arc::new(credential))
    }

    async fn ask(
        &self,
        tokens: &Channel,
        caller: &Caller,
        terms: &UpstreamTerms,
        fixed: &Credential,
        rejected_token: &str,
    ) -> Answer {
        let request = ObtainCredentialRequest {
            caller: Some(caller.clone()),
            terms: Some(terms.clone()),
            rejected_token: rejected_token.to_owned(),
        };
        let mut service = UpstreamServiceClient::new(tokens.clone().with_deadline(DEADLINE));
        let lacking = |lack| Answer {
            credential: Err(lack),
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
                lacking(Lack::Link(Link { url: reply.link, message }))
            }
            Ok(reply) => {
                let reuse_for =
                    reply.reuse_for.and_then(|it| Duration::try_from(it).ok()).unwrap_or_default();
                Answer {
                    credential: self.attach(fixed, &reply.token).map_err(Lack::Refused),
                    token: reply.token,
                    link: reply.link,
                    until: Instant::now() + reuse_for,
                }
            }
            Err(status) if status.code() == Code::FailedPrecondition => {
                lacking(Lack::Refused(status.message().to_owned()))
            }
            Err(status) => {
                tracing::warn!(source = terms.source, cause = status.message(), "a call has no credential");
                lacking(Lack::Unavailable)
            }
        }
    }
}
