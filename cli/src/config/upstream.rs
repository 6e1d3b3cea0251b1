//! What the sources' `auth` tables ask of the edge and of sign-in.

use doorward_edge::McpSettings;
use doorward_tokens::{OidcSettings, SignInSettings};
use doorward_tools::{Auth, LoginSettings, SetupError};

use super::Config;

impl Config {
    pub fn has_auth(&self, is_wanted: impl Fn(&Auth) -> bool) -> bool {
        self.sources.values().filter_map(|source| source.auth.as_ref()).any(is_wanted)
    }

    pub fn mcp_settings(&self) -> McpSettings {
        let mut settings = self.mcp.clone();
        settings.forwards_tokens = self.has_auth(|auth| matches!(auth, Auth::Passthrough {}));
        settings
    }

    /// `[sign_in]`, with each provider asked for a token that the APIs which trust it will accept.
    pub fn sign_in_settings(&self) -> anyhow::Result<SignInSettings> {
        let mut settings = self.sign_in.clone();
        for (name, source) in &self.sources {
            let outcome = match &source.auth {
                Some(Auth::Login(login)) => {
                    provider(&self.sign_in, login.provider.as_ref()).and_then(|(id, given)| {
                        let usual = given.authorize_params.get("audience").cloned();
                        let usual = usual.or_else(|| login.resource.is_none().then(|| source.audience(name)));
                        settings.oidc.get_mut(id).map_or(Ok(()), |provider| ask_for(provider, login, usual))
                    })
                }
                Some(auth @ Auth::TokenExchange(client)) if auth.uses_login() => {
                    provider(&self.sign_in, client.provider.as_ref()).map(drop)
                }
                _ => Ok(()),
            };
            let error = |problem| SetupError::Source { name: name.clone(), key: "auth".to_owned(), problem };
            outcome.map_err(|problem| self.locate(error(problem)))?;
        }
        Ok(settings)
    }
}

fn provider<'a>(
    sign_in: &'a SignInSettings,
    named: Option<&String>,
) -> Result<(&'a String, &'a OidcSettings), String> {
    match named {
        Some(id) => sign_in.oidc.get_key_value(id).ok_or_else(|| format!("there is no [sign_in.oidc.{id}]")),
        None if sign_in.oidc.len() > 1 => {
            Err("name the provider that this API trusts, with `provider`".to_owned())
        }
        None => {
            sign_in.oidc.first_key_value().ok_or_else(|| "`login` needs a [sign_in.oidc.ID] table".to_owned())
        }
    }
}

fn ask_for(
    provider: &mut OidcSettings,
    login: &LoginSettings,
    usual_audience: Option<String>,
) -> Result<(), String> {
    for (key, wanted) in
        [("audience", login.audience.clone().or(usual_audience)), ("resource", login.resource.clone())]
    {
        let Some(wanted) = wanted else { continue };
        let asked = provider.authorize_params.entry(key.to_owned()).or_insert_with(|| wanted.clone());
        if *asked != wanted {
            return Err(format!(
                "a sign-in gives one token, and its {key} is {asked:?}: set `{key}` to that if this API accepts it, \
                 or use `token_exchange`"
            ));
        }
    }
    provider.api_scopes.extend(login.scopes.iter().cloned());
    Ok(())
}
