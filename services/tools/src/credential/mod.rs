//! What a source's settings add to each request.

mod echo;
mod lack;
mod own;
mod settings;
mod supply;
mod terms;

use std::{collections::BTreeMap, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use doorward_catalog::ParameterPlace;
use doorward_support::Secret;
use http::{HeaderName, HeaderValue, header};
use secrecy::{ExposeSecret, SecretString};

use self::echo::{BLOT, Echoes, SHORTEST_SECRET, names_a_credential, spellings};
pub use self::{
    lack::Lack,
    settings::{Auth, ClientAuth, LoginSettings, OauthClient, Subject},
    supply::Supply,
};
use crate::{SetupError, SourceSettings, upstream::Template};

/// One value, and where in a request it goes.
struct Part {
    place: ParameterPlace,
    name: String,
    value: SecretString,
}

#[derive(Clone, Default)]
pub struct Credential {
    headers: Vec<(HeaderName, HeaderValue)>,
    query: Vec<(String, SecretString)>,
    /// Each form in which a complaint might quote any of these values.
    secrets: Vec<SecretString>,
    /// Those that are surely credentials, which no reply may hold.
    echoes: Echoes,
}

impl Auth {
    fn is_fixed(&self) -> bool {
        matches!(self, Self::Bearer { .. } | Self::Basic { .. } | Self::ApiKey { .. })
    }

    fn place(&self) -> Result<(ParameterPlace, &str), &'static str> {
        match self {
            Self::ApiKey { header, query, cookie, .. } | Self::UserKey { header, query, cookie, .. } => {
                let has_scheme = matches!(self, Self::UserKey { scheme: Some(_), .. });
                match (header, query, cookie) {
                    (None, None, None) if has_scheme => Ok((ParameterPlace::Header, "Authorization")),
                    (name, None, None) => {
                        Ok((ParameterPlace::Header, name.as_deref().unwrap_or("X-API-Key")))
                    }
                    _ if has_scheme => Err("`scheme` goes only with `header`"),
                    (None, Some(name), None) => Ok((ParameterPlace::Query, name)),
                    (None, None, Some(name)) => Ok((ParameterPlace::Cookie, name)),
                    _ => Err("give only one of `header`, `query` and `cookie`"),
                }
            }
            Self::Identity { header: Some(name), .. } => Ok((ParameterPlace::Header, name)),
            _ => Ok((ParameterPlace::Header, "Authorization")),
        }
    }
}

impl SourceSettings {
    /// What the source called `name` goes by in a token, unless its `auth` says otherwise. No document has a say,
    /// so that one API cannot ask for another's tokens.
    pub fn audience(&self, name: &str) -> String {
        self.address().map_or(name, |url| url.as_str().trim_end_matches('/')).to_owned()
    }
}

/// The parameters that a source's settings fill, which arguments therefore may not.
pub fn reserved(source: &SourceSettings) -> Vec<(ParameterPlace, String)> {
    let headers = source.headers.keys().map(|name| (ParameterPlace::Header, name.as_str()));
    let auth = source.auth.as_ref().and_then(|auth| auth.place().ok());
    headers.chain(auth).map(|(place, name)| (place, name.to_owned())).collect()
}

impl Credential {
    /// The part that is the same for every caller.
    pub fn for_api(name: &str, source: &SourceSettings, dir: &Path) -> Result<Self, SetupError> {
        let mut credential = Self::default();
        credential.add_headers(name, "headers", &source.headers, dir)?;
        if let Some(auth) = &source.auth {
            credential.add_auth(auth, dir).map_err(|problem| SetupError::at(name, "auth", problem))?;
        }
        Ok(credential)
    }

    /// A document often lives on somebody else's server, which must not be given the API's credential.
    pub fn for_document(
        name: &str,
        source: &SourceSettings,
        url: &url::Url,
        dir: &Path,
    ) -> Result<Self, SetupError> {
        let on_the_api = source.address().is_some_and(|api| api.origin() == url.origin());
        let mut credential = if on_the_api { Self::for_api(name, source, dir)? } else { Self::default() };
        credential.add_headers(name, "document_headers", &source.document_headers, dir)?;
        Ok(credential)
    }

