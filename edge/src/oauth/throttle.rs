//! Whose allowance a token request uses. One client id and address can stand for every user of a hosted assistant,
//! so a refresh counts against its grant.

use std::{net::IpAddr, sync::Arc};

use quick_cache::sync::Cache;

use crate::{
    fingerprint::fingerprint,
    limiter::{Limit, LimitKey, Limiter, RateLimitError},
};

const MAX_GRANTS: usize = 50_000;

pub struct Throttle {
    pub limiter: Arc<Limiter>,
    /// Grants that are known to exist. Any other might be made up, and is counted among the strangers.
    real: Cache<String, ()>,
}

impl Throttle {
    pub fn new(limiter: Arc<Limiter>) -> Self {
        Self { limiter, real: Cache::new(MAX_GRANTS) }
    }

    pub async fn admit_client(&self, from: IpAddr, client_id: &str) -> Result<(), RateLimitError> {
        self.limiter.admit(Limit::Token, from, LimitKey::Client(client_id), 1).await
    }

    pub async fn admit_refresh(&self, from: IpAddr, refresh_token: &str) -> Result<(), RateLimitError> {
        let grant = grant_of(refresh_token);
        let who = if self.real.get(&grant).is_some() {
            LimitKey::Credential(&grant)
        } else {
            LimitKey::Client(&grant)
        };
        self.limiter.admit(Limit::Token, from, who, 1).await
    }

    pub fn note_issued(&self, refresh_token: &str) {
        self.real.insert(grant_of(refresh_token), ());
    }

    /// Each made-up client or grant would otherwise bring an allowance of its own.
    pub async fn count_guess(&self, from: IpAddr) -> Result<(), RateLimitError> {
        self.limiter.admit(Limit::Token, from, LimitKey::Address, 1).await
    }
}

/// All refresh tokens of a grant are alike up to the dot. That part is secret, so its hash is the name.
fn grant_of(refresh_token: &str) -> String {
    let shared = refresh_token.split('.').next().unwrap_or_default();
    fingerprint(shared)
}
