//! `--server`: a channel to the services of a running server, through its admin API.

use std::time::Duration;

use anyhow::{Context, ensure};
use axum::body::Bytes;
use doorward_channel::{BytesCodec, Channel, MAX_MESSAGE_BYTES};
use doorward_proto::ADMIN_RESOURCE;
use doorward_support::{PrivateUrl, Secret, outbound};
use reqwest::{RequestBuilder, StatusCode, header, redirect};
use secrecy::ExposeSecret;
use serde_json::Value;
use tonic::{Code, Response, Status, server::Grpc};
use url::Url;

use crate::{config::Config, output::printable};

/// A flag's value would show in the list of processes.
const TOKEN_VARIABLE: &str = "DOORWARD_ADMIN_TOKEN";
/// Above that of the server, so that its answer is the one shown.
const DEADLINE: Duration = Duration::from_secs(70);

/// Reads a server's public URL. People also paste that of its admin API, or of its MCP endpoint.
pub fn parse_server(text: &str) -> Result<Url, String> {
    let text = text.trim_end_matches('/');
    let text = [ADMIN_RESOURCE, "/mcp"]
        .iter()
        .find_map(|path| text.strip_suffix(path).filter(|it| !it.ends_with('/')))
        .unwrap_or(text);
    Ok(PrivateUrl::try_from(crate::config::parse_url(text)?)?.0)
}

pub fn connect(config: &Config, server: &Url) -> anyhow::Result<Channel> {
    let token = Secret::Env(TOKEN_VARIABLE.to_owned()).read(&config.dir);
    let token = token.context("--server needs a personal token with the scope admin")?;
    ensure!(
        token.expose_secret().trim().bytes().all(|byte| byte.is_ascii_graphic()),
        "{TOKEN_VARIABLE} holds more than a token"
    );
    let client = config.outbound.client(&config.dir)?.redirect(redirect::Policy::none()).build()?;
    let url = format!("{}{ADMIN_RESOURCE}/rpc", server.as_str().trim_end_matches('/'));
    Ok(Channel::new(move |request| {
        let (client, token, url) = (client.clone(), token.clone(), format!("{url}{}", request.uri().path()));
        let forward = tower::service_fn(move |request: tonic::Request<Bytes>| {
            send(client.post(&url).bearer_auth(token.expose_secret().trim()), request.into_inner())
        });
        Box::pin(async move { Ok(Grpc::new(BytesCodec).unary(forward, request).await) })
    })
    .with_deadline(DEADLINE))
}

async fn send(post: RequestBuilder, message: Bytes) -> Result<Response<Bytes>, Status> {
    let response = post.header(header::CONTENT_TYPE, "application/proto").body(message).send().await;
    let response = response.map_err(|cause| {
        Status::unavailable(format!("--server did not answer: {}", outbound::describe(&cause)))
    })?;
    let status = response.status();
    let is_message = response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/proto");
    let body = outbound::read_body(response, MAX_MESSAGE_BYTES).await;
    let body = body.map_err(|cause| Status::unavailable(cause.to_string()))?;
    if status == StatusCode::OK && is_message {
        return Ok(Response::new(body));
    }
    let error = serde_json::from_slice::<Value>(&body).unwrap_or_default();
    let foreign =
        || format!("--server answered {status}, not as Doorward's admin API does; is that its public URL?");
    let code = if status.is_server_error() { Code::Unavailable } else { Code::Unknown };
    Err(Status::new(code, error["message"].as_str().map_or_else(foreign, printable)))
}
