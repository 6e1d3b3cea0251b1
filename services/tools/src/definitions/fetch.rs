//! Asks a server for one document.

use std::{convert::identity, sync::Arc, time::Duration};

use bytes::Bytes;
use doorward_catalog::{Location, MAX_DOCUMENT_BYTES};
use doorward_support::outbound;
use http::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use reqwest::{Client, ClientBuilder, redirect};
use url::Url;

use crate::{
    credential::Credential,
    settings::{KindSettings, Settings, SourceSettings},
    upstream::{
        grpc,
        mcp::{Discovery, DiscoveryError},
    },
};

pub const TIMEOUT: Duration = Duration::from_secs(60);
/// The document of an MCP server that lists nothing to someone who has not linked an account.
pub const PER_PERSON: &[u8] = br#"{"perPerson":true}"#;

/// How long a source may take to give its definitions. A program may have to be downloaded first.
pub fn patience(source: &SourceSettings) -> Duration {
    if let KindSettings::Stdio(stdio) = &source.kind { stdio.start_timeout + TIMEOUT } else { TIMEOUT }
}

/// What the requests for all sources' documents share. A client takes milliseconds to build, since it reads the
/// system's root certificates.
pub struct Fetcher {
    pub settings: Settings,
    within_origin: Mutex<Option<Client>>,
    /// Follows a redirect to any server.
    anywhere: Mutex<Option<Client>>,
}

impl Fetcher {
    pub fn new(settings: &Settings) -> Self {
        Self { settings: settings.clone(), within_origin: Mutex::default(), anywhere: Mutex::default() }
    }

    fn client(
        &self,
        slot: &Mutex<Option<Client>>,
        configure: fn(ClientBuilder) -> ClientBuilder,
    ) -> Result<Client, String> {
        let mut slot = slot.lock();
        if let Some(client) = &*slot {
            return Ok(client.clone());
        }
        let builder = self.settings.outbound.client(&self.settings.dir).map_err(|error| error.to_string())?;
        let client = configure(builder).build().map_err(|error| outbound::describe(&error))?;
        Ok(slot.insert(client).clone())
    }
}

/// The source's credential is sent only to the origin of its own document.
pub async fn fetch(
    source: &SourceSettings,
    url: &Url,
    fetcher: &Fetcher,
    timeout: Duration,
) -> Result<Bytes, String> {
    let credential = match &source.document() {
        Location::Url(own) if own == url || own.origin() == url.origin() => {
            Credential::for_document(source, url).map_err(|error| error.to_string())?
        }
        _ => Credential::default(),
    };
    let credential = Arc::new(credential);
    let fetched = async {
        match source.kind {
            KindSettings::OpenApi(_) => download(url, &credential, fetcher).await,
            KindSettings::Grpc(_) => grpc::describe(url, &credential, &fetcher.settings).await,
            KindSettings::Mcp(_) | KindSettings::Stdio(_) => {
                describe(source, &credential, fetcher, timeout).await
            }
        }
    };
    let fetched = tokio::time::timeout(timeout, fetched).await;
    fetched.map_err(|_| format!("no answer within {timeout:?}"))?.map_err(|cause| credential.scrub(&cause))
}

async fn describe(
    source: &SourceSettings,
    credential: &Arc<Credential>,
    fetcher: &Fetcher,
    timeout: Duration,
) -> Result<Bytes, String> {
    // Just short of the caller's own timeout, which could not say that a process is still starting.
    let described =
        async { connect(source, credential, fetcher, timeout - timeout / 10).await?.describe().await };
    match described.await {
        Err(DiscoveryError::Unauthorized { .. })
            if source.takes_personal_accounts() && source.document_headers.is_empty() =>
        {
            Ok(Bytes::from_static(PER_PERSON))
        }
        other => other.map_err(|error| error.to_string()),
    }
}

/// To an MCP source, on Doorward's own behalf.
pub async fn connect(
    source: &SourceSettings,
    credential: &Arc<Credential>,
    fetcher: &Fetcher,
    patience: Duration,
) -> Result<Discovery, DiscoveryError> {
    match &source.kind {
        KindSettings::Stdio(stdio) => {
            Discovery::over_stdio(source, stdio, &fetcher.settings, credential, patience).await
        }
        KindSettings::Mcp(url) => {
            let client = fetcher.client(&fetcher.within_origin, identity);
            let address = (url.clone(), HeaderMap::new());
            Discovery::over_http(
                client.map_err(DiscoveryError::Failed)?,
                &source.name,
                address,
                Arc::clone(credential),
            )
            .await
        }
        _ => Err(DiscoveryError::Failed("it is not an MCP server".to_owned())),
    }
}

async fn download(url: &Url, credential: &Credential, fetcher: &Fetcher) -> Result<Bytes, String> {
    let mut request = reqwest::Request::new(Method::GET, url.clone());
    credential.apply(&mut request);
    // With no credential to lose, a download may go wherever it has moved.
    let client = if request.headers().is_empty() && request.url() == url {
        fetcher.client(&fetcher.anywhere, |client| client.redirect(redirect::Policy::default()))?
    } else {
        fetcher.client(&fetcher.within_origin, identity)?
    };
    let response = client.execute(request).await.map_err(|error| outbound::describe(&error))?;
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
