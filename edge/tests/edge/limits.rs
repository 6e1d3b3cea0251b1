//! The limiters of several edges, on a paused clock.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::extract::ConnectInfo;
use doorward_channel::Channel;
use doorward_edge::{Limit, LimitKey, Limiter};
use doorward_proto::limits::v1::limit_service_server::LimitServiceServer;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tonic::service::Routes;

use crate::fakes::limits::Limits;

const HOME: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));
const CALLER: LimitKey = LimitKey::Credential("tok_1");

struct Edges {
    limiters: Vec<Arc<Limiter>>,
    service: Arc<Limits>,
}

impl Edges {
    fn new(count: usize, settings: &Value) -> Self {
        let service = Arc::<Limits>::default();
        let channel = Channel::local(Routes::new(LimitServiceServer::from_arc(service.clone())));
        let start = |_| {
            let limiter =
                Arc::new(Limiter::new(serde_json::from_value(settings.clone()).unwrap(), channel.clone()));
            let running = limiter.clone();
            tokio::spawn(async move { running.reconcile_regularly().await });
            limiter
        };
        Self { limiters: (0..count).map(start).collect(), service }
    }

    /// Sends a request at each of these milliseconds, to one edge after another, and counts those admitted.
    async fn offer(&self, times: &[u64]) -> usize {
        let send = async |(at, limiter): (&u64, &Arc<Limiter>)| {
            sleep(Duration::from_millis(*at)).await;
            limiter.admit(Limit::Mcp, HOME, CALLER, 1).await
        };
        join_all(times.iter().zip(self.limiters.iter().cycle()).map(send)).await.into_iter().flatten().count()
    }

    /// How many of 300 requests at one instant the first edge admits.
    async fn burst(&self, limit: Limit, from: &str, who: LimitKey<'_>) -> usize {
        let send = |_| self.limiters[0].admit(limit, from.parse().unwrap(), who, 1);
        join_all((0..300).map(send)).await.into_iter().flatten().count()
    }
}

fn every(step: usize, from: u64, to: u64) -> Vec<u64> {
    (from..to).step_by(step).collect()
}

