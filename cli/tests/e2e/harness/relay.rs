//! A TCP relay on loopback, whose open connections can be made to go silent.

use std::net::SocketAddr;

use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_util::task::AbortOnDropHandle;

pub struct Relay {
    pub address: SocketAddr,
    silence: watch::Sender<()>,
    _accepting: AbortOnDropHandle<()>,
}

impl Relay {
    pub async fn start(listen: &str, target: &str) -> Self {
        let (listener, target) = (TcpListener::bind(listen).await.unwrap(), target.to_owned());
        let (address, silence) = (listener.local_addr().unwrap(), watch::Sender::new(()));
        let signal = silence.clone();
        let accepting = tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let (mut server, mut silenced) =
                    (TcpStream::connect(&target).await.unwrap(), signal.subscribe());
                tokio::spawn(async move {
                    tokio::select! {
                        _ = tokio::io::copy_bidirectional(&mut client, &mut server) => return,
                        _ = silenced.changed() => drop(server),
                    }
                    _ = tokio::io::copy(&mut client, &mut tokio::io::sink()).await;
                });
            }
        });
        Self { address, silence, _accepting: AbortOnDropHandle::new(accepting) }
    }

    /// New connections still work.
    pub fn silence_open_connections(&self) {
        self.silence.send_replace(());
    }
}
