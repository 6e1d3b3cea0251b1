//! Which replica gets a call, and when a call is sent again.

use std::{net::SocketAddr, sync::Arc};

use doorward_channel::{Channel, NotSent};
use futures_util::{FutureExt, future::join_all};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tonic::Code;

use crate::harness::*;

async fn both_in_use(addresses: [SocketAddr; 2], replicas: [&Replica; 2]) -> Channel {
    let channel = connect(&plain(), &format!("http://{}, http://{}", addresses[0], addresses[1]));
    until(async || read(&channel).await.code() == RAN && replicas.iter().all(|it| it.calls() > 0)).await;
    channel
}

async fn is_passed_over(replica: &Replica, channel: &Channel) -> bool {
    let before = replica.calls();
    assert!(join_all((0..4).map(|_| write(channel))).await.iter().all(|status| status.code() == RAN));
    replica.calls() == before
}

#[derive(Clone, Copy, PartialEq)]
enum Wire {
    Whole,
    Frozen,
    Cut,
}

/// Relays one connection for as long as the wire is whole.
async fn relay(to: SocketAddr) -> (SocketAddr, watch::Sender<Wire>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (wire, mut state)) = (listener.local_addr().unwrap(), watch::channel(Wire::Whole));
    tokio::spawn(async move {
        let (mut client, mut server) =
            (listener.accept().await.unwrap().0, TcpStream::connect(to).await.unwrap());
        tokio::select! {
            _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
            _ = state.wait_for(|wire| *wire != Wire::Whole) => {}
        }
        _ = state.wait_for(|wire| *wire == Wire::Cut).await;
    });
    (address, wire)
}

#[tokio::test]
async fn calls_follow_the_addresses_of_a_name_and_outlast_a_dns_outage() {
    let (first, second) = (Replica::start(&plain()).await, Replica::start(&plain()).await);
    let records = Arc::new(Mutex::new(Some(vec![first.address])));
    let (dns, (failures, mut failed)) = (records.clone(), watch::channel(()));
    let network = plain().with_resolver(Arc::new(move |host, _| {
        assert_eq!(host, "tools.test");
        let answer = dns.lock().clone().ok_or_else(|| {
            failures.send_replace(());
            std::io::Error::other("DNS is down")
        });
        std::future::ready(answer).boxed()
    }));
    let channel = connect(&network, "http://tools.test:50051");
    until(async || write(&channel).await.code() == RAN).await;

    *records.lock() = Some(vec![first.address, second.address]);
    until(async || !is_passed_over(&first, &channel).await && !is_passed_over(&second, &channel).await).await;
    *records.lock() = Some(vec![second.address]);
    until(async || is_passed_over(&first, &channel).await).await;

    *records.lock() = None;
    failed.changed().await.unwrap();
    assert!(!is_passed_over(&second, &channel).await);
}

#[tokio::test]
async fn a_replica_without_its_database_is_used_only_if_there_is_no_other() {
    let (ill, mut well) = (Replica::start(&plain()).await, Replica::start(&plain()).await);
    let channel = both_in_use([ill.address, well.address], [&ill, &well]).await;
    ill.is_ready.send_replace(false);
    until(async || is_passed_over(&ill, &channel).await).await;
    well.stop().await;
    assert!(!is_passed_over(&ill, &channel).await);
}

#[tokio::test]
async fn stopping_a_replica_under_load_neither_fails_nor_repeats_a_write() {
    let (mut leaving, staying) = (Replica::start(&plain()).await, Replica::start(&plain()).await);
    let channel = both_in_use([leaving.address, staying.address], [&leaving, &staying]).await;
    let before = leaving.calls() + staying.calls();
    let load = join_all((0..16).map(async |_| {
        for _ in 0..40 {
            assert_eq!(write(&channel).await.code(), RAN);
        }
    }));
    let stop = async {
        until(async || leaving.calls() > before + 20).await;
        leaving.stop().await;
    };
    tokio::join!(load, stop);
    assert_eq!(leaving.calls() + staying.calls() - before, 16 * 40);
}

#[tokio::test]
async fn when_a_replica_dies_or_freezes_a_read_is_sent_again_and_a_write_is_not() {
    for (fate, is_write) in
        [(Wire::Cut, false), (Wire::Cut, true), (Wire::Frozen, false), (Wire::Frozen, true)]
    {
        let (doomed, other) = (Replica::start(&plain()).await, Replica::start(&plain()).await);
        let (address, wire) = relay(doomed.address).await;
        let channel = both_in_use([address, other.address], [&doomed, &other]).await;
        doomed.answers.send_replace(false);
        let before = (doomed.calls(), other.calls());

        // They take turns, so each gets one.
        let calls = join_all(
            (0..2).map(async |_| if is_write { write(&channel).await } else { read(&channel).await }),
        );
        let strike = async {
            until(async || doomed.calls() > before.0).await;
            wire.send_replace(fate);
        };
        let (statuses, ()) = tokio::join!(calls, strike);
        let failed: Vec<_> = statuses.iter().filter(|status| status.code() != RAN).collect();
        assert_eq!((failed.len(), other.calls() - before.1), if is_write { (1, 1) } else { (0, 2) });
        assert!(failed.iter().all(|status| status.code() == Code::Unavailable && !NotSent::explains(status)));
    }
}

#[tokio::test]
async fn a_write_with_nowhere_to_go_is_known_not_to_have_run() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let status = write(&connect(&plain(), &format!("http://{}", silent.local_addr().unwrap()))).await;
    assert!(status.code() == Code::Unavailable && NotSent::explains(&status), "{status}");
}
