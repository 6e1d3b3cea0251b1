//! The checks that cross a network: the other roles, the APIs and the public URL.

use std::time::Duration;

use doorward_catalog::SourceKind;
use doorward_grpc::{Health, ReplicaError};
use doorward_support::outbound;
use reqwest::{Client, ClientBuilder, StatusCode, header, redirect};
use serde_json::{Value, json};

use super::Report;
use crate::{
    catalog,
    config::Config,
    server::{self, split::Role},
};

const PATIENCE: Duration = Duration::from_secs(5);

pub async fn services(config: &Config, role: Option<Role>, report: &mut Report) {
    let grpc = &config.grpc;
    let all = [("grpc.tokens", &grpc.tokens), ("grpc.tools", &grpc.tools), ("grpc.audit", &grpc.audit)];
    let is_needed = |key, is_set| match role {
        Some(Role::Edge) => key != "grpc.audit" || is_set,
        Some(Role::Tools) => key != "grpc.tools",
        Some(Role::Tokens) => key == "grpc.audit",
        Some(Role::Audit) => key == "grpc.tokens" && is_set,
        None => is_set,
    };
    let needed: Vec<_> = all.into_iter().filter(|(key, urls)| is_needed(*key, !urls.0.is_empty())).collect();
    if needed.is_empty() && role.is_none() {
        return report.ok("services", "all run in one process");
    }
    let network = match config.network() {
        Ok(network) => network,
        Err(error) => return report.error("services", error),
    };
    if let Some(Err(error)) =
        role.filter(|role| *role != Role::Edge).map(|role| network.server(role.packages()))
    {
        report.error("services", error);
    }
    for (key, urls) in needed {
        let replicas = network.inspect(key, urls).await.map_err(|error| report.error("services", error));
        for (address, health) in replicas.unwrap_or_default() {
            let subject = format!("{key} at {address}");
            match health {
                Ok(Health::Serving) => report.ok(&subject, "it serves, and accepts this process's credentials"),
                Ok(_) => report.fail(&subject, "it cannot reach the database", "Run `doorward doctor` where it runs."),
                // One process's token is not meant for every role.
                Err(error @ ReplicaError::Unauthenticated) if role.is_none() && !grpc.callers.is_empty() => {
                    report.warn(&subject, error, "Pass --role to check only the roles that this process calls.");
                }
                Err(error @ ReplicaError::Unauthenticated) => report.fail(
                    &subject,
                    error,
                    "Give both the same secrets.service_token, or list this one in that role's grpc.callers.",
                ),
                Err(error) => report.fail(
                    &subject,
                    error,
                    "Check that the role runs with this grpc.listen, reaches its database, and has matching [grpc.tls].",
                ),
            }
        }
    }
}

fn client(config: &Config) -> anyhow::Result<Client> {
    Ok(builder(config)?.build()?)
}

fn builder(config: &Config) -> anyhow::Result<ClientBuilder> {
    Ok(config.outbound.client(&config.dir)?.redirect(redirect::Policy::none()).timeout(PATIENCE))
}

fn describe(error: &reqwest::Error) -> String {
    if error.is_timeout() { "no answer in time".to_owned() } else { outbound::describe(error) }
}

