//! Calls a method by its name, with messages that are already encoded.

use bytes::{Buf, BufMut, Bytes};
use tonic::{
    Request, Status,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
};

use crate::{Channel, MAX_MESSAGE_BYTES};

impl Channel {
    /// `method` is a full name, such as `doorward.audit.v1.AuditService/Query`.
    pub async fn unary(self, method: &str, message: Bytes) -> Result<Bytes, Status> {
        let path = format!("/{method}").parse().map_err(|_| Status::not_found("there is no such method"))?;
        let mut client = Grpc::new(self).max_decoding_message_size(MAX_MESSAGE_BYTES);
        Ok(client.unary(Request::new(message), path, BytesCodec).await?.into_inner())
    }
}

/// Leaves messages as they are.
pub struct BytesCodec;

impl Codec for BytesCodec {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for BytesCodec {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put(message);
        Ok(())
    }
}

impl Decoder for BytesCodec {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
