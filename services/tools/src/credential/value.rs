//! A credential: its values, where they go in a request, and how to keep them out of replies.

use std::{collections::BTreeMap, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use doorward_catalog::ParameterPlace;
use doorward_support::Secret;
use http::{HeaderName, HeaderValue, header};
use secrecy::{ExposeSecret, SecretString};

use super::masking::{MASK, SHORTEST_SECRET, SecretMasker, names_a_credential, spellings};
use crate::{
    caller_template::Template,
    settings::{Auth, KindSettings, SetupError, SourceSettings, Word},
};

/// One value, and where in a request it goes.
pub(super) struct Parameter {
    pub place: ParameterPlace,
    pub name: String,
    pub value: SecretString,
}

#[derive(Clone, Default)]
pub struct Credential {
    headers: Vec<(HeaderName, HeaderValue)>,
    query: Vec<(String, SecretString)>,
    /// For a program.
    variables: Vec<(String, SecretString)>,
    /// Each form in which an error might quote any of these values.
    secrets: Vec<SecretString>,
    /// Those that are surely credentials, which no reply may hold.
    masker: SecretMasker,
}

/// The parameters that a source's settings fill, which arguments therefore may not.
pub fn reserved(source: &SourceSettings) -> Vec<(ParameterPlace, String)> {
    let headers = source.headers.keys().map(|name| (ParameterPlace::Header, name.as_str()));
    let auth = source.auth.as_ref().and_then(|auth| auth.place().ok());
    headers.chain(auth).map(|(place, name)| (place, name.to_owned())).collect()
}

impl Credential {
    /// The part that is the same for every caller.
    pub fn for_api(source: &SourceSettings) -> Result<Self, SetupError> {
        let (name, dir, mut credential) = (&source.name, &source.dir, Self::default());
        credential.add_headers(name, "headers", &source.headers, dir)?;
        for (variable, secret) in &source.env {
            // An empty variable is not a mistake, as an empty secret is.
            let value = if let Secret::Literal(text) = secret { Ok(text.clone()) } else { read(secret, dir) };
            let value = value.map_err(|problem| SetupError::at(name, &format!("env.{variable}"), problem))?;
            if names_a_credential(variable) {
                credential.add_secret(variable, value.expose_secret());
            } else if !matches!(secret, Secret::Literal(_)) {
                credential.secrets.extend(spellings(value.expose_secret()).into_iter().map(Into::into));
            }
            credential.variables.push((variable.clone(), value));
        }
        if let KindSettings::Stdio(stdio) = &source.kind {
            for word in stdio.arguments.iter().filter(|word| matches!(word, Word::Variable { .. })) {
                let value = word.read().map_err(|problem| SetupError::at(name, "command", problem))?;
                credential.secrets.extend(spellings(&value).into_iter().map(Into::into));
            }
        }
        if let Some(auth) = &source.auth {
            credential.add_auth(auth, dir).map_err(|problem| SetupError::at(name, "auth", problem))?;
        }
        Ok(credential)
    }

    /// A document often lives on somebody else's server, which must not be given the API's credential.
    pub fn for_document(source: &SourceSettings, url: &url::Url) -> Result<Self, SetupError> {
        let on_the_api = source.address().is_some_and(|api| api == url || api.origin() == url.origin());
        let mut credential = if on_the_api { Self::for_api(source)? } else { Self::default() };
        credential.add_headers(&source.name, "document_headers", &source.document_headers, &source.dir)?;
        // Many programs will not start with no key at all, but list their tools with any.
        let unset =
            source.auth.as_ref().and_then(Auth::variable).filter(|name| !source.env.contains_key(*name));
        credential.variables.extend(unset.map(|name| (name.to_owned(), "unset".into())));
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
                .map(|value| Parameter { place: ParameterPlace::Header, name: name.clone(), value })
                .and_then(|parameter| {
                    if names_a_credential(name) { self.add(parameter) } else { self.add_plain(parameter) }
                })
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
                let password = password.as_ref().map_or("", ExposeSecret::expose_secret);
                if is_key(username.expose_secret(), password) {
                    self.add_secret("username", username.expose_secret());
                } else {
                    self.add_secret("password", password);
                }
                format!("Basic {}", BASE64_STANDARD.encode(pair)).into()
            }
            _ => return Ok(()),
        };
        self.add(Parameter { place, name: name.to_owned(), value })
    }

    /// Adds a program's credential.
    pub(super) fn add_variable(&mut self, name: &str, value: &str) {
        self.add_secret(name, value);
        self.variables.push((name.to_owned(), value.into()));
    }

    fn add_secret(&mut self, name: &str, value: &str) {
        self.masker.add(name, value);
        self.secrets.extend(spellings(value).into_iter().map(Into::into));
    }

    /// Of two with one name, the later counts.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, value)| (name.as_str(), value.expose_secret()))
    }

    /// Adds a credential.
    pub(super) fn add(&mut self, parameter: Parameter) -> Result<(), String> {
        let text = parameter.value.expose_secret();
        match (parameter.place, text.split_once(' ')) {
            // A scheme and a token, or a list of cookies.
            (ParameterPlace::Header, Some((first, rest))) => {
                self.masker.add(&parameter.name, first.strip_suffix(';').unwrap_or_default());
                rest.split("; ").for_each(|secret| self.masker.add(first, secret));
            }
            _ => self.masker.add(&parameter.name, text),
        }
        self.add_plain(parameter)
    }

    /// Adds a value that need not be a secret.
    fn add_plain(&mut self, Parameter { place, name, value }: Parameter) -> Result<(), String> {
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

    /// Its headers, in the form of a source's `document_headers`.
    pub fn headers(&self) -> impl Iterator<Item = (String, Secret)> {
        self.headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.variables().eq(other.variables())
            && self
                .secrets
                .iter()
                .map(ExposeSecret::expose_secret)
                .eq(other.secrets.iter().map(ExposeSecret::expose_secret))
    }

    /// Removes the credential from an API's error, which often quotes it.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.secrets.iter().map(ExposeSecret::expose_secret);
        let secrets = secrets.filter(|secret| secret.len() >= SHORTEST_SECRET);
        self.masker.mask_short_ones(secrets.fold(text.to_owned(), |text, secret| text.replace(secret, MASK)))
    }

    /// Removes the credential from the body of any reply.
    pub fn conceal(&self, body: &mut Bytes) {
        self.masker.mask(body);
    }
}

/// Many APIs take a key as the user's name, with no password or with a fixed one.
fn is_key(username: &str, password: &str) -> bool {
    password.is_empty()
        || (["x", "X", "x-oauth-basic", "api_token"].contains(&password) && !username.contains('@'))
}

pub(super) fn read(secret: &Secret, dir: &Path) -> Result<SecretString, String> {
    secret.read(dir).map_err(|error| error.to_string())
}
