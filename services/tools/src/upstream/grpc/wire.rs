//! gRPC over HTTP/2 (<https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md>). It runs on the client that
//! all outbound HTTP uses, for its TLS, proxies and credentials, and because a generated client reports a broken
//! connection as a status, which hides whether a write was sent.

use std::io::Read;

use bytes::{Buf, Bytes, BytesMut};
use doorward_catalog::HttpRequest;
use flate2::read::{GzDecoder, ZlibDecoder};
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use reqwest::{Client, Request, redirect, retry};
use url::Url;

use super::status::Status;
use crate::{
    memory,
    settings::{Settings, SetupError},
};

const PREFIX_BYTES: usize = 5;

/// It never sends a request twice.
pub fn client(address: &Url, settings: &Settings) -> Result<Client, SetupError> {
    let client = settings.outbound.client(&settings.dir)?.http2_prior_knowledge();
    let client = client.retry(retry::never()).redirect(redirect::Policy::none()).no_decompression();
    // A proxy carries HTTP/2 only through a tunnel, which is made only for TLS.
    Ok(if address.scheme() == "http" { client.no_proxy().tls_certs_only([]) } else { client }.build()?)
}

pub fn request(HttpRequest { method, url, headers, body }: HttpRequest) -> Request {
    let mut request = Request::new(method, url);
    *request.headers_mut() = headers;
    *request.body_mut() = body.map(Into::into);
    request
}

pub enum WireError {
    Transport(reqwest::Error),
    TooLarge,
    NoMemory,
    Malformed(&'static str),
}

pub enum Next {
    Message(Bytes),
    End(Status),
}

/// The answer to one call. Dropping it cancels the call.
pub struct ResponseStream {
    body: reqwest::Body,
    /// Present from the start if the headers are all that there is.
    status: Option<Status>,
    /// How those messages are compressed that say they are.
    encoding: Option<HeaderValue>,
    buffer: BytesMut,
}

impl ResponseStream {
    pub async fn open(request: Request, client: &Client) -> Result<Self, WireError> {
        let response = client.execute(request).await.map_err(WireError::Transport)?;
        let (head, body) = http::Response::from(response).into_parts();
        let is_grpc = head.status == http::StatusCode::OK && says_grpc(&head.headers);
        let status = Status::in_headers(&head.headers).filter(|status| is_grpc || !status.is_ok());
        let status = status.or_else(|| (!is_grpc).then(|| Status::of_http(head.status)));
        Ok(Self {
            body,
            status,
            encoding: head.headers.get("grpc-encoding").cloned(),
            buffer: BytesMut::new(),
        })
    }

    /// A message of more than `limit` bytes is refused, compressed or not.
    pub async fn next(&mut self, limit: usize) -> Result<Next, WireError> {
        loop {
            if let Some(message) = self.buffered(limit)? {
                // It may have been compressed.
                memory::reserve_for_reply(message.len()).await.map_err(|_| WireError::NoMemory)?;
                return Ok(Next::Message(message));
            }
            memory::reserve_for_reply(self.buffer.len()).await.map_err(|_| WireError::NoMemory)?;
            match self.status.take() {
                Some(status) if status.is_ok() && !self.buffer.is_empty() => {
                    return Err(WireError::Malformed("it ended within a message"));
                }
                Some(status) => return Ok(Next::End(status)),
                None => {}
            }
            let frame = self.body.frame().await.ok_or(WireError::Malformed("it ended with no status"))?;
            match frame.map_err(WireError::Transport)?.into_data() {
                Ok(data) => self.buffer.extend_from_slice(&data),
                Err(other) => self.status = other.trailers_ref().and_then(Status::in_headers),
            }
        }
    }

    fn buffered(&mut self, limit: usize) -> Result<Option<Bytes>, WireError> {
        let Some(&[flag, length @ ..]) = self.buffer.first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
        let length = u32::from_be_bytes(length) as usize;
        if length > limit {
            return Err(WireError::TooLarge);
        }
        if self.buffer.len() - PREFIX_BYTES < length {
            return Ok(None);
        }
        self.buffer.advance(PREFIX_BYTES);
        let message = self.buffer.split_to(length).freeze();
        if flag == 0 { Ok(Some(message)) } else { self.decompressed(&message, limit).map(Some) }
    }

    fn decompressed(&self, packed: &[u8], limit: usize) -> Result<Bytes, WireError> {
        let decoder: Box<dyn Read + '_> = match self.encoding.as_ref().map(HeaderValue::as_bytes) {
            Some(b"gzip") => Box::new(GzDecoder::new(packed)),
            Some(b"deflate") => Box::new(ZlibDecoder::new(packed)),
            _ => return Err(WireError::Malformed("it used a compression that was not offered")),
        };
        let mut message = Vec::new();
        let read = decoder.take((limit as u64).saturating_add(1)).read_to_end(&mut message);
        match read.map_err(|_| WireError::Malformed("a compressed message is damaged"))? {
            length if length > limit => Err(WireError::TooLarge),
            _ => Ok(message.into()),
        }
    }
}

fn says_grpc(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}