#[tokio::test(start_paused = true)]
async fn three_edges_admit_within_a_tenth_of_what_one_does() {
    let rates = [(120, 60), (60, 60), (20, 100), (600, 10)];
    for settings in rates.map(|(rate, burst)| json!({"mcp": {"per_minute": rate, "burst": burst}})) {
        for times in [every(20, 0, 60_000), every(170, 0, 60_000), [vec![0; 400], vec![59_000; 400]].concat()]
        {
            let one = Edges::new(1, &settings).offer(&times).await;
            let three = Edges::new(3, &settings).offer(&times).await;
            // A burst of no more than a second's refill is over before reports can tell on it.
            let allowed = if times.len() == 800 && one < 30 { 2 * one } else { one / 10 };
            assert!(one.abs_diff(three) <= allowed, "{settings}, {} sent: {one} and {three}", times.len());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_gets_the_burst_and_the_refill() {
    assert_eq!(Edges::new(1, &json!({})).offer(&every(20, 0, 60_010)).await, 60 + 120);
}

#[tokio::test(start_paused = true)]
async fn a_caller_exactly_at_the_limit_is_never_refused() {
    let burst_then_rate = [vec![0; 60], every(500, 510, 120_000)].concat();
    let rate_then_burst = [every(500, 0, 60_000), vec![60_000; 60]].concat();
    let bursts = [vec![0; 60], vec![30_010; 60], vec![60_020; 60]].concat();
    for times in [burst_then_rate, rate_then_burst, bursts] {
        for count in [1, 3] {
            assert_eq!(Edges::new(count, &json!({})).offer(&times).await, times.len());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_who_waits_as_told_is_admitted() {
    let edges = Edges::new(1, &json!({"register": {"burst": 1}}));
    let register = || edges.limiters[0].admit(Limit::Register, HOME, LimitKey::Address, 1);
    register().await.unwrap();
    assert_eq!(register().await.unwrap_err().retry_after_seconds(), 180);
    sleep(Duration::from_millis(179_500)).await;
    assert_eq!(register().await.unwrap_err().retry_after_seconds(), 1);
    sleep(Duration::from_millis(500)).await;
    register().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn with_the_service_hanging_each_edge_holds_its_own_bucket() {
    let edges = Edges::new(3, &json!({"mcp": {"per_hour": 1}}));
    edges.service.gate.close();
    let started = Instant::now();
    assert_eq!(edges.offer(&[0; 300]).await, 180);
    assert!(started.elapsed() < Duration::from_millis(510));

    sleep(Duration::from_secs(2)).await;
    let started = Instant::now();
    assert_eq!(edges.burst(Limit::Mcp, "192.0.2.1", LimitKey::Credential("tok_2")).await, 60);
    assert_eq!(started.elapsed(), Duration::ZERO, "once the outage is known, nobody waits");
}

#[tokio::test(start_paused = true)]
async fn very_high_limits_never_wait_and_seldom_report() {
    for mcp in [json!({"per_minute": i64::MAX}), json!({"per_minute": 1_000_000_000, "burst": u64::MAX})] {
        let edges = Edges::new(1, &json!({ "mcp": mcp }));
        assert_eq!(edges.offer(&every(1, 0, 1_000).repeat(5)).await, 5_000);
        assert!(edges.service.reports.get() <= 4);
    }
}

#[tokio::test(start_paused = true)]
async fn invented_addresses_make_few_rows_and_do_not_refill_a_credential() {
    let edges = Edges::new(1, &json!({"mcp": {"per_hour": 1}}));
    assert_eq!(edges.offer(&[0; 100]).await, 60);
    for n in 0..60_000 {
        edges.limiters[0]
            .admit(Limit::Mcp, Ipv4Addr::from_bits(n).into(), LimitKey::Address, 1)
            .await
            .unwrap();
    }
    assert_eq!(edges.offer(&[1_000]).await, 0);
    assert_eq!(edges.service.full_at.lock().unwrap().len(), 1 + 200);
}

#[tokio::test(start_paused = true)]
async fn buckets_are_kept_by_limit_caller_and_range() {
    let ranges = json!({
        "wide": {"addresses": ["198.51.100.0/24"], "token": {"burst": 100}},
        "narrow": {"addresses": ["198.51.100.7"], "token": {"burst": 200}},
    });
    let edges = Edges::new(1, &json!({"token": {"per_hour": 1}, "ranges": ranges}));
    for (limit, from, who, admitted) in [
        (Limit::Register, "2001:db8:0:1::1", LimitKey::Address, 10),
        (Limit::Register, "2001:db8:0:1:ffff::2", LimitKey::Address, 0),
        (Limit::Register, "2001:db8:0:2::1", LimitKey::Address, 10),
        (Limit::Token, "192.0.2.1", LimitKey::Client("a"), 20),
        (Limit::Token, "192.0.2.1", LimitKey::Client("b"), 20),
        (Limit::Token, "192.0.2.2", LimitKey::Client("a"), 20),
        (Limit::Token, "192.0.2.1", CALLER, 20),
        (Limit::Token, "192.0.2.2", CALLER, 0),
        (Limit::Token, "198.51.100.1", LimitKey::Client("a"), 100),
        (Limit::Token, "198.51.100.7", LimitKey::Client("a"), 200),
        (Limit::Register, "198.51.100.7", LimitKey::Address, 10),
    ] {
        assert_eq!(edges.burst(limit, from, who).await, admitted, "{limit:?} from {from}");
    }
}

#[tokio::test]
async fn a_forwarded_address_is_believed_only_from_trusted_proxies() {
    let edges = Edges::new(1, &json!({"trusted_proxies": ["10.0.0.0/8", "fd00::1"]}));
    for (peer, lines, client) in [
        ("192.0.2.1", &["203.0.113.9"][..], "192.0.2.1"),
        ("10.0.0.1", &[], "10.0.0.1"),
        ("10.0.0.1", &["203.0.113.9, 192.0.2.1,10.0.0.2"], "192.0.2.1"),
        ("10.0.0.1", &["203.0.113.9", "192.0.2.1:4711", "10.0.0.2"], "192.0.2.1"),
        ("10.0.0.1", &["ü, 192.0.2.1"], "192.0.2.1"),
        ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
        ("::ffff:10.0.0.1", &["::ffff:192.0.2.1"], "192.0.2.1"),
        ("fd00::1", &["[2001:db8::1]:80, [fd00::1]"], "2001:db8::1"),
    ] {
        let request =
            http::Request::builder().extension(ConnectInfo(SocketAddr::new(peer.parse().unwrap(), 1)));
        let request =
            lines.iter().fold(request, |request, line| request.header("x-forwarded-for", line.as_bytes()));
        let (request, ()) = request.body(()).unwrap().into_parts();
        assert_eq!(edges.limiters[0].client_address(&request).to_string(), client, "{lines:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn requests_too_cheap_to_report_are_reported_once_they_add_up() {
    let edges = Edges::new(1, &json!({"mcp": {"per_minute": 600_000, "burst": 1_000}}));
    for (requests, buckets) in [(9, 0), (1, 1)] {
        assert_eq!(edges.offer(&vec![0; requests]).await, requests);
        sleep(Duration::from_secs(1)).await;
        assert_eq!(edges.service.full_at.lock().unwrap().len(), buckets);
    }
}