    fn add_headers(
        &mut self,
        source: &str,
        key: &str,
        headers: &BTreeMap<String, Secret>,
        dir: &Path,
    ) -> Result<(), SetupError> {
        let mut fixed = headers.iter().filter(|(_, value)| matches!(Template::in_header(value), Ok(None)));
        fixed.try_for_each(|(name, secret)| {
            read(secret, dir)
                .map(|value| Part { place: ParameterPlace::Header, name: name.clone(), value })
                .and_then(|part| if names_a_credential(name) { self.add(part) } else { self.carry(part) })
                .map_err(|problem| SetupError::at(source, &format!("{key}.{name}"), problem))
        })
    }

    fn add_auth(&mut self, auth: &Auth, dir: &Path) -> Result<(), String> {
        let (place, name) = auth.place()?;
        let value = match auth {
            Auth::ApiKey { key, .. } => read(key, dir)?,
            Auth::Bearer { token } => format!("Bearer {}", read(token, dir)?.expose_secret()).into(),
            Auth::Basic { username, password } => {
                let password = password.as_ref().map(|password| read(password, dir)).transpose()?;
                let username = read(username, dir)?;
                let pair = [&username, &password.clone().unwrap_or_default()]
                    .map(ExposeSecret::expose_secret)
                    .join(":");
                // An API that takes no password takes a key as the name.
                let secret = password.unwrap_or(username);
                self.echoes.watch("", secret.expose_secret());
                self.secrets.push(secret);
                format!("Basic {}", BASE64_STANDARD.encode(pair)).into()
            }
            _ => return Ok(()),
        };
        self.add(Part { place, name: name.to_owned(), value })
    }

    /// Adds a credential.
    fn add(&mut self, part: Part) -> Result<(), String> {
        let text = part.value.expose_secret();
        match (part.place, text.split_once(' ')) {
            (ParameterPlace::Header, None) => self.echoes.watch("", text),
            // A scheme and a token, or a list of cookies.
            (ParameterPlace::Header, Some((first, rest))) => {
                self.echoes.watch("", first.strip_suffix(';').unwrap_or_default());
                rest.split("; ").for_each(|secret| self.echoes.watch(&format!("{first} "), secret));
            }
            _ => self.echoes.watch(&format!("{}=", part.name), text),
        }
        self.carry(part)
    }

    /// Adds a value that need not be a secret.
    fn carry(&mut self, Part { place, name, value }: Part) -> Result<(), String> {
        let text = value.expose_secret();
        // The secret proper is what follows a scheme such as `Bearer`.
        let secret = text.rsplit(' ').next().unwrap_or(text);
        self.secrets.extend(spellings(secret).into_iter().map(Into::into));
        let (name, text) = match place {
            ParameterPlace::Query => {
                self.query.push((name, value));
                return Ok(());
            }
            ParameterPlace::Cookie => (header::COOKIE, format!("{name}={text}")),
            _ => (name.parse().map_err(|_| format!("{name:?} is not a header name"))?, text.to_owned()),
        };
        let mut value = HeaderValue::try_from(text).map_err(|_| "a header cannot hold control characters")?;
        value.set_sensitive(true);
        self.headers.push((name, value));
        Ok(())
    }

    pub fn apply(&self, request: &mut reqwest::Request) {
        for (name, value) in &self.headers {
            let headers = request.headers_mut();
            // RFC 6265 section 5.4: one Cookie header, shared with any cookie arguments.
            let cookies = headers.get(name).filter(|_| name == header::COOKIE).and_then(|arguments| {
                HeaderValue::from_bytes(&[value.as_bytes(), b"; ", arguments.as_bytes()].concat()).ok()
            });
            headers.insert(name, cookies.unwrap_or_else(|| value.clone()));
        }
        for (name, value) in &self.query {
            request.url_mut().query_pairs_mut().append_pair(name, value.expose_secret());
        }
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.secrets
            .iter()
            .map(ExposeSecret::expose_secret)
            .eq(other.secrets.iter().map(ExposeSecret::expose_secret))
    }

    /// Removes the credential from an API's complaint, which often quotes it.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.secrets.iter().map(ExposeSecret::expose_secret);
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, BLOT))
    }

    /// Removes the credential from the body of any reply.
    pub fn conceal(&self, body: &mut Bytes) {
        self.echoes.blot(body);
    }
}

fn read(secret: &Secret, dir: &Path) -> Result<SecretString, String> {
    secret.read(dir).map_err(|error| error.to_string())
}
