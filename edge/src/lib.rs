//! Doorward's HTTP edge: MCP framing over the gRPC services. It holds no database, policy or keys.

mod admin_api;
mod auth;
mod capacity;
mod connections;
mod cors;
mod files;
mod fingerprint;
mod limiter;
mod mcp;
mod oauth;
mod origin;
mod pages;
mod peer;
mod revision;
mod routing;
mod settings;
mod traced;
mod unread;

use std::{io, sync::Arc};

use axum::{Router, extract::State, routing::get};
use futures_util::future::OptionFuture;
use http::StatusCode;
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{auth::Authenticator, files::Files, mcp::Endpoint, origin::OriginPolicy, routing::Routes};
pub use crate::{
    limiter::{Limit, LimitKey, LimitSettings, Limiter, RateLimitError},
    pages::{AdminSettings, Branding, BrandingSettings, path as page_path},
    revision::{Revision, Revisions},
    settings::{McpSettings, OauthFeatures, ServerInfo, Services, Settings},
};

/// Serves until `shutdown` is cancelled, and returns once the requests under way have been answered.
/// It fails only at the start, on settings that make no sense.
pub async fn serve(
    listener: TcpListener,
    settings: Settings,
    services: Services,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let origins = OriginPolicy::new(&settings, listener.local_addr()?)
        .map_err(|cause| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
    let limiter = Arc::new(Limiter::new(settings.limits.clone(), services.tokens.clone()));
    let authenticator = Arc::new(Authenticator::new(services.tokens.clone(), settings.mcp.forwards_tokens));
    let (pages, not_found) = pages::routes(&settings, &services, limiter.clone());
    let oauth = oauth::routes(&settings, services.tokens.clone(), authenticator.clone(), limiter.clone());
    let site = settings.site.clone();
    let files = Files {
        site: site.clone(),
        authenticator: authenticator.clone(),
        limiter: limiter.clone(),
        tools: services.tools.clone(),
        memory: settings.memory.calls.clone(),
    };
    let pages = files.around(pages);
    let tasks = TaskTracker::new();
    let endpoints = site.resources().iter().map(|resource| {
        let (authenticator, tools) = (authenticator.clone(), services.tools.clone());
        Arc::new(Endpoint::new(
            resource,
            &settings,
            origins.clone(),
            authenticator,
            limiter.clone(),
            tools,
            (tasks.clone(), shutdown.clone()),
        ))
    });
    let others = traced::traced(oauth.merge(pages).merge(admin_api::routes(site.clone(), services.clone())));
    let others = others.merge(probes(authenticator.clone()));
    let routes = Routes::new(site.public().prefix(), endpoints.collect(), others, not_found);

    tokio::select! {
        () = connections::serve(listener, routes, &settings, services.tokens.clone(), &tasks, &shutdown) => {}
        Some(never) = OptionFuture::from(settings.tls.as_ref().map(|tls| tls.run(&services.tokens))) => match never {},
        never = limiter.reconcile_regularly() => match never {},
        never = limiter.audited_refusals.report_regularly() => match never {},
        never = authenticator.follow_revocations() => match never {},
        never = authenticator.activity.report_regularly() => match never {},
    }
    tokio::join!(authenticator.activity.report(), limiter.audited_refusals.report_last());
    Ok(())
}

fn probes(authenticator: Arc<Authenticator>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .with_state(authenticator)
}

async fn ready(State(authenticator): State<Arc<Authenticator>>) -> (StatusCode, &'static str) {
    if authenticator.is_following_revocations() {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "waiting for the tokens service\n")
    }
}
