//! One HTTP/2 connection to one replica.

use std::{
    error::Error,
    io,
    net::SocketAddr,
    sync::Arc,
    task::{Poll, ready},
};

use bytes::Bytes;
use doorward_channel::Deadline;
use doorward_proto::{METHODS, Method, method_name};
use doorward_trace as trace;
use futures_util::{FutureExt, TryStreamExt, stream};
use h2::{Reason, RecvStream, client::SendRequest};
use http::{HeaderMap, HeaderValue, Request, Response, Uri, header, uri::PathAndQuery};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::{net::TcpStream, task::AbortHandle};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_util::either::Either;
use tonic::{Code, Status, body::Body};
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use url::Url;

use crate::{CONNECTION_WINDOW, MAX_FRAME, STREAM_WINDOW, tls::Tls};

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Silent,
    /// It answers, but cannot reach the database.
    NotServing,
    Serving,
}

/// Why a replica cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ReplicaError {
    #[error(transparent)]
    Connection(#[from] io::Error),
    #[error("it does not answer")]
    Silent,
    #[error("it does not accept this process's credentials")]
    Unauthenticated,
}

#[derive(Debug, thiserror::Error)]
pub enum SendError {
    #[error(transparent)]
    NotSent(h2::Error),
    #[error(transparent)]
    InDoubt(h2::Error),
}

/// One configured URL, and what to present there.
pub struct Target {
    pub host: String,
    pub port: u16,
    origin: Uri,
    tls: Option<(Tls, ServerName<'static>)>,
    bearer: Option<HeaderValue>,
}

impl Target {
    pub fn new(url: &Url, tls: Option<Tls>, bearer: Option<HeaderValue>) -> Result<Self, Box<dyn Error>> {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        Ok(Self {
            port: url.port_or_known_default().unwrap_or_default(),
            origin: url.as_str().parse()?,
            tls: tls.map(|tls| host.clone().try_into().map(|name| (tls, name))).transpose()?,
            host,
            bearer,
        })
    }
}

/// A request in a form that can be sent again.
pub struct Call {
    pub method: Method,
    path: Option<PathAndQuery>,
    headers: HeaderMap,
    message: Bytes,
}

impl Call {
    pub async fn read(request: Request<Body>) -> Result<Self, Status> {
        let method = METHODS.get(method_name(&request)).copied().unwrap_or_default();
        let (mut head, body) = request.into_parts();
        trace::inject(&mut head.headers);
        // For a stream, the deadline is only for its start; the server would take this as one for all of it.
        if let (Some(Deadline(deadline)), false) = (head.extensions.get(), method.streams_replies)
            && let Ok(value) = format!("{}m", deadline.as_millis().min(99_999_999)).try_into()
        {
            head.headers.insert("grpc-timeout", value);
        }
        let message = body.collect().await?.to_bytes();
        Ok(Self { method, path: head.uri.into_parts().path_and_query, headers: head.headers, message })
    }
}

pub struct Connection {
    target: Arc<Target>,
    sender: SendRequest<Bytes>,
}

impl Connection {
    /// The connection ends when this and its calls are gone, or at once through the handle.
    pub async fn open(target: &Arc<Target>, address: SocketAddr) -> io::Result<(Arc<Self>, AbortHandle)> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let stream = match &target.tls {
            Some((tls, name)) => Either::Left(tls.connector().connect(name.clone(), stream).await?),
            None => Either::Right(stream),
        };
        let (sender, connection) = h2::client::Builder::new()
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            .enable_push(false)
            // Replies to cancelled calls count as errors, and must not close the connection on everyone else.
            .max_local_error_reset_streams(None)
            .handshake(stream)
            .await
            .map_err(io::Error::other)?;
        Ok((Arc::new(Self { target: target.clone(), sender }), tokio::spawn(connection).abort_handle()))
    }

    pub async fn probe(self: &Arc<Self>) -> Result<Health, ReplicaError> {
        let connection = self.clone();
        // Not a `Channel`, so that probes stay out of traces and metrics.
        let channel = tower::service_fn(move |request| {
            let connection = connection.clone();
            async move {
                let reply = connection.send(&Call::read(request).await?).await;
                reply.map_err(|cause| Status::unavailable(cause.to_string()))
            }
            .boxed()
        });
        match HealthClient::new(channel).check(HealthCheckRequest::default()).await {
            Ok(reply) if reply.get_ref().status() == ServingStatus::Serving => Ok(Health::Serving),
            Ok(_) => Ok(Health::NotServing),
            Err(status) if status.code() == Code::Unauthenticated => Err(ReplicaError::Unauthenticated),
            Err(status) => Err(io::Error::other(status.message()).into()),
        }
    }

    pub async fn send(&self, call: &Call) -> Result<Response<Body>, SendError> {
        let mut sender = self.sender.clone().ready().await.map_err(SendError::NotSent)?;
        let (response, mut body) = sender.send_request(self.head(call), false).map_err(SendError::NotSent)?;
        // If this fails, the response says why.
        _ = body.send_data(call.message.clone(), true);
        let response = response.await.map_err(|cause| {
            // RFC 9113, section 8.7: both promise that the request was not processed.
            if cause.is_remote() && (cause.is_go_away() || cause.reason() == Some(Reason::REFUSED_STREAM)) {
                SendError::NotSent(cause)
            } else {
                SendError::InDoubt(cause)
            }
        })?;
        let (mut head, body) = response.into_parts();
        head.extensions.insert(trace::rpc::Peer(self.target.origin.clone()));
        let body = if call.method.streams_replies {
            Body::new(StreamBody::new(frames(body).map_err(|cause| Status::unavailable(cause.to_string()))))
        } else {
            // Read here, so that the deadline and any retry cover the whole reply.
            let frames: Vec<_> = frames(body).try_collect().await.map_err(SendError::InDoubt)?;
            Body::new(StreamBody::new(stream::iter(frames.into_iter().map(Ok::<_, Status>))))
        };
        Ok(Response::from_parts(head, body))
    }

    fn head(&self, call: &Call) -> Request<()> {
        let mut uri = self.target.origin.clone().into_parts();
        uri.path_and_query.clone_from(&call.path);
        let mut request = Request::new(());
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = Uri::from_parts(uri).unwrap_or_default();
        *request.headers_mut() = call.headers.clone();
        request
            .headers_mut()
            .extend(self.target.bearer.clone().map(|bearer| (header::AUTHORIZATION, bearer)));
        request
    }
}

fn frames(mut body: RecvStream) -> impl futures_util::Stream<Item = Result<Frame<Bytes>, h2::Error>> {
    stream::poll_fn(move |context| match ready!(body.poll_data(context)).transpose()? {
        Some(data) => {
            body.flow_control().release_capacity(data.len())?;
            Poll::Ready(Some(Ok(Frame::data(data))))
        }
        None => {
            body.poll_trailers(context).map(|trailers| trailers.map(|it| it.map(Frame::trailers)).transpose())
        }
    })
}
