//! Asks a server for one document.

use std::time::Duration;

use bytes::Bytes;
use doorward_catalog::{Location, MAX_DOCUMENT_BYTES};
use doorward_support::outbound;
use http::{Method, StatusCode};
use url::Url;

use crate::{
    credential::Credential,
    settings::{KindSettings, Settings},
    upstream::{grpc, mcp::Discovery},
};

pub const TIMEOUT: Duration = Duration::from_secs(60);

/// The source's credential is sent only to the origin of its own document.
pub async fn fetch(name: &str, url: &Url, settings: &Settings) -> Result<Bytes, String> {
    let source = settings.sources.get(name).ok_or("there is no such source")?;
    let credential = match &source.document() {
        Location::Url(own) if own.origin() == url.origin() => {
            Credential::for_document(source, url).map_err(|error| error.to_string())?
        }
        _ => Credential::default(),
    };
    let credential = std::sync::Arc::new(credential);
    let fetched = async {
        match source.kind {
            KindSettings::OpenApi(_) => download(url, &credential, settings).await,
            KindSettings::Grpc(_) => grpc::describe(url, &credential, settings).await,
            KindSettings::Mcp(_) => {
                Discovery::open(name, url, credential.clone(), settings).await?.describe().await
            }
        }
    };
    let fetched = tokio::time::timeout(TIMEOUT, fetched).await;
    fetched.map_err(|_| format!("no answer within {TIMEOUT:?}"))?.map_err(|cause| credential.scrub(&cause))
}

async fn download(url: &Url, credential: &Credential, settings: &Settings) -> Result<Bytes, String> {
    let mut request = reqwest::Request::new(Method::GET, url.clone());
    credential.apply(&mut request);
    let mut client = settings.outbound.client(&settings.dir).map_err(|error| error.to_string())?;
    if request.headers().is_empty() && request.url() == url {
        // With no credential to lose, a download may go wherever it has moved.
        client = client.redirect(reqwest::redirect::Policy::default());
    }
    let describe = |error| outbound::describe(&error);
    let response = client.build().map_err(describe)?.execute(request).await.map_err(describe)?;
    match response.status() {
        status if status.is_success() => {
            outbound::read_body(response, MAX_DOCUMENT_BYTES).await.map_err(|error| error.to_string())
        }
        status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Err(format!(
            "the server answered {status}; give a credential in `document_headers` or with --header"
        )),
        status => Err(format!("the server answered {status}")),
    }
}
