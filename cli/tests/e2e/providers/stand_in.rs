//! An identity provider or authorization server that behaves as its [`Profile`] says.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Json, Router,
    extract::State as Shared,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{
    changed,
    profiles::{Answer, Profile},
};
use crate::sign_in::provider::new_key;

pub const SECRET: &str = "the-secret";
pub const SUBJECT: &str = "person-1";

type Fields = HashMap<String, String>;

#[derive(Clone)]
pub struct StandIn(Arc<Mutex<State>>);

pub struct State {
    pub profile: Profile,
    pub issuer: String,
    pub client_id: String,
    pub key: EncodingKey,
    /// The last authorization request.
    pub asked: Fields,
    /// The last token request.
    pub grant: Fields,
    /// The nth access token is `person-token-n`.
    pub issued: u32,
    pub refreshes: u32,
    pub key_fetches: u32,
    /// What a refresh is answered with, in place of tokens.
    pub refresh_error: Option<Answer>,
    pub refreshes_id_token: bool,
    pub is_down: bool,
    /// Client metadata documents, by path.
    pub documents: HashMap<String, Value>,
}

impl StandIn {
    /// `table` is the part of the configuration that names it.
    pub fn new(profile: Profile, table: &Value) -> Self {
        let text = |key: &str| table[key].as_str().unwrap_or_default().to_owned();
        Self(Arc::new(Mutex::new(State {
            profile,
            issuer: text("issuer"),
            client_id: text("client_id"),
            key: new_key(),
            asked: Fields::new(),
            grant: Fields::new(),
            issued: 0,
            refreshes: 0,
            key_fetches: 0,
            refresh_error: None,
            refreshes_id_token: true,
            is_down: false,
            documents: HashMap::new(),
        })))
    }

    pub fn routes(&self) -> Router {
        Router::new().fallback(answer).with_state(self.clone())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    /// Changes the claims of its ID tokens from now on.
    pub fn claim(&self, changes: Value) {
        let claims = &mut self.state().profile.id_token;
        *claims = changed(claims, &changes);
    }

    /// Where it sends the browser that came to `url`, once the person has agreed.
    pub fn authorize(&self, url: &Url) -> String {
        let asked: Fields = url.query_pairs().into_owned().collect();
        let back = format!("{}?code=granted&state={}", asked["redirect_uri"], asked["state"]);
        self.state().asked = asked;
        back
    }
}

impl State {
    /// A JWT about its person, which is good for ten minutes unless `claims` say otherwise.
    pub fn sign(&self, kind: &str, claims: &Value) -> String {
        let now = get_current_timestamp();
        let usual = json!({ "iss": self.issuer, "sub": SUBJECT, "iat": now, "exp": now + 600 });
        let header = Header { typ: Some(kind.to_owned()), ..Header::new(Algorithm::ES256) };
        jsonwebtoken::encode(&header, &changed(&usual, claims), &self.key).unwrap()
    }

    fn token(&mut self, headers: &HeaderMap, form: Fields) -> Result<Value, Answer> {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{SECRET}", self.client_id)));
        let by_basic =
            self.profile.takes_basic && headers.get("authorization").is_some_and(|it| *it == basic);
        if !by_basic && form.get("client_secret").is_none_or(|secret| secret != SECRET) {
            return Err(self.profile.wrong_secret);
        }
        let is_refresh = form["grant_type"] == "refresh_token";
        self.refreshes += u32::from(is_refresh);
        self.grant = form;
        if let Some(error) = self.refresh_error.filter(|_| is_refresh) {
            return Err(error);
        }
        self.issued += 1;
        let mut tokens =
            json!({ "access_token": format!("person-token-{}", self.issued), "expires_in": 600 });
        if self
            .profile
            .refresh_needs
            .is_none_or(|(name, word)| self.asked.get(name).is_some_and(|it| it.contains(word)))
        {
            tokens["refresh_token"] = json!("refresh-token");
        }
        if !self.issuer.is_empty() && (self.refreshes_id_token || !is_refresh) {
            let own = json!({ "aud": self.client_id, "nonce": self.asked["nonce"] });
            tokens["id_token"] = self.sign("JWT", &changed(&own, &self.profile.id_token)).into();
        }
        Ok(if is_refresh { tokens } else { (self.profile.wrap_tokens)(tokens, &self.asked) })
    }
}

async fn answer(
    Shared(stand_in): Shared<StandIn>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let mut state = stand_in.state();
    let issuer = state.issuer.trim_end_matches('/').to_owned();
    let outcome = match uri.path().rsplit('/').next().unwrap_or_default() {
        _ if state.is_down => Err((503, "")),
        _ if method == Method::POST => {
            state.token(&headers, form_urlencoded::parse(body.as_bytes()).into_owned().collect())
        }
        "openid-configuration" => Ok(json!({
            "issuer": state.issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "jwks_uri": format!("{issuer}/keys"),
            "scopes_supported": state.profile.scopes_supported.split(' ').collect::<Vec<_>>(),
        })),
        "keys" => {
            state.key_fetches += 1;
            Ok(json!({ "keys": [Jwk::from_encoding_key(&state.key, Algorithm::ES256).unwrap()] }))
        }
        "userinfo" => {
            let subject = state.profile.id_token.get("sub").cloned().unwrap_or(json!(SUBJECT));
            Ok(changed(&state.profile.user_info, &json!({ "sub": subject })))
        }
        _ => state.documents.get(uri.path()).cloned().ok_or((404, "")),
    };
    match outcome {
        Ok(body) => (StatusCode::OK, Json(body)),
        Err((status, code)) => (
            StatusCode::from_u16(status).unwrap(),
            Json(json!({ "error": Some(code).filter(|it| !it.is_empty()) })),
        ),
    }
}
