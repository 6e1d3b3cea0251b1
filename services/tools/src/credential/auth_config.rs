//! Turns a source's `auth` into what the tokens service needs to obtain its credential.

use std::path::Path;

use doorward_proto::tokens::v1::upstream_terms::{self as terms, Kind, exchange};
use doorward_support::PrivateUrl;
use secrecy::ExposeSecret;

use super::value::read;
use crate::settings::{Auth, ClientAuth, OauthClient, SourceSettings, Subject};

/// Parameters of an authorization request that `authorize_params` cannot replace.
const OWN_PARAMS: [&str; 9] = [
    "audience",
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "redirect_uri",
    "resource",
    "response_type",
    "scope",
    "state",
];

/// `None` for a credential that the tokens service has no part in.
pub fn to_proto(auth: &Auth, source: &SourceSettings) -> Result<Option<Kind>, String> {
    let (audience, dir) = (source.audience.clone(), &source.dir);
    let login = |provider: &Option<String>| terms::Login { provider: provider.clone().unwrap_or_default() };
    Ok(Some(match auth {
        Auth::Bearer { .. } | Auth::Basic { .. } | Auth::ApiKey { .. } | Auth::Passthrough {} => {
            return Ok(None);
        }
        Auth::Identity { audience: named, .. } => {
            Kind::Identity(terms::Identity { audience: named.clone().unwrap_or(audience) })
        }
        Auth::Login(settings) => Kind::Login(login(&settings.provider)),
        Auth::UserKey { help_url, .. } => {
            let help_url = help_url.as_ref().map(|url| url.0.to_string()).unwrap_or_default();
            Kind::UserKey(terms::UserKey { help_url })
        }
        Auth::Oauth(settings) => {
            settings.refuse_exchange_keys()?;
            if let Some(name) = settings.authorize_params.keys().find(|it| OWN_PARAMS.contains(&it.as_str()))
            {
                return Err(format!("authorize_params: Doorward sets `{name}` itself"));
            }
            let discovery = source.discovers_oauth().then(|| settings.discovery(source)).transpose()?;
            if discovery.is_none() {
                settings.authorize_url.as_ref().ok_or("the key `authorize_url` is missing")?;
                settings.require_endpoint()?;
            }
            Kind::Oauth(terms::Oauth {
                client: Some(settings.client(None, dir)?),
                discovery,
                authorize_url: text(settings.authorize_url.as_ref()),
                authorize_params: settings.authorize_params.clone(),
            })
        }
        Auth::ClientCredentials(settings) => {
            settings.refuse_exchange_keys().and(settings.refuse_linking_keys())?;
            Kind::ClientCredentials(settings.client(None, dir)?)
        }
        Auth::TokenExchange(settings) => {
            settings.refuse_linking_keys()?;
            settings.check_on_behalf_of()?;
            let on_behalf_of = settings.on_behalf_of;
            let subject = if on_behalf_of { Some(Subject::Login) } else { settings.subject };
            let subject = match (subject, &settings.subject_audience, &settings.provider) {
                (Some(Subject::Login), None, provider) => exchange::Subject::Login(login(provider)),
                (Some(Subject::Login), ..) => return Err(only("subject_audience", "subject = \"identity\"")),
                (_, _, Some(_)) => return Err(only("provider", "subject = \"login\"")),
                (_, named, None) => exchange::Subject::Identity(terms::Identity {
                    audience: named.clone().unwrap_or_else(|| text(settings.token_url.as_ref())),
                }),
            };
            let client =
                settings.client((settings.resource.is_none() && !on_behalf_of).then_some(audience), dir)?;
            Kind::TokenExchange(terms::Exchange {
                client: Some(client),
                subject: Some(subject),
                on_behalf_of,
            })
        }
    }))
}

fn text(url: Option<&PrivateUrl>) -> String {
    url.map(|url| url.0.to_string()).unwrap_or_default()
}

fn only(key: &str, setting: &str) -> String {
    format!("`{key}` goes only with {setting}")
}

fn refuse(given: &[(&str, bool)], kind: &str) -> Result<(), String> {
    let stray = given.iter().find(|(_, is_given)| *is_given);
    stray.map_or(Ok(()), |(key, _)| Err(only(key, &format!("kind = \"{kind}\""))))
}

impl OauthClient {
    fn discovery(&self, source: &SourceSettings) -> Result<terms::Discovery, String> {
        let server_url = source.address().map(ToString::to_string).unwrap_or_default();
        if server_url.contains("{caller.") || server_url.contains("%7Bcaller.") {
            return Err(
                "a URL with a fact in it names no one server; give `authorize_url` and `token_url`".into()
            );
        }
        if self.client_secret.is_some() && self.client_id.is_none() {
            return Err(only("client_secret", "`client_id`"));
        }
        let allowed_origins =
            source.allowed_origins.iter().map(|url| url.origin().ascii_serialization()).collect();
        Ok(terms::Discovery { server_url, allowed_origins, register: self.register })
    }

    fn require_endpoint(&self) -> Result<(), String> {
        self.token_url.as_ref().ok_or("the key `token_url` is missing")?;
        self.client_id.as_ref().ok_or("the key `client_id` is missing")?;
        if self.register { Err(only("register", "an MCP server whose URLs are discovered")) } else { Ok(()) }
    }

    fn refuse_linking_keys(&self) -> Result<(), String> {
        self.require_endpoint()?;
        let has_params = !self.authorize_params.is_empty();
        refuse(
            &[
                ("authorize_url", self.authorize_url.is_some()),
                ("authorize_params", has_params),
                ("env", self.env.is_some()),
            ],
            "oauth",
        )
    }

    fn refuse_exchange_keys(&self) -> Result<(), String> {
        let given = [
            ("subject", self.subject.is_some()),
            ("subject_audience", self.subject_audience.is_some()),
            ("provider", self.provider.is_some()),
            ("on_behalf_of", self.on_behalf_of),
        ];
        refuse(&given, "token_exchange")
    }

    fn check_on_behalf_of(&self) -> Result<(), String> {
        let advice = match self {
            Self { on_behalf_of: false, .. } => return Ok(()),
            Self { subject: Some(Subject::Identity), .. } => {
                "exchanges the `login` token, so leave `subject` out"
            }
            Self { audience: None, resource: None, scopes, .. } if !scopes.is_empty() => return Ok(()),
            _ => {
                "names the API with `scopes`, such as api://API_ID/.default, and not with `audience` or `resource`"
            }
        };
        Err(format!("`on_behalf_of` {advice}"))
    }

    fn client(&self, usual_audience: Option<String>, dir: &Path) -> Result<terms::Client, String> {
        let secret = self.client_secret.as_ref().map(|secret| read(secret, dir)).transpose()?;
        let parameters = [
            ("scope", Some(self.scopes.join(" ")).filter(|scope| !scope.is_empty())),
            ("audience", self.audience.clone().or(usual_audience)),
            ("resource", self.resource.clone()),
        ];
        Ok(terms::Client {
            token_url: text(self.token_url.as_ref()),
            id: self
                .client_id
                .as_ref()
                .map(|id| read(id, dir))
                .transpose()?
                .unwrap_or_default()
                .expose_secret()
                .to_owned(),
            secret: secret.unwrap_or_default().expose_secret().to_owned(),
            secret_in_form: self.client_auth == ClientAuth::Post,
            parameters: parameters
                .into_iter()
                .filter_map(|(name, it)| Some((name.to_owned(), it?)))
                .collect(),
        })
    }
}
