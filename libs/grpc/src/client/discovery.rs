//! Follows a name's addresses, and keeps a watched connection to each.

use std::{
    collections::HashMap, convert::Infallible, io, net::SocketAddr, pin::pin, sync::Arc, time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    connection::{Connection, Health, ReplicaError, Target},
    replicas::Replicas,
};

const RESOLVE_EVERY: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// A replica that leaves a probe unanswered for this long is passed over,
const SUSPECT_AFTER: Duration = Duration::from_secs(1);
/// and after this much longer, the calls that wait for it fail.
pub const GIVE_UP_AFTER: Duration = Duration::from_secs(3);

/// Gives the addresses of a host and port.
pub type Resolver = Arc<dyn Fn(String, u16) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> + Send + Sync>;

pub fn system_resolver() -> Resolver {
    Arc::new(|host, port| async move { Ok(tokio::net::lookup_host((host, port)).await?.collect()) }.boxed())
}

pub async fn follow(target: Arc<Target>, resolver: Resolver, replicas: Replicas) {
    let mut watchers = HashMap::new();
    let mut was_failing = false;
    loop {
        // While DNS is down, the last addresses stay in use.
        let addresses = resolver(target.host.clone(), target.port).await;
        if let (Err(cause), false) = (&addresses, was_failing) {
            tracing::warn!(%cause, host = target.host, "cannot resolve a role's name; trying again");
        }
        was_failing = addresses.is_err();
        if let Ok(addresses) = addresses {
            watchers.retain(|address, _| addresses.contains(address));
            for address in addresses {
                let keep = || tokio::spawn(keep_connected(target.clone(), address, replicas.clone()));
                watchers.entry(address).or_insert_with(|| AbortOnDropHandle::new(keep()));
            }
        }
        sleep(RESOLVE_EVERY).await;
    }
}

async fn keep_connected(target: Arc<Target>, address: SocketAddr, replicas: Replicas) {
    // An outage is logged once for each cause, not at every attempt.
    let mut last_cause = String::new();
    loop {
        let Err(error) = watch(&target, address, &replicas, || last_cause.clear()).await;
        let cause = error.to_string();
        if cause != last_cause {
            tracing::warn!(cause, host = target.host, %address, "a replica cannot be used; trying again");
            last_cause = cause;
        }
        sleep(RECONNECT_PAUSE).await;
    }
}

/// Registers one connection for calls, from its first answer to a probe until it fails one.
async fn watch(
    target: &Arc<Target>,
    address: SocketAddr,
    replicas: &Replicas,
    mut on_answer: impl FnMut(),
) -> Result<Infallible, ReplicaError> {
    let (connection, task) = timeout(GIVE_UP_AFTER, Connection::open(target, address))
        .await
        .map_err(|_| ReplicaError::Silent)??;
    let _registration = Registration { replicas, connection: &connection };
    let mut has_answered = false;
    loop {
        let mut probe = pin!(connection.probe());
        let mut answer = timeout(SUSPECT_AFTER, &mut probe).await;
        if answer.is_err() {
            if has_answered {
                replicas.set_health(&connection, Health::Silent);
            }
            answer = timeout(GIVE_UP_AFTER, probe).await;
        }
        let Ok(health) = answer else {
            task.abort();
            return Err(ReplicaError::Silent);
        };
        replicas.set_health(&connection, health?);
        has_answered = true;
        on_answer();
        sleep(PROBE_EVERY).await;
    }
}

/// Dropping it turns new calls elsewhere. Those under way finish, and then the connection closes.
struct Registration<'a> {
    replicas: &'a Replicas,
    connection: &'a Arc<Connection>,
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.replicas.remove(self.connection);
    }
}
