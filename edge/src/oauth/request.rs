//! Reads what clients post.

use std::{net::IpAddr, sync::Arc, time::Duration};

use axum::extract::{FromRequest, Request};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use doorward_proto::tokens::v1::{
    ClientProof, OauthError,
    OauthErrorCode::{InvalidClient, InvalidRequest, UnsupportedGrantType},
    issue_tokens_request::{AuthorizationCode, ClientCredentials, Grant},
};
use doorward_protocol::oauth::{Form, JWT_BEARER};
use http::{HeaderMap, header};
use percent_encoding::percent_decode_str;

use super::{Oauth, reply::EndpointError};

const MAX_BYTES: usize = 64 << 10;
const TIMEOUT: Duration = Duration::from_secs(30);
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub struct PostRequest {
    pub from: IpAddr,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl FromRequest<Arc<Oauth>> for PostRequest {
    type Rejection = EndpointError;

    async fn from_request(request: Request, oauth: &Arc<Oauth>) -> Result<Self, EndpointError> {
        let (parts, body) = request.into_parts();
        let body = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_BYTES)).await;
        let body = body.ok().and_then(Result::ok).ok_or(EndpointError::TooLarge)?;
        Ok(Self { from: oauth.throttle.limiter.client_address(&parts), headers: parts.headers, body })
    }
}

impl PostRequest {
    /// Clients put their id and secret in the header, in the body, or in both.
    pub fn proof(&self, form: &Form<'_>) -> Result<ClientProof, EndpointError> {
        let unreadable =
            || self.refused(OauthError::new(InvalidClient, "The Basic credentials cannot be read."));
        let (id, secret) =
            self.basic().map(|it| decode_basic(it).ok_or_else(unreadable)).transpose()?.unwrap_or_default();
        let either = |in_header: String, name| match form.get(name)? {
            Some(in_body) if in_header.is_empty() => Ok(in_body.to_owned()),
            Some(in_body) if in_body != in_header => Err(EndpointError::new(
                InvalidRequest,
                format!("The header and the body disagree on {name}."),
            )),
            _ => Ok(in_header),
        };
        let assertion = optional(form, "client_assertion")?;
        if !assertion.is_empty() && form.get("client_assertion_type")? != Some(ASSERTION_TYPE) {
            return Err(EndpointError::new(
                InvalidRequest,
                format!("The only client_assertion_type is {ASSERTION_TYPE}."),
            ));
        }
        Ok(ClientProof {
            client_id: either(id, "client_id")?,
            secret: either(secret, "client_secret")?,
            assertion,
        })
    }

    pub fn refused(&self, error: OauthError) -> EndpointError {
        let is_challenged = error.code() == InvalidClient && self.basic().is_some();
        if is_challenged { EndpointError::BadBasic(error) } else { EndpointError::Refused(error) }
    }

    fn basic(&self) -> Option<&str> {
        let (scheme, credentials) =
            self.headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("basic").then_some(credentials.trim())
    }
}

/// RFC 6749, section 2.3.1. Not every client encodes the colon of an id that is a URL, and no secret has one.
fn decode_basic(credentials: &str) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
    let (id, secret) = pair.rsplit_once(':')?;
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    decode(id).zip(decode(secret))
}

pub fn grant(form: &Form<'_>) -> Result<Grant, EndpointError> {
    Ok(match required(form, "grant_type")?.as_str() {
        "authorization_code" => Grant::AuthorizationCode(AuthorizationCode {
            code: required(form, "code")?,
            code_verifier: required(form, "code_verifier")?,
            redirect_uri: optional(form, "redirect_uri")?,
        }),
        "refresh_token" => Grant::RefreshToken(required(form, "refresh_token")?),
        "client_credentials" => Grant::ClientCredentials(ClientCredentials {}),
        JWT_BEARER => Grant::IdJag(required(form, "assertion")?),
        _ => {
            let advice = "See grant_types_supported in this server's metadata.";
            return Err(EndpointError::new(UnsupportedGrantType, advice));
        }
    })
}

pub fn optional(form: &Form<'_>, name: &'static str) -> Result<String, EndpointError> {
    Ok(form.get(name)?.unwrap_or_default().to_owned())
}

pub fn required(form: &Form<'_>, name: &'static str) -> Result<String, EndpointError> {
    let missing = || {
        EndpointError::new(
            InvalidRequest,
            format!("Send {name} in an application/x-www-form-urlencoded body."),
        )
    };
    form.get(name)?.map(String::from).ok_or_else(missing)
}
