//! A proxy on loopback that answers for every https host itself, so that providers keep their real URLs.

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tonic::transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming};

use crate::harness::Site;

/// Any other host fails the TLS handshake, as if it were out of reach.
const HOSTS: [&str; 10] = [
    "*.example.com",
    "accounts.google.com",
    "auth.atlassian.com",
    "cognito-idp.eu-west-1.amazonaws.com",
    "example.eu.auth0.com",
    "example.okta.com",
    "github.com",
    "gitlab.com",
    "login.microsoftonline.com",
    "slack.com",
];

/// Has all of the site's https requests answered by `routes`.
pub async fn serve(site: Site, routes: axum::Router) -> Site {
    let pair = rcgen::generate_simple_self_signed(HOSTS.map(String::from)).unwrap();
    site.write("ca.pem", pair.cert.pem());
    let identity = Identity::from_pem(pair.cert.pem(), pair.signing_key.serialize_pem());
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = incoming.local_addr().unwrap();
    let mut server = Server::builder().tls_config(ServerTlsConfig::new().identity(identity)).unwrap();
    tokio::spawn(server.add_routes(routes.into()).serve_with_incoming(incoming));

    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            tokio::spawn(async move {
                let (mut client, mut head) = (BufReader::new(client), String::new());
                while client.read_line(&mut head).await? > 2 {}
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                copy_bidirectional(&mut client, &mut TcpStream::connect(address).await?).await
            });
        }
    });
    site.env("HTTPS_PROXY", &url).env("DOORWARD_OUTBOUND__CA_FILE", "ca.pem")
}
