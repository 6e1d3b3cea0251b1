//! Who gets in, and settings that are refused.

use std::{fs, path::Path};

use doorward_grpc::{Health, Network, ReplicaError, Settings};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tonic::Code;

use crate::harness::*;

async fn health(network: &Network, url: &str) -> Result<Health, ReplicaError> {
    let settings: Settings = toml::from_str(&format!("tools = ['{url}']")).unwrap();
    network.inspect("grpc.tools", &settings.tools).await.unwrap().remove(0).1
}

fn holder(token: &str) -> Network {
    network("", Some(token), Path::new(""))
}

#[tokio::test]
async fn each_caller_gets_its_own_methods_and_strangers_get_none() {
    let callers = "callers.edge = { token = 'e', methods = ['ToolService'] }
        callers.lister = { token = 'l', methods = ['doorward.tools.v1.ToolService/List*'] }
        callers.elsewhere = { token = { env = 'NEVER_SET' }, methods = ['AuditService/Append'] }";
    let replica = Replica::start(&network(callers, Some("own"), Path::new(""))).await;
    let url = format!("http://{}", replica.address);

    let (edge, lister) = (connect(&holder("e"), &url), connect(&holder("l"), &url));
    until(async || write(&edge).await.code() == RAN).await;
    until(async || read(&lister).await.code() == RAN).await;
    assert_eq!(write(&lister).await.code(), Code::PermissionDenied);
    for token in ["own", "ee", "E"] {
        assert!(matches!(health(&holder(token), &url).await, Err(ReplicaError::Unauthenticated)), "{token}");
    }
    let bare = tonic::transport::Channel::from_shared(url).unwrap().connect().await.unwrap();
    let call = doorward_proto::tools::v1::CallToolRequest::default();
    let status =
        doorward_proto::tools::v1::tool_service_client::ToolServiceClient::new(bare).call_tool(call).await;
    assert_eq!(status.unwrap_err().code(), Code::Unauthenticated);
    assert_eq!(replica.calls(), 2);
}

/// Writes `{authority}.pem`, and a certificate and key for each name.
fn issue(dir: &Path, authority: &str, names: &[&str]) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    fs::write(dir.join(format!("{authority}.pem")), issuer.pem()).unwrap();
    for name in names {
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new([name.to_string()]).unwrap().signed_by(&key, &issuer).unwrap();
        fs::write(dir.join(format!("{authority}-{name}.pem")), certificate.pem() + &key.serialize_pem())
            .unwrap();
    }
}

#[tokio::test]
async fn renewed_certificates_are_used_in_both_directions_without_a_restart() {
    let (server, client) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let install = |dir: &Path| {
        for file in ["ours.pem", "ours-127.0.0.1.pem"] {
            fs::copy(server.path().join(file), dir.join(file)).unwrap();
        }
    };
    issue(server.path(), "ours", &["127.0.0.1"]);
    install(client.path());
    let tls =
        "tls = { ca_file = 'ours.pem', cert_file = 'ours-127.0.0.1.pem', key.file = 'ours-127.0.0.1.pem' }";
    let (replica, caller) =
        (Replica::start(&network(tls, None, server.path())).await, network(tls, None, client.path()));
    let url = format!("https://{}", replica.address);
    assert!(health(&caller, &url).await.is_ok());

    issue(server.path(), "ours", &["127.0.0.1"]);
    until(async || health(&caller, &url).await.is_err()).await;
    install(client.path());
    until(async || health(&caller, &url).await.is_ok()).await;
}

#[tokio::test]
async fn mutual_tls_knows_callers_by_the_names_that_its_authority_signed() {
    let dir = tempfile::tempdir().unwrap();
    issue(dir.path(), "ours", &["127.0.0.1", "edge.test", "other.test"]);
    issue(dir.path(), "theirs", &["edge.test"]);
    let with = |file: &str, more: &str| {
        let tls =
            format!("tls = {{ ca_file = 'ours.pem', cert_file = '{file}.pem', key.file = '{file}.pem' }}");
        network(&format!("{tls}\n{more}"), None, dir.path())
    };
    let callers = "callers.edge = { certificate_name = 'edge.test', methods = ['*'] }";
    let replica = Replica::start(&with("ours-127.0.0.1", callers)).await;
    let url = format!("https://{}", replica.address);

    let (edge, other) =
        (connect(&with("ours-edge.test", ""), &url), connect(&with("ours-other.test", ""), &url));
    until(async || write(&edge).await.code() == RAN).await;
    until(async || write(&other).await.code() == Code::Unauthenticated).await;
    assert!(health(&with("theirs-edge.test", ""), &url).await.is_err());
    assert!(health(&holder("e"), &url.replace("https", "http")).await.is_err());
    assert_eq!(replica.calls(), 1);

    let impostor = Replica::start(&with("ours-other.test", "")).await;
    assert!(health(&with("ours-edge.test", ""), &format!("https://{}", impostor.address)).await.is_err());
}

#[test]
fn settings_that_would_admit_anyone_or_no_one_are_refused_by_name() {
    let cases = [
        ("", "secrets.service_token"),
        ("callers.a.methods = ['*']", "needs a `token` or a `certificate_name`"),
        ("callers.a = { certificate_name = 'a.test', methods = ['*'] }", "needs [grpc.tls]"),
        ("callers.a = { token = ' ', methods = ['*'] }", "grpc.callers.a.token"),
        ("callers.a = { token = 't', methods = ['ToolService/Cal'] }", "matches no method"),
        ("callers.a = { token = 't', methods = ['AuditService'] }", "none of them"),
        (
            "callers = { a = { token = 't', methods = ['*'] }, b = { token = 't', methods = ['*'] } }",
            "its own",
        ),
        ("tools = 'tools:50051'", "expected a URL"),
        ("tools = 'http://user:password@tools:50051'", "expected a URL"),
    ];
    for (text, expected) in cases {
        let message = match toml::from_str::<Settings>(text) {
            Ok(settings) => Network::new(&settings, None, Path::new(""))
                .unwrap()
                .server(PACKAGES)
                .err()
                .unwrap()
                .to_string(),
            Err(error) => error.to_string(),
        };
        assert!(message.contains(expected), "{text}: {message}");
    }
}
