//! One order, from the account to the certificate.

use std::time::Duration;

use bytes::Bytes;
use doorward_support::outbound;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Collected};
use instant_acme::{
    Account, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType, Error, HttpClient, Identifier,
    NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use tower::BoxError;
use url::Url;

use super::store::{Pem, Store, challenge_name};

const ACCOUNT: &str = "account";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const POLLING: RetryPolicy = RetryPolicy::new().timeout(Duration::from_mins(2));

pub struct AcmeSettings {
    pub directory: Url,
    /// An email address.
    pub contact: String,
    /// In lower case, the public URL's first.
    pub domains: Vec<String>,
    pub client: reqwest::Client,
}

pub async fn place(store: &Store, settings: &AcmeSettings) -> Result<Pem, BoxError> {
    let identifiers = Vec::from_iter(settings.domains.iter().cloned().map(Identifier::Dns));
    let mut order = match account(store, settings).await?.new_order(&NewOrder::new(&identifiers)).await {
        Err(Error::Api(problem))
            if problem.r#type.as_ref().is_some_and(|it| it.ends_with("accountDoesNotExist")) =>
        {
            store.remove(ACCOUNT).await?;
            return Err(problem.into());
        }
        order => order?,
    };
    let validated = validate(store, &mut order).await;
    for domain in &settings.domains {
        store.remove(&challenge_name(domain)).await?;
    }
    validated?;
    let key = order.finalize().await?;
    Ok(Pem { chain: order.poll_certificate(&POLLING).await?, key })
}

async fn account(store: &Store, settings: &AcmeSettings) -> Result<Account, BoxError> {
    let builder = Account::builder_with_http(Box::new(Outbound(settings.client.clone())));
    let (account, credentials) = match store.get(ACCOUNT).await? {
        Some(credentials) => {
            // Sealed again, so that it outlasts the previous `secrets.key`.
            store.put(ACCOUNT, &credentials).await?;
            return Ok(builder.from_credentials(credentials).await?);
        }
        None => {
            let contact = format!("mailto:{}", settings.contact.trim_start_matches("mailto:"));
            let new = NewAccount {
                contact: &[&contact],
                terms_of_service_agreed: true,
                only_return_existing: false,
            };
            builder.create(&new, settings.directory.to_string(), None).await?
        }
    };
    store.put(ACCOUNT, &credentials).await?;
    Ok(account)
}

async fn validate(store: &Store, order: &mut Order) -> Result<(), BoxError> {
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if authorization.status == AuthorizationStatus::Valid {
            continue;
        }
        let challenge = authorization.challenge(ChallengeType::TlsAlpn01);
        let mut challenge = challenge.ok_or("the authority offers no tls-alpn-01 challenge")?;
        let domain = challenge.identifier().to_string();
        let answer = challenge_certificate(&domain, challenge.key_authorization().digest().as_ref())?;
        store.put(&challenge_name(&domain), &answer).await?;
        challenge.set_ready().await?;
    }
    if order.poll_ready(&POLLING).await? == OrderStatus::Ready {
        return Ok(());
    }
    let mut authorizations = order.authorizations();
    while let Some(mut authorization) = authorizations.next().await.transpose()? {
        if let Some(problem) =
            authorization.refresh().await?.challenges.iter().find_map(|it| it.error.clone())
        {
            return Err(problem.into());
        }
    }
    Err("the authority could not validate the domain".into())
}

/// RFC 8737, section 3.
fn challenge_certificate(domain: &str, digest: &[u8]) -> Result<Pem, rcgen::Error> {
    let (mut parameters, key) = (CertificateParams::new([domain.to_owned()])?, KeyPair::generate()?);
    parameters.custom_extensions.push(CustomExtension::new_acme_identifier(digest));
    Ok(Pem { chain: parameters.self_signed(&key)?.pem(), key: key.serialize_pem() })
}

/// So that `[outbound]` and proxies apply.
struct Outbound(reqwest::Client);

impl HttpClient for Outbound {
    fn request(
        &self,
        request: http::Request<BodyWrapper<Bytes>>,
    ) -> BoxFuture<'static, Result<BytesResponse, Error>> {
        let client = self.0.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let Ok(body) = body.collect().await.map(Collected::to_bytes);
            let request = client.request(head.method, head.uri.to_string()).headers(head.headers).body(body);
            let response = request.timeout(REQUEST_TIMEOUT).send().await;
            let response = response.map_err(|cause| Error::Other(outbound::describe(&cause).into()))?;
            Ok(http::Response::from(response).into())
        })
    }
}
