//! What a request can be given: which scopes, and at which endpoint.

use doorward_proto::{
    scope,
    tokens::v1::{
        OauthError,
        OauthErrorCode::{InvalidScope, InvalidTarget},
    },
};
use doorward_protocol::Site;

/// Whether a list that is separated by spaces holds `wanted`, or a scope that implies it.
pub fn covers(held: &str, wanted: &str) -> bool {
    held.split(' ').any(|held| held == wanted || (held == scope::WRITE && wanted == scope::READ))
}

/// The scopes of this site that are in `asked` and within `ceiling`. Clients add scopes such as `openid` and
/// `offline_access` unbidden, so unknown ones are ignored, and asking for nothing known is asking for everything.
pub fn narrow(site: &Site, asked: &str, ceiling: Option<&str>) -> Vec<String> {
    let everything = !names_any(site, asked);
    let allowed = site.scopes().iter().filter(|scope| ceiling.is_none_or(|ceiling| covers(ceiling, scope)));
    allowed.filter(|scope| everything || names(asked, scope)).cloned().collect()
}

/// The scope of a new access token: the grant's, or the part of it that is asked for (RFC 6749, section 6).
pub fn within(site: &Site, asked: &str, granted: &str) -> Result<String, OauthError> {
    let asked = if names_any(site, asked) { asked } else { granted };
    let scope = Some(narrow(site, asked, Some(granted)).join(" ")).filter(|scope| !scope.is_empty());
    scope.ok_or_else(|| OauthError::new(InvalidScope, format!("The most that can be had is {granted}.")))
}

/// What is left of a token's scopes, now that its grant may have been narrowed.
pub fn remaining(issued: &str, granted: &str) -> Vec<String> {
    let is_kept = |scope: &&str| covers(granted, scope);
    let kept: Vec<_> = issued.split(' ').filter(is_kept).map(String::from).collect();
    if kept.is_empty() { vec![scope::READ.to_owned()] } else { kept }
}

fn names(asked: &str, scope: &str) -> bool {
    asked.split([' ', ',']).any(|asked| asked == scope)
}

fn names_any(site: &Site, asked: &str) -> bool {
    site.scopes().iter().any(|scope| names(asked, scope))
}

/// The one endpoint that the `resource` parameters name (RFC 8707), if there are any.
pub fn resource(
    site: &Site,
    identifiers: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Option<&str>, OauthError> {
    let mut named = identifiers.into_iter().map(|identifier| site.resource(identifier.as_ref()));
    match named.next() {
        None => Ok(None),
        Some(first @ Some(_)) if named.all(|other| other == first) => Ok(first),
        Some(_) => {
            let example = site.public().url(site.default_resource());
            Err(OauthError::new(
                InvalidTarget,
                format!("Name one endpoint of this server, such as {example}."),
            ))
        }
    }
}
