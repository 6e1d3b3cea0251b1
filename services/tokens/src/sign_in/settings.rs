//! The `[sign_in]` section of `doorward.toml`.

use std::{collections::BTreeMap, time::Duration};

use doorward_proto::identity::v1::Role;
use doorward_support::{PrivateUrl, Secret, duration};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SignInSettings {
    /// Whether built-in accounts sign in with a password. By default they do unless another way is configured.
    pub passwords: Option<bool>,
    /// How long a browser stays signed in. Connections outlast it.
    #[serde(with = "duration::AboveZero")]
    pub session_lifetime: Duration,
    /// How often a provider or the team's app is asked whether a person still belongs.
    #[serde(with = "duration::AboveZero")]
    pub recheck_interval: Duration,
    /// How long a person's access lasts after their provider or the team's app last confirmed them.
    #[serde(with = "duration::AboveZero")]
    pub max_age: Duration,
    /// OpenID Connect providers, by a short id.
    pub oidc: BTreeMap<String, OidcSettings>,
    /// The team's own app, on the same site.
    pub app: Option<AppSettings>,
}

impl Default for SignInSettings {
    fn default() -> Self {
        Self {
            passwords: None,
            session_lifetime: Duration::from_hours(12),
            recheck_interval: Duration::from_mins(15),
            max_age: Duration::from_hours(24),
            oidc: BTreeMap::new(),
            app: None,
        }
    }
}

impl SignInSettings {
    pub fn uses_passwords(&self) -> bool {
        self.passwords.unwrap_or(self.oidc.is_empty() && self.app.is_none())
    }

    pub fn takes_id_jags(&self) -> bool {
        self.oidc.values().any(|provider| provider.id_jag)
    }

    pub(super) fn check(&self) -> Result<(), String> {
        let is_plain =
            |id: &str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if let Some(id) = self.oidc.keys().find(|id| id.is_empty() || !is_plain(id)) {
            return Err(format!("sign_in.oidc: an id has only letters, digits, - and _, found {id:?}"));
        }
        let others = self.uses_passwords() || !self.oidc.is_empty();
        let problem = match self.app {
            Some(_) if others => {
                "sign_in.app decides who everyone is, so it cannot go with passwords or oidc"
            }
            None if !others => "nobody could sign in: set sign_in.passwords, sign_in.oidc or sign_in.app",
            _ if self.recheck_interval >= self.max_age => {
                "sign_in.recheck_interval must be less than sign_in.max_age"
            }
            _ => return Ok(()),
        };
        Err(problem.to_owned())
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OidcSettings {
    /// The name on the provider's button. By default, its id.
    pub name: Option<String>,
    /// The URL under which the provider publishes `/.well-known/openid-configuration`.
    pub issuer: PrivateUrl,
    /// The id under which Doorward is registered there.
    pub client_id: String,
    /// Absent for a public client.
    pub client_secret: Option<Secret>,
    /// By default `openid`, `email`, `profile` and, if the provider offers it, `offline_access`.
    pub scopes: Option<Vec<String>>,
    /// More parameters for the authorization request, such as `audience` or `prompt`.
    #[serde(default)]
    pub authorize_params: BTreeMap<String, String>,
    /// The scopes of the APIs that take the provider's access token.
    #[serde(skip)]
    pub api_scopes: Vec<String>,
    /// The Entra tenants that may sign in; `*` is all of them. Required with the `/organizations` and
    /// `/common` issuers.
    #[serde(default)]
    pub tenants: Vec<String>,
    /// Who may enter. One match is enough, and there must be a rule.
    #[serde(default)]
    pub allow: Allow,
    /// The claim that holds the person's email. By default `email`.
    pub email_claim: Option<String>,
    /// The claim that lists the person's groups. By default `groups`.
    pub groups_claim: Option<String>,
    /// The claim that lists the ids of the person's workspaces. A workspace is created when it is first
    /// named.
    pub workspaces_claim: Option<String>,
    /// The claim that holds the person's role in those workspaces. Of several, the highest counts.
    pub role_claim: Option<String>,
    /// The role of someone for whom nothing names one. By default `editor`, or `viewer` with `role_claim`. With
    /// `memberships`, there is no default.
    pub default_role: Option<RoleName>,
    /// Memberships that groups give.
    #[serde(default)]
    pub memberships: Vec<GroupMembership>,
    /// The group whose members, and only they, are operators.
    pub operator_group: Option<String>,
    /// Claims to keep about the caller, as `{ our_name = "their_name" }`.
    #[serde(default)]
    pub claims: BTreeMap<String, String>,
    /// Whether clients may connect people with this provider's ID-JAGs (enterprise-managed authorization), with
    /// no consent page.
    #[serde(default)]
    pub id_jag: bool,
    /// The provider's own access tokens, at the MCP endpoints.
    #[serde(default)]
    pub access_tokens: AccessTokens,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AccessTokens {
    /// Whether they are accepted.
    pub enabled: bool,
    /// For an endpoint's path, the `aud` that stands for it, as `{ "/mcp" = "their_audience" }`. An endpoint's own
    /// URL always does.
    pub audiences: BTreeMap<String, String>,
    /// What the token's scopes, or a workload's roles, allow here, as `{ their_scope = "mcp:write" }`. Without a
    /// match, a token may only read.
    pub scopes: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Allow {
    /// People with an email at exactly one of these domains, if `email_verified` (or Entra's `xms_edov`) is
    /// true. With Google, `hd` must name one of them too.
    pub domains: Vec<String>,
    /// Members of one of these groups.
    pub groups: Vec<String>,
    /// Everyone whom the provider signs in.
    pub anyone: bool,
    /// Programs that act for themselves with `access_tokens`, by client id or subject. No other rule admits them.
    pub workloads: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupMembership {
    /// The group, as the provider names it.
    pub group: String,
    /// The workspace's id. By default `default`.
    pub workspace: Option<String>,
    /// The role there. Of several, the highest counts.
    pub role: RoleName,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AppSettings {
    /// Gets the browser's cookies, and answers with who is signed in.
    pub identity_url: PrivateUrl,
    /// Where people who are not signed in are sent.
    pub login_url: PrivateUrl,
    /// The parameter of `login_url` that says where to come back to. By default `callback`.
    pub callback_param: Option<String>,
    /// Gets `?subject=`, and answers like `identity_url`, or with 404 for someone who is gone.
    pub recheck_url: Option<PrivateUrl>,
    /// A bearer token with which Doorward calls `recheck_url`.
    pub recheck_token: Option<Secret>,
}

/// `viewer`, `editor` or `admin`.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String", extend("enum" = ["viewer", "editor", "admin"]))]
pub struct RoleName(pub Role);

impl<'de> Deserialize<'de> for RoleName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}
