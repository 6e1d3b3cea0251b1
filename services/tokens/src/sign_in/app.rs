//! The team's own app says who is at the browser.

use std::{collections::BTreeMap, path::Path};

use doorward_json::Json;
use doorward_proto::{identity::v1::Role, tokens::v1::SignInError};
use reqwest::{Client, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::{
    ProviderError,
    browser::Browser,
    claims, http,
    provisioning::{self, Assignment, ExternalIdentity, Memberships},
    settings::AppSettings,
};
use crate::{
    Tokens,
    change::Change,
    entity::{person::Profile, provider_login},
    error::Result,
};

/// Not the app's URL, which may change while its people stay the same.
pub const ISSUER: &str = "app";

pub struct App {
    settings: AppSettings,
    recheck_token: Option<SecretString>,
    http: Client,
}

#[derive(Deserialize)]
struct Answer {
    #[serde(deserialize_with = "doorward_json::value")]
    subject: Value,
    email: String,
    /// Ids, or objects with `id` and optionally `name` and `role`.
    workspaces: Option<Vec<Json>>,
    /// For workspaces that name none.
    #[serde(default, alias = "roles", deserialize_with = "doorward_json::value")]
    role: Value,
    #[serde(default, deserialize_with = "doorward_json::value")]
    groups: Value,
    claims: Option<BTreeMap<String, Json>>,
    operator: Option<bool>,
}

impl App {
    pub fn new(settings: &AppSettings, dir: &Path, http: Client) -> std::result::Result<Self, String> {
        let token = settings.recheck_token.as_ref().map(|token| token.read(dir)).transpose();
        let recheck_token = token.map_err(|cause| format!("sign_in.app.recheck_token: {cause}"))?;
        Ok(Self { settings: settings.clone(), recheck_token, http })
    }

    pub fn login_url(&self, callback: &str) -> String {
        let mut url = self.settings.login_url.0.clone();
        let name = self.settings.callback_param.as_deref().unwrap_or("callback");
        url.query_pairs_mut().append_pair(name, callback);
        url.into()
    }

    /// Has the browser's session here follow its session in the app.
    pub async fn follow(&self, tokens: &Tokens, browser: Browser, site_cookies: &[u8]) -> Result<Browser> {
        let Some(identity) = self.identify(site_cookies).await? else {
            if browser.person(&tokens.db, tokens.clock.now()).await?.is_some() {
                browser.sign_out(tokens).await?;
            }
            return Ok(browser);
        };
        let sign_in = &tokens.sign_in;
        let mut change = Change::begin(tokens, ISSUER).await?;
        let person = provisioning::accept(&mut change, sign_in, identity, tokens.clock.now()).await?;
        if person.disabled {
            return Err(SignInError::NotAdmitted.into());
        }
        let login = provider_login::Model {
            person_id: person.id.clone(),
            provider: ISSUER.to_owned(),
            sealed_tokens: None,
            recheck_at: self.settings.recheck_url.as_ref().map(|_| sign_in.next_recheck(change.now)),
        };
        provisioning::store_login(&change, login).await?;
        let browser = match browser.person(&change.db, change.now).await? {
            Some(present) if present.id == person.id => browser,
            _ => sign_in.start_session(&change.db, change.now, &browser, &person, ISSUER).await?,
        };
        change.commit().await?;
        Ok(browser)
    }

    async fn identify(&self, cookies: &[u8]) -> std::result::Result<Option<ExternalIdentity>, ProviderError> {
        if cookies.is_empty() {
            return Ok(None);
        }
        let request = self.http.get(self.settings.identity_url.0.clone()).header(header::COOKIE, cookies);
        let reply = http::ask("sign_in.app.identity_url", request).await?;
        // Frameworks say "nobody" in each of these ways.
        if matches!(reply.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || reply.status.is_redirection()
        {
            return Ok(None);
        }
        reply.json::<Answer>()?.into_identity().map(Some)
    }

    pub async fn recheck(&self, subject: &str) -> std::result::Result<ExternalIdentity, ProviderError> {
        let url = self.settings.recheck_url.as_ref();
        let url =
            url.ok_or_else(|| ProviderError::Failed("sign_in.app.recheck_url is not set".to_owned()))?;
        let mut request = self.http.get(url.0.clone()).query(&[("subject", subject)]);
        if let Some(token) = &self.recheck_token {
            request = request.bearer_auth(token.expose_secret());
        }
        let reply = http::ask("sign_in.app.recheck_url", request).await?;
        if matches!(reply.status, StatusCode::NOT_FOUND | StatusCode::GONE) {
            return Err(ProviderError::Refused("the app no longer knows the person".to_owned()));
        }
        reply.json::<Answer>()?.into_identity()
    }
}

impl Answer {
    fn into_identity(self) -> std::result::Result<ExternalIdentity, ProviderError> {
        // A role that Doorward does not know must not allow more than the app meant.
        let role = |named: &Value| (!named.is_null()).then(|| claims::role(named).unwrap_or(Role::Viewer));
        let usual = role(&self.role);
        let assignment = |Json(workspace): &Json| {
            let id = claims::text(workspace).or_else(|| claims::text(&workspace["id"]))?;
            let role = role(&workspace["role"]).or_else(|| role(&workspace["roles"])).or(usual);
            Some((
                id,
                Assignment { name: claims::text(&workspace["name"]), role: role.unwrap_or(Role::Editor) },
            ))
        };
        let memberships = match (&self.workspaces, usual) {
            (Some(workspaces), _) => Memberships::Exactly(workspaces.iter().filter_map(assignment).collect()),
            (None, Some(role)) => Memberships::Exactly(claims::default_assignment(role)),
            (None, None) => Memberships::Local(Role::Editor),
        };
        let kept = self.claims.into_iter().flatten();
        Ok(ExternalIdentity {
            issuer: ISSUER.to_owned(),
            subject: provisioning::read_subject(&self.subject)?,
            email: provisioning::read_email(&self.email)?,
            profile: Profile {
                groups: claims::list(&self.groups),
                claims: kept.filter_map(|(name, Json(value))| Some((name, claims::text(&value)?))).collect(),
                ..Profile::default()
            },
            operator: self.operator,
            memberships,
            is_current: true,
        })
    }
}
