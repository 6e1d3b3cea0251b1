//! Gets the edges' TLS certificate by ACME (RFC 8555). Its state is in the database, so any replica can order it, and
//! any edge can answer the challenge.

mod order;
mod store;
mod validity;

use std::{sync::Arc, time::Duration};

use doorward_proto::tokens::v1::{
    certificate_service_server::{CertificateService, CertificateServiceServer},
    *,
};
use doorward_support::{db::unavailable, housekeeping::Lease, time};
use sea_orm::DbErr;
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, time::sleep};
use tonic::{Request, Response, Status};

pub use self::order::AcmeSettings;
use self::store::{Pem, Store};
use crate::Tokens;

const ORDER_TIMEOUT: Duration = Duration::from_mins(5);
const LEASE_RENEWAL: Duration = Duration::from_secs(20);
/// Each retry waits four times as long, which stays near Let's Encrypt's five failed validations an hour.
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_RETRY: Duration = Duration::from_hours(1);

#[derive(Default, Serialize, Deserialize)]
struct State {
    certificate: Option<Pem>,
    domains: Vec<String>,
    renew_at: i64,
    failures: u32,
    retry_at: i64,
}

#[derive(Clone)]
pub struct Acme {
    store: Store,
    settings: Arc<AcmeSettings>,
    ordering: Arc<Mutex<()>>,
}

impl Acme {
    pub fn service(tokens: &Tokens, settings: AcmeSettings) -> CertificateServiceServer<Self> {
        let store = Store { tokens: tokens.clone(), directory: settings.directory.clone() };
        CertificateServiceServer::new(Self { store, settings: settings.into(), ordering: Arc::default() })
    }

    fn state_name(&self) -> String {
        format!("certificate {}", self.settings.domains.first().map_or("", String::as_str))
    }

    async fn state(&self) -> Result<State, DbErr> {
        Ok(self.store.get(&self.state_name()).await?.unwrap_or_default())
    }

    fn is_due(&self, state: &State) -> bool {
        let now = self.store.tokens.clock.now();
        let covers_all = self.settings.domains.iter().all(|domain| state.domains.contains(domain));
        now >= state.retry_at && (now >= state.renew_at || !covers_all)
    }

    async fn renew(&self) -> Result<(), DbErr> {
        let Tokens { db, clock, .. } = &self.store.tokens;
        let Some(lease) = Lease::acquire(db, clock, "acme", Duration::ZERO).await? else { return Ok(()) };
        let state = self.state().await?;
        if self.is_due(&state) {
            let hold = async {
                sleep(LEASE_RENEWAL).await;
                while lease.renew().await? {
                    sleep(LEASE_RENEWAL).await;
                }
                Ok(())
            };
            let outcome = tokio::select! {
                outcome = order::place(&self.store, &self.settings) => outcome,
                () = sleep(ORDER_TIMEOUT) => Err("the order took too long".into()),
                lost = hold => return lost,
            };
            let next =
                outcome.and_then(|it| self.issued(it)).unwrap_or_else(|cause| self.failed(state, &*cause));
            self.store.put(&self.state_name(), &next).await?;
        }
        lease.discard().await
    }

    fn issued(&self, certificate: Pem) -> Result<State, tower::BoxError> {
        let (start, end) = validity::of(&certificate.chain)?;
        let domains = self.settings.domains.clone();
        tracing::info!(?domains, expires = %time::to_timestamp(end), "got a TLS certificate");
        Ok(State {
            certificate: Some(certificate),
            domains,
            renew_at: end - (end - start) / 3,
            ..State::default()
        })
    }

    fn failed(&self, state: State, cause: &dyn std::error::Error) -> State {
        let wait = FIRST_RETRY.saturating_mul(4_u32.saturating_pow(state.failures)).min(MAX_RETRY);
        tracing::error!(%cause, retry_in = ?wait, "could not get a TLS certificate by ACME");
        let retry_at = self.store.tokens.clock.now() + time::micros(wait);
        State { failures: state.failures.saturating_add(1), retry_at, ..state }
    }
}

#[tonic::async_trait]
impl CertificateService for Acme {
    async fn get_certificate(
        &self,
        _: Request<GetCertificateRequest>,
    ) -> Result<Response<GetCertificateResponse>, Status> {
        let state = self.state().await.map_err(unavailable)?;
        if self.is_due(&state)
            && let Ok(ordering) = self.ordering.clone().try_lock_owned()
        {
            let acme = self.clone();
            tokio::spawn(async move {
                _ = acme.renew().await.map_err(unavailable);
                drop(ordering);
            });
        }
        Ok(Response::new(GetCertificateResponse { certificate: state.certificate.map(Into::into) }))
    }

    async fn get_challenge(
        &self,
        request: Request<GetChallengeRequest>,
    ) -> Result<Response<GetChallengeResponse>, Status> {
        let name = store::challenge_name(&crate::text::fold(&request.get_ref().domain));
        let certificate = self.store.get::<Pem>(&name).await.map_err(unavailable)?;
        Ok(Response::new(GetChallengeResponse { certificate: certificate.map(Into::into) }))
    }
}
