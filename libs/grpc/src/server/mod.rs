//! Serves one role's services to known callers, with health and reflection.

mod callers;

use std::{collections::BTreeSet, error::Error, sync::Arc, time::Duration};

use doorward_channel::{Handler, browser::personal_bearer};
use doorward_proto::{DESCRIPTORS, METHODS, method_name};
use doorward_trace as trace;
use futures_util::{FutureExt, future};
use http_body_util::Limited;
use opentelemetry::context::FutureExt as _;
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tokio_util::sync::CancellationToken;
use tonic::{
    body::Body,
    service::Routes,
    transport::{self, server::TcpIncoming},
};
use tonic_health::{ServingStatus, server::HealthReporter};
use tower::ServiceExt;

use self::callers::Callers;
use crate::{
    CONNECTION_WINDOW, MAX_FRAME, Network, STREAM_WINDOW, SetupError, settings::service_of, tls::Tls,
};

/// Finds callers that have gone without a word, and ends their streams.
const KEEPALIVE: Duration = Duration::from_secs(10);
/// A burst of cancelled calls must not close a connection that other calls share.
const MAX_RESETS: usize = 1 << 20;
/// For a request with an admin token, which is read before the token is checked.
const MAX_ADMIN_REQUEST_BYTES: usize = 2 << 20;

/// A server whose settings are good, and which does not answer yet.
pub struct Server {
    transport: transport::Server,
    tls: Option<Tls>,
    callers: Callers,
    services: BTreeSet<&'static str>,
}

impl Network {
    /// For the services in `packages`, such as `doorward.audit.v1`.
    pub fn server(&self, packages: &[&str]) -> Result<Server, SetupError> {
        let serves =
            |method: &str| method.rsplit_once('.').is_some_and(|(package, _)| packages.contains(&package));
        let transport = transport::Server::builder()
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            .http2_keepalive_interval(Some(KEEPALIVE))
            .http2_max_pending_accept_reset_streams(Some(MAX_RESETS))
            .http2_max_local_error_reset_streams(Some(MAX_RESETS));
        let services =
            METHODS.keys().filter(|method| serves(method)).map(|method| service_of(method)).collect();
        Ok(Server { transport, tls: self.tls.clone(), callers: Callers::new(self, serves)?, services })
    }
}

impl Server {
    /// Serves until `stop`, and then gives the calls under way `drain_timeout` to end.
    pub async fn run(
        self,
        listener: TcpListener,
        routes: Routes,
        is_ready: watch::Receiver<bool>,
        stop: &CancellationToken,
        drain_timeout: Duration,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        let (reporter, health) = tonic_health::server::health_reporter();
        let reflection = || {
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .with_service_name("grpc.health.v1.Health");
            self.services.iter().fold(builder, |builder, service| builder.with_service_name(*service))
        };
        // Kept apart from the handler, which traces and measures what it serves.
        let standard = Routes::new(health)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?);
        let parts = Arc::new((self.callers, standard.prepare(), Handler::new(routes)));
        let service = tower::service_fn(move |mut request: http::Request<Body>| {
            let (callers, standard, handler) = &*parts;
            if let Err(status) = callers.admit(&request) {
                return future::ok(status.into_http()).boxed();
            }
            if personal_bearer(request.headers()).is_some() {
                request = request.map(|body| Body::new(Limited::new(body, MAX_ADMIN_REQUEST_BYTES)));
            }
            if method_name(&request).starts_with("grpc.") {
                return standard.clone().oneshot(request).map(|Ok(reply)| Ok(reply)).boxed();
            }
            let trace = trace::extract(request.headers());
            let _current = trace.clone().attach();
            handler.handle(request).with_context(trace).boxed()
        });
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let serve = match self.tls {
            Some(tls) => {
                let incoming = tls.accept(incoming);
                self.transport.serve_with_incoming_shutdown(service, incoming, stop.cancelled()).left_future()
            }
            None => self
                .transport
                .serve_with_incoming_shutdown(service, incoming, stop.cancelled())
                .right_future(),
        };
        tokio::select! {
            biased;
            () = report(&reporter, &self.services, is_ready) => {}
            served = serve => served?,
            () = stop.cancelled().then(|()| sleep(drain_timeout)) => tracing::warn!("stopping with gRPC calls under way"),
        }
        Ok(())
    }
}

/// Never returns.
async fn report(reporter: &HealthReporter, services: &BTreeSet<&str>, mut is_ready: watch::Receiver<bool>) {
    loop {
        let status =
            if *is_ready.borrow_and_update() { ServingStatus::Serving } else { ServingStatus::NotServing };
        reporter.set_service_status("", status).await;
        for service in services {
            reporter.set_service_status(service, status).await;
        }
        if is_ready.changed().await.is_err() {
            future::pending().await
        }
    }
}
