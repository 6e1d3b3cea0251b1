//! What a personal token is good for, and for how long.

use std::time::Duration;

use doorward_proto::{ADMIN_RESOURCE, DEFAULT_RESOURCE, scope, tokens::v1::CreatePersonalTokenRequest};
use doorward_protocol::Site;
use doorward_support::time;
use tonic::Status;

use crate::text;

const DEFAULT_LIFETIME: Duration = Duration::from_hours(90 * 24);
const MAX_LIFETIME: Duration = Duration::from_hours(100 * 366 * 24);

/// The scopes, as they are stored, and the resource.
pub fn access<'a>(
    site: &'a Site,
    request: &'a CreatePersonalTokenRequest,
) -> Result<(String, &'a str), Status> {
    let CreatePersonalTokenRequest { scopes: asked, resource: place, .. } = request;
    if !asked.iter().any(|name| name == scope::ADMIN) {
        return Ok((scopes(site, asked)?, resource(site, place)?));
    }
    if asked.iter().all(|name| name == scope::ADMIN) && ["", ADMIN_RESOURCE].contains(&place.as_str()) {
        return Ok((scope::ADMIN.to_owned(), ADMIN_RESOURCE));
    }
    Err(Status::invalid_argument(
        "the scope admin cannot be combined with another scope or an endpoint; make two tokens",
    ))
}

fn scopes(site: &Site, asked: &[String]) -> Result<String, Status> {
    let mut known = vec![scope::READ, scope::WRITE];
    let others = site.scopes().iter().map(String::as_str);
    known.extend(others.filter(|other| ![scope::READ, scope::WRITE].contains(other)));
    if let Some(unknown) = asked.iter().find(|scope| !known.contains(&scope.as_str())) {
        return Err(Status::invalid_argument(format!(
            "there is no scope {unknown:?}; use {}",
            known.join(" or ")
        )));
    }
    let mut granted: Vec<_> =
        known.into_iter().filter(|scope| asked.iter().any(|asked| asked == scope)).collect();
    // Every tool needs one of these two, so other scopes alone would be of no use.
    if !matches!(granted.first(), Some(&(scope::READ | scope::WRITE))) {
        granted.insert(0, scope::READ);
    }
    Ok(granted.join(" "))
}

/// In microseconds, or `None` for ever.
pub fn lifetime(request: &CreatePersonalTokenRequest) -> Result<Option<i64>, Status> {
    match (request.lifetime, request.never_expires) {
        (None, true) => Ok(None),
        (None, false) => Ok(Some(time::micros(DEFAULT_LIFETIME))),
        (Some(_), true) => Err(Status::invalid_argument("set `lifetime` or `never_expires`, not both")),
        (Some(lifetime), false) => match Duration::try_from(lifetime) {
            Ok(lifetime) if !lifetime.is_zero() && lifetime <= MAX_LIFETIME => {
                Ok(Some(time::micros(lifetime)))
            }
            _ => Err(Status::invalid_argument("a token's lifetime must be above zero and at most 100 years")),
        },
    }
}

fn resource<'a>(site: &'a Site, asked: &'a str) -> Result<&'a str, Status> {
    if asked.trim().is_empty() {
        return Ok(site.default_resource());
    }
    let path = endpoint(text::label("a resource", asked)?);
    if !path.starts_with('/') || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Status::invalid_argument(format!("a resource is a path, such as {DEFAULT_RESOURCE}")));
    }
    Ok(path)
}

/// One spelling for each endpoint: `/mcp/` is `/mcp`, and so is nothing at all.
pub fn endpoint(resource: &str) -> &str {
    match resource {
        "" => DEFAULT_RESOURCE,
        "/" => resource,
        _ => resource.strip_suffix('/').unwrap_or(resource),
    }
}
