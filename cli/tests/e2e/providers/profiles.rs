//! How each provider behaves, where that matters to Doorward.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{PERSON, changed};

/// A token endpoint's status and `error`.
pub type Answer = (u16, &'static str);

pub struct Profile {
    /// The heading of its section in the manual.
    pub heading: &'static str,
    /// The claims of someone whom the manual's block admits.
    pub id_token: Value,
    pub user_info: Value,
    /// The changes to both that make it someone whom the block refuses.
    pub outsider: Value,
    pub scopes_supported: &'static str,
    /// The parameter, and the word in it, without which there is no refresh token.
    pub refresh_needs: Option<(&'static str, &'static str)>,
    pub revoked: Answer,
    pub wrong_secret: Answer,
    pub takes_basic: bool,
    /// Its answer to a code, given the person's tokens and the authorization request.
    pub wrap_tokens: fn(Value, &HashMap<String, String>) -> Value,
}

impl Profile {
    /// With the name that the harness gives its source.
    pub fn documented_block(&self) -> String {
        let (_, section) = include_str!("../../../../docs/providers.md")
            .split_once(&format!("# {}\n", self.heading))
            .unwrap();
        let block = section.split("```").nth(1).unwrap().strip_prefix("toml\n").unwrap();
        block.replace(
            &format!("[sources.{}.", self.heading.split(' ').next().unwrap().to_lowercase()),
            "[sources.test.",
        )
    }
}

/// One that keeps to the specifications.
fn standard(heading: &'static str) -> Profile {
    Profile {
        heading,
        id_token: json!({ "email": PERSON, "email_verified": true, "groups": ["staff"] }),
        user_info: json!({ "email": PERSON, "email_verified": true }),
        outsider: json!({ "groups": ["guests"] }),
        scopes_supported: "openid email profile offline_access",
        refresh_needs: Some(("scope", "offline_access")),
        revoked: (400, "invalid_grant"),
        wrong_secret: (401, "invalid_client"),
        takes_basic: true,
        wrap_tokens: |tokens, _| tokens,
    }
}

pub const ENTRA_GROUP: &str = "22222222-2222-2222-2222-222222222222";

pub fn entra() -> Profile {
    Profile {
        id_token: json!({ "email": PERSON, "xms_edov": "1", "groups": [ENTRA_GROUP] }),
        user_info: json!({ "email": PERSON }),
        outsider: json!({ "xms_edov": "0" }),
        ..standard("Entra ID")
    }
}

pub fn google() -> Profile {
    let claims = json!({ "email": PERSON, "email_verified": true, "hd": "example.com" });
    Profile {
        id_token: claims.clone(),
        user_info: claims,
        outsider: json!({ "hd": null }),
        scopes_supported: "openid email profile",
        refresh_needs: Some(("access_type", "offline")),
        ..standard("Google")
    }
}

pub fn okta() -> Profile {
    Profile { id_token: json!({ "email": PERSON, "groups": ["staff"] }), ..standard("Okta") }
}

pub fn auth0() -> Profile {
    Profile {
        id_token: json!({ "email": PERSON, "email_verified": true, "https://example.com/roles": ["staff"] }),
        outsider: json!({ "https://example.com/roles": [] }),
        revoked: (403, "invalid_grant"),
        wrong_secret: (401, "access_denied"),
        ..standard("Auth0")
    }
}

pub fn keycloak() -> Profile {
    Profile {
        id_token: json!({ "typ": "ID", "email": PERSON, "email_verified": false, "groups": ["/staff"] }),
        user_info: json!({ "email": PERSON, "email_verified": false, "groups": ["/staff"] }),
        outsider: json!({ "groups": null }),
        refresh_needs: None,
        wrong_secret: (401, "unauthorized_client"),
        ..standard("Keycloak")
    }
}

pub fn cognito() -> Profile {
    Profile {
        id_token: json!({ "token_use": "id", "email": PERSON, "email_verified": false, "cognito:groups": ["staff"] }),
        user_info: json!({ "email": PERSON, "email_verified": "false" }),
        outsider: json!({ "cognito:groups": null }),
        scopes_supported: "openid email phone profile",
        refresh_needs: None,
        wrong_secret: (400, "invalid_client"),
        ..standard("Cognito")
    }
}

pub fn authentik() -> Profile {
    let claims = json!({ "email": PERSON, "email_verified": false, "groups": ["staff"] });
    Profile {
        id_token: claims.clone(),
        user_info: claims,
        wrong_secret: (400, "invalid_client"),
        ..standard("authentik")
    }
}

pub fn dex() -> Profile {
    Profile { revoked: (400, "invalid_request"), ..standard("Dex") }
}

pub fn gitlab() -> Profile {
    Profile {
        id_token: json!({ "email": PERSON, "email_verified": true, "groups_direct": ["example/web"] }),
        user_info: json!({ "email": PERSON, "email_verified": true, "groups": ["example", "example/web"] }),
        scopes_supported: "api read_api openid profile email",
        refresh_needs: None,
        ..standard("GitLab")
    }
}

pub fn gitlab_accounts() -> Profile {
    Profile { heading: "GitLab accounts", ..gitlab() }
}

pub fn github() -> Profile {
    Profile {
        refresh_needs: None,
        revoked: (200, "bad_refresh_token"),
        wrong_secret: (200, "incorrect_client_credentials"),
        ..standard("GitHub")
    }
}

pub fn slack() -> Profile {
    Profile {
        refresh_needs: None,
        revoked: (200, "invalid_refresh_token"),
        wrong_secret: (200, "bad_client_secret"),
        wrap_tokens: |tokens, asked| {
            let person = asked.get("user_scope").map(|_| changed(&tokens, &json!({ "token_type": "user" })));
            let bot =
                asked.get("scope").map(|_| json!({ "access_token": "xoxb-shared", "token_type": "bot" }));
            let person = changed(&json!({ "id": "U1" }), &person.unwrap_or_default());
            changed(&json!({ "ok": true, "authed_user": person }), &bot.unwrap_or_default())
        },
        ..standard("Slack")
    }
}

pub fn atlassian() -> Profile {
    Profile {
        revoked: (403, "unauthorized_client"),
        wrong_secret: (401, "access_denied"),
        takes_basic: false,
        ..standard("Atlassian")
    }
}
