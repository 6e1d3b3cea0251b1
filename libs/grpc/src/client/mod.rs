//! A channel to all the replicas of a role.
//!
//! tonic's own balancer cannot tell a call that was never sent from one that may have run, and so can neither
//! spare a write during a restart nor notice a replica that has frozen.

mod connection;
mod discovery;
mod replicas;

use std::{net::SocketAddr, sync::Arc};

use doorward_channel::{Channel, NotSent};
use futures_util::{FutureExt, future::join_all};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, body::Body};

use self::{
    connection::{Call, Connection, SendError, Target},
    replicas::Replicas,
};
pub use self::{
    connection::{Health, ReplicaError},
    discovery::{Resolver, system_resolver},
};
use crate::{Network, SetupError, Urls};

/// Of a call that reached a replica. One that provably did not is sent until its deadline.
const MAX_ATTEMPTS: u32 = 3;

impl Network {
    /// Connects in the background, so the role need not be running yet. `key` names `urls` in messages.
    pub fn connect(&self, key: &'static str, urls: &Urls) -> Result<Channel, SetupError> {
        let replicas = Replicas::new();
        let follow = |target| {
            let discovery = discovery::follow(target, self.resolver.clone(), replicas.clone());
            AbortOnDropHandle::new(tokio::spawn(discovery))
        };
        let _discovery = self.targets(key, urls)?.into_iter().map(follow).collect();
        let client = Arc::new(Client { key, replicas, _discovery });
        Ok(Channel::new(move |request| client.clone().call(request).boxed()))
    }

    /// Asks each replica once how it is.
    pub async fn inspect(
        &self,
        key: &str,
        urls: &Urls,
    ) -> Result<Vec<(String, Result<Health, ReplicaError>)>, SetupError> {
        let mut findings = Vec::new();
        for target in self.targets(key, urls)? {
            let ask = async |address: SocketAddr| {
                let health = async { Connection::open(&target, address).await?.0.probe().await };
                let health =
                    timeout(discovery::GIVE_UP_AFTER, health).await.unwrap_or(Err(ReplicaError::Silent));
                (address.to_string(), health)
            };
            match (self.resolver)(target.host.clone(), target.port).await {
                Ok(addresses) => findings.extend(join_all(addresses.into_iter().map(ask)).await),
                Err(cause) => findings.push((target.host.clone(), Err(cause.into()))),
            }
        }
        Ok(findings)
    }

    fn targets(&self, key: &str, urls: &Urls) -> Result<Vec<Arc<Target>>, SetupError> {
        self.require_credential()?;
        if urls.0.is_empty() {
            return Err(SetupError::at(key, "this role needs the URL, such as http://127.0.0.1:50051"));
        }
        let target = |url: &url::Url| match (url.scheme(), &self.tls) {
            ("https", None) => Err("an https URL needs [grpc.tls]".into()),
            ("http", Some(_)) => Err("with [grpc.tls], the URL must be https".into()),
            (_, tls) => Target::new(url, tls.clone(), self.bearer.clone()),
        };
        let targets =
            urls.0.iter().map(|url| target(url).map(Arc::new).map_err(|cause| SetupError::at(key, cause)));
        targets.collect()
    }
}

struct Client {
    key: &'static str,
    replicas: Replicas,
    _discovery: Vec<AbortOnDropHandle<()>>,
}

impl Client {
    async fn call(self: Arc<Self>, request: http::Request<Body>) -> Result<http::Response<Body>, Status> {
        let call = Call::read(request).await?;
        let mut attempts = 0;
        loop {
            let Some(connection) = self.replicas.choose().await else {
                let message = format!("no replica at {} can be reached", self.key);
                return Err(if attempts == 0 {
                    NotSent(message).into()
                } else {
                    Status::unavailable(message)
                });
            };
            let outcome = tokio::select! {
                biased;
                outcome = connection.send(&call) => outcome,
                () = self.replicas.has_better_than(&connection), if call.method.is_repeatable => {
                    attempts += 1;
                    continue;
                }
            };
            match outcome {
                Ok(response) => return Ok(response),
                Err(SendError::NotSent(_)) => self.replicas.remove(&connection),
                Err(SendError::InDoubt(cause)) => {
                    attempts += 1;
                    if !call.method.is_repeatable || attempts >= MAX_ATTEMPTS {
                        return Err(Status::unavailable(format!("lost a replica at {}: {cause}", self.key)));
                    }
                }
            }
        }
    }
}