pub async fn sources(config: &Config, report: &mut Report) {
    let load = || {
        let catalog = catalog::for_command(config)?;
        let apis = catalog.sources().to_vec();
        let count = catalog.tools().len();
        server::validate_tools(config, catalog)?;
        anyhow::Ok((count, apis, client(config)?, builder(config)?.http2_prior_knowledge().build()?))
    };
    let (count, apis, client, http2) = match load() {
        Ok(loaded) => loaded,
        Err(error) => return report.error("sources", error),
    };
    let (down, apis): (Vec<_>, Vec<_>) = apis.into_iter().partition(|api| api.down.is_some());
    if down.is_empty() {
        report.ok("sources", format_args!("their documents and credentials can be read; tools: {count}"));
    }
    for api in down {
        let advice = "Check its address and credential. Its tools are served once it answers.";
        report.fail(&format!("sources.{}", api.name), api.down.unwrap_or_default(), advice);
    }
    // A host that is filled from the caller has no one address to try.
    let is_fixed = |url: &url::Url| url.has_host() && !url.authority().contains('{');
    for (name, kind, url) in
        apis.into_iter().filter_map(|it| Some((it.name, it.kind, it.base_url.filter(is_fixed)?)))
    {
        let (subject, origin) = (format!("sources.{name}"), url.origin().ascii_serialization());
        // Any status will do: this sends no credential and calls no operation.
        let client = if matches!(kind, SourceKind::Grpc(_)) { &http2 } else { &client };
        match client.head(url).send().await {
            Ok(_) => report.ok(&subject, format_args!("{origin} answers")),
            Err(error) => report.fail(
                &subject,
                format_args!("{origin}: {}", describe(&error)),
                "Check that the API is running, its address, and outbound.ca_file if its certificate is private.",
            ),
        }
    }
}

pub fn tls(config: &Config, report: &mut Report) {
    match server::validate_tls(config) {
        Ok(()) if config.server.tls.is_some() => report.ok("server.tls", "its settings can be used"),
        Ok(()) => {}
        Err(error) => report.error("server.tls", error),
    }
}

pub async fn public_url(config: &Config, report: &mut Report) {
    const SUBJECT: &str = "public URL";
    let (site, client) = match config.site(config.server.listen).and_then(|site| Ok((site, client(config)?)))
    {
        Ok(both) => both,
        Err(error) => return report.error(SUBJECT, error),
    };
    let url = site.public().url(site.default_resource());
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let response = match client.post(&url).bearer_auth("doctor").json(&call).send().await {
        Ok(response) => response,
        Err(error) => {
            let finding = format!("{url}: {}", describe(&error));
            return match config.server.public_url {
                None => report.warn(SUBJECT, finding, "Start `doorward serve`, and check again."),
                Some(_) => report.fail(
                    SUBJECT,
                    finding,
                    "Check that Doorward runs, and the DNS name, certificate and proxy of server.public_url.",
                ),
            };
        }
    };
    let status = response.status();
    let challenge = response.headers().get(header::WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
    let advice = match (status, challenge) {
        (StatusCode::UNAUTHORIZED, Some(challenge)) if challenge.contains("invalid_token") => None,
        (StatusCode::UNAUTHORIZED, _) => {
            Some("Have the proxy pass Authorization and WWW-Authenticate unchanged.")
        }
        (StatusCode::SERVICE_UNAVAILABLE, _) => {
            Some("The proxy cannot reach an edge, or the edge cannot reach the tokens role.")
        }
        _ if status.is_redirection() => {
            Some("Clients drop their token on a redirect: set server.public_url to the final URL.")
        }
        _ => Some("Have the proxy pass this path to Doorward, or correct server.public_url."),
    };
    if let Some(advice) = advice {
        return report.fail(
            SUBJECT,
            format_args!("{url} answered a made-up token with {status}, not as Doorward does"),
            advice,
        );
    }
    report.ok(SUBJECT, format_args!("{url} reaches Doorward"));

    if config.oauth.enabled {
        let base = site.public();
        let url = format!("{}/.well-known/oauth-authorization-server{}", base.origin(), base.prefix());
        let metadata =
            async { client.get(&url).send().await?.json::<Value>().await }.await.unwrap_or_default();
        if metadata["issuer"] == base.issuer() {
            report.ok("OAuth discovery", "it names this public URL");
        } else {
            report.fail(
                "OAuth discovery",
                format_args!("{url} does not name {} as the issuer", base.issuer()),
                "Have the proxy pass /.well-known/ to Doorward, and give every role the same server.public_url.",
            );
        }
    }
}
