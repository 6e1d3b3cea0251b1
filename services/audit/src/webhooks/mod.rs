//! Posts records to a URL.

mod settings;
mod signature;
mod slack;

use std::{path::Path, time::Duration};

use doorward_proto::audit::v1::Record;
use doorward_protocol::{Base, export::Row};
use doorward_support::{Clock, PrivateUrl, Secret, outbound};
use reqwest::{Client, Url, header, redirect};
use secrecy::ExposeSecret;
use serde::Serialize;

pub use self::settings::WebhookSettings;
use self::{settings::Format, signature::Signer};
use crate::forwarding::{SendError, Sink};

/// Of an answer's body, which is read so that its connection can be used again.
const MAX_ANSWER_BYTES: usize = 64 << 10;
const SECRET_ADVICE: &str = "make one with `echo whsec_$(openssl rand -base64 32)`";

#[derive(Debug, thiserror::Error)]
#[error("webhooks.{name}.{key}: {message}")]
pub struct WebhookError {
    name: String,
    key: &'static str,
    message: String,
}

pub struct Webhook {
    client: Client,
    url: Url,
    signer: Option<Signer>,
    settings: WebhookSettings,
    /// Where links lead.
    base: Base,
    clock: Clock,
}

#[derive(Serialize)]
struct Body<'a> {
    events: Vec<Row<'a>>,
}

impl Webhook {
    /// Files are relative to `dir`.
    pub fn new(
        name: &str,
        settings: &WebhookSettings,
        client: reqwest::ClientBuilder,
        dir: &Path,
        base: Base,
        clock: Clock,
    ) -> Result<Self, WebhookError> {
        let error = |key, message: String| WebhookError { name: name.to_owned(), key, message };
        let read = |key, secret: &Secret| secret.read(dir).map_err(|cause| error(key, cause.to_string()));
        let url = Url::parse(read("url", &settings.url)?.expose_secret());
        let url = url.map_err(|cause| cause.to_string()).and_then(PrivateUrl::try_from);
        let PrivateUrl(url) = url.map_err(|cause| error("url", cause))?;
        let signer = match &settings.secret {
            Some(secret) => Some(Signer::new(read("secret", secret)?.expose_secret()).ok_or_else(|| {
                error(
                    "secret",
                    format!("expected whsec_ and then at least 16 bytes in base64; {SECRET_ADVICE}"),
                )
            })?),
            None if settings.format == Format::Slack => None,
            None => return Err(error("secret", format!("the json format needs one; {SECRET_ADVICE}"))),
        };
        // A 302 would turn the POST into a GET, whose 200 would pass for a delivery.
        let client = client.redirect(redirect::Policy::none()).timeout(settings.timeout).build();
        let client = client.map_err(|cause| error("url", outbound::describe(&cause)))?;
        Ok(Self { client, url, signer, settings: settings.clone(), base, clock })
    }

    fn body(&self, records: &[Record]) -> serde_json::Result<Vec<u8>> {
        match self.settings.format {
            Format::Json => serde_json::to_vec(&Body { events: records.iter().map(Row::from).collect() }),
            Format::Slack => serde_json::to_vec(&slack::message(records, &self.base)),
        }
    }
}

#[tonic::async_trait]
impl Sink for Webhook {
    fn batch_size(&self) -> usize {
        let most = usize::from(self.settings.batch_size.get());
        if self.settings.format == Format::Slack { most.min(slack::MAX_RECORDS) } else { most }
    }

    async fn send(&self, records: &[Record]) -> Result<(), SendError> {
        let body = self.body(records).map_err(|cause| cause.to_string())?;
        let mut request = self.client.post(self.url.clone()).header(header::CONTENT_TYPE, "application/json");
        for (name, value) in
            self.signer.iter().flat_map(|it| it.headers(&body, self.clock.timestamp().seconds))
        {
            request = request.header(name, value);
        }
        let response = request.body(body).send().await.map_err(|cause| match cause.is_timeout() {
            true => "the receiver did not answer in time".to_owned(),
            false => outbound::describe(&cause),
        })?;
        let status = response.status();
        let retry_after = response.headers().get(header::RETRY_AFTER);
        let retry_after = retry_after.and_then(|it| it.to_str().ok()?.parse().ok()).map(Duration::from_secs);
        _ = outbound::read_body(response, MAX_ANSWER_BYTES).await;
        if status.is_success() {
            return Ok(());
        }
        Err(SendError { message: format!("the receiver answered {status}"), retry_after })
    }
}
