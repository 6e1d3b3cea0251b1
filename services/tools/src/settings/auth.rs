//! A source's `auth` table.

use std::collections::BTreeMap;

use doorward_catalog::ParameterPlace;
use doorward_support::{PrivateUrl, Secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The credential that an API receives.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    /// One token for every caller.
    Bearer {
        /// Sent as `Authorization: Bearer …`.
        token: Secret,
    },
    /// One user name and password for every caller.
    Basic {
        /// The user name.
        username: Secret,
        /// The password, if there is one.
        password: Option<Secret>,
    },
    /// One key for every caller.
    ApiKey {
        /// The key.
        key: Secret,
        /// The header that holds it. By default `X-API-Key`.
        header: Option<String>,
        /// The query parameter that holds it instead.
        query: Option<String>,
        /// The cookie that holds it instead.
        cookie: Option<String>,
    },
    /// A short-lived JWT that says who is calling.
    Identity {
        /// The token's `aud`. By default the source's `base_url`, `grpc` or `mcp` without a final slash, or
        /// else its name.
        audience: Option<String>,
        /// The header that holds the bare token. By default it is a bearer token in `Authorization`.
        header: Option<String>,
    },
    /// The access token from the person's sign-in at an OpenID provider.
    Login(LoginSettings),
    /// Each person links their own account at the API's authorization server.
    Oauth(OauthClient),
    /// Each person enters their own key on a page.
    UserKey {
        /// The header that holds the key. By default `X-API-Key`, or with a `scheme`, `Authorization`.
        header: Option<String>,
        /// The query parameter that holds it instead.
        query: Option<String>,
        /// The cookie that holds it instead.
        cookie: Option<String>,
        /// The word before the key in its header. In `Authorization`, by default `Bearer`; `""` is none.
        scheme: Option<String>,
        /// For a `command`: the variable that holds it.
        env: Option<String>,
        /// A page on which people find their key.
        help_url: Option<PrivateUrl>,
    },
    /// Doorward's own token from the API's authorization server, for every caller.
    ClientCredentials(OauthClient),
    /// A token for which the API's authorization server exchanges the caller's (RFC 8693).
    TokenExchange(OauthClient),
    /// The caller's own access token, for an API that is the same protected resource as the MCP endpoint.
    Passthrough {},
}

/// What sign-in must ask a provider for, so that its access token is good at the API.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LoginSettings {
    /// The id of a `[sign_in.oidc.ID]` table. It may be left out if there is only one.
    pub provider: Option<String>,
    /// The audience to ask for. By default the provider's `authorize_params.audience`; else, with no
    /// `resource`, as for `identity`.
    pub audience: Option<String>,
    /// The API's resource indicator (RFC 8707), for a provider that takes one.
    pub resource: Option<String>,
    /// The API's scopes, which are added to those of the sign-in.
    pub scopes: Vec<String>,
}

/// Doorward as the client of an API's authorization server.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OauthClient {
    /// With `oauth`: the authorization endpoint.
    pub authorize_url: Option<PrivateUrl>,
    /// With `oauth`: more parameters for the authorization request, such as `access_type`.
    #[serde(default)]
    pub authorize_params: BTreeMap<String, String>,
    /// The token endpoint. An MCP server with `oauth` needs neither URL, since it names its own.
    pub token_url: Option<PrivateUrl>,
    /// The id under which Doorward is registered there. Where the URLs are discovered, it can register itself.
    pub client_id: Option<Secret>,
    /// Where the URLs are discovered: registers a client even if the server would take a metadata document. It is for
    /// a Doorward that the server cannot reach.
    #[serde(default)]
    pub register: bool,
    /// With `oauth`, for a `command`: the variable that holds the access token.
    pub env: Option<String>,
    /// Absent for a public client.
    pub client_secret: Option<Secret>,
    /// How the secret is sent.
    #[serde(default)]
    pub client_auth: ClientAuth,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The audience to ask for. With `token_exchange` and no `resource`, by default as for `identity`.
    pub audience: Option<String>,
    /// The resource indicator to ask for (RFC 8707).
    pub resource: Option<String>,
    /// With `token_exchange`: the token that is exchanged. By default `identity`.
    pub subject: Option<Subject>,
    /// With `token_exchange` of `identity`: that token's `aud`. By default `token_url`.
    pub subject_audience: Option<String>,
    /// With `token_exchange`: whether to speak Entra's on-behalf-of flow, which exchanges the `login` token.
    #[serde(default)]
    pub on_behalf_of: bool,
    /// With `token_exchange` of `login`: the provider, if there are several.
    pub provider: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// With HTTP Basic.
    #[default]
    #[serde(alias = "client_secret_basic")]
    Basic,
    /// In the form.
    #[serde(alias = "client_secret_post")]
    Post,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// Doorward's signed token, with the type `jwt`.
    Identity,
    /// The token from the person's sign-in, with the type `access_token`.
    Login,
}

impl OauthClient {
    pub(crate) fn is_discovered(&self) -> bool {
        self.authorize_url.is_none() && self.token_url.is_none()
    }
}

impl Auth {
    /// The variable in which a program gets it.
    pub(crate) fn variable(&self) -> Option<&str> {
        match self {
            Self::UserKey { env, .. } | Self::Oauth(OauthClient { env, .. }) => env.as_deref(),
            _ => None,
        }
    }

    /// Whether every caller's calls carry the same.
    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self, Self::Bearer { .. } | Self::Basic { .. } | Self::ApiKey { .. })
    }

    /// Where in a request it goes, and under which name.
    pub(crate) fn place(&self) -> Result<(ParameterPlace, &str), &'static str> {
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

    /// Whether it starts from the token that a person's sign-in gave.
    pub fn uses_login(&self) -> bool {
        matches!(
            self,
            Self::Login(_)
                | Self::TokenExchange(
                    OauthClient { subject: Some(Subject::Login), .. }
                        | OauthClient { on_behalf_of: true, .. }
                )
        )
    }

    /// Whether someone outside must be able to check Doorward's signature.
    pub fn signs_identities(&self) -> bool {
        matches!(self, Self::Identity { .. } | Self::TokenExchange(_)) && !self.uses_login()
    }
}
