//! HTTPS and HTTP/2 from certificate files. `tests/deployment` tries ACME.

use nix::sys::signal::Signal;
use reqwest::{Certificate, Version};
use serde_json::json;

use crate::harness::{Browser, Client, PASSWORD, Site, Stack, eventually};

const TLS: &str = "[server.tls]\ncert_file = 'cert.pem'\nkey.file = 'key.pem'";

/// A certificate and its key.
fn issue() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

fn trusting(certificate: &str) -> reqwest::ClientBuilder {
    let root = Certificate::from_pem(certificate.as_bytes()).unwrap();
    reqwest::Client::builder().no_proxy().tls_certs_only([root]).redirect(reqwest::redirect::Policy::none())
}

async fn start() -> (Stack, String) {
    let (site, (certificate, key)) = (Site::new(), issue());
    site.write("cert.pem", format!("\u{feff}{}", certificate.replace('\n', "\r\n")));
    site.write("key.pem", key);
    (Stack::start(site, TLS).await, certificate)
}

#[tokio::test]
async fn calls_and_pages_work_over_both_versions_of_http() {
    let (mut stack, certificate) = start().await;
    stack.site.account("ana@example.com", &[]).await;
    for (builder, version) in
        [(trusting(&certificate).http1_only(), Version::HTTP_11), (trusting(&certificate), Version::HTTP_2)]
    {
        let http = builder.build().unwrap();
        let call = stack.client.call_request("put_thing", json!({ "id": "a", "count": 1 })).build().unwrap();
        let response = http.execute(call).await.unwrap();
        assert_eq!(response.version(), version);
        assert_eq!(response.json::<serde_json::Value>().await.unwrap()["result"]["isError"], false);
        let mut browser = Browser { http, ..Browser::new(&stack.server) };
        browser.sign_in("ana@example.com", PASSWORD).await;
        assert!(browser.is_signed_in().await && browser.cookies.contains_key("__Host-doorward"));
        // HTTP/2 has no Host header.
        browser.base = browser.base.replace("127.0.0.1", "localhost");
        let issuer = format!(r#""issuer":"{}""#, browser.base);
        browser.get("/.well-known/oauth-authorization-server").await.assert(200, &issuer);
    }
    let plain = Client::new(&stack.server.url.replace("https", "http"), "").request("ping", json!({}));
    assert!(plain.send().await.unwrap().text().await.unwrap().contains("use https://"));

    let idle = trusting(&certificate).build().unwrap();
    idle.get(&stack.server.url).send().await.unwrap();
    assert!(stack.server.stop(Signal::SIGTERM).await.success());
}

#[tokio::test]
async fn a_renewed_certificate_is_taken_up_and_half_a_renewal_is_not() {
    let (stack, old) = start().await;
    let is_served = async |certificate: &str| {
        trusting(certificate).build().unwrap().get(&stack.server.url).send().await.is_ok()
    };
    let (new, key) = issue();
    stack.site.write("cert.pem", &new);
    eventually("the mismatch is noticed", async || {
        assert!(is_served(&old).await);
        stack.server.output().contains("the previous TLS certificate stays in use").then_some(())
    })
    .await;
    assert!(stack.site.fails(1, &["serve"]).await.contains("server.tls.key: it is not the key"));
    stack.site.write("key.pem", key);
    eventually("the new one is served", async || is_served(&new).await.then_some(())).await;
    assert!(!is_served(&old).await);
}

#[tokio::test]
async fn settings_that_could_not_work_are_named() {
    let site = Site::new();
    for (keys, named) in [
        ("tls.cert_file = 'cert.pem'", "expected either `cert_file` and `key`, or `acme`"),
        ("tls = { cert_file = 'missing.pem', key = 'x' }", "server.tls.cert_file: "),
        ("tls.acme.contact = 'a@example.com'", "needs server.public_url"),
        ("tls.acme.contact = 'a@example.com'\npublic_url = 'https://127.0.0.1'", "with a DNS name"),
    ] {
        site.configure("http://127.0.0.1:1", &format!("[server]\n{keys}"));
        let error = site.fails(1, &["serve"]).await;
        assert!(error.contains(named), "{error}");
    }
}
