//! Protobuf, with a bound on the fields of a request.
//!
//! An empty repeated field takes two bytes on the wire and over a hundred in memory, so the limit on
//! a message's size alone would let 4 MiB grow to hundreds.

use std::marker::PhantomData;

use bytes::Buf;
use prost::Message;
use tonic::{
    Status,
    codec::{self, DecodeBuf},
};
use tonic_prost::ProstEncoder;

use crate::limits;

const LONGEST_NUMBER_BYTES: usize = 10;

#[derive(Default)]
pub struct Codec<Response, Request>(PhantomData<(Response, Request)>);

pub struct Decoder<Request>(PhantomData<Request>);

impl<Response, Request> codec::Codec for Codec<Response, Request>
where
    Response: Message + 'static,
    Request: Message + Default + 'static,
{
    type Encode = Response;
    type Decode = Request;
    type Encoder = ProstEncoder<Response>;
    type Decoder = Decoder<Request>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(Default::default())
    }

    fn decoder(&mut self) -> Self::Decoder {
        Decoder(PhantomData)
    }
}

impl<Request: Message + Default> codec::Decoder for Decoder<Request> {
    type Item = Request;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf<'_>) -> Result<Option<Request>, Status> {
        let request = decode(message.chunk(), limits::DECODING_STEPS)?;
        message.advance(message.remaining());
        Ok(Some(request))
    }
}

pub fn decode<Request: Message + Default>(bytes: &[u8], steps: usize) -> Result<Request, Status> {
    let mut metered = Metered { rest: bytes, steps };
    let decoded = Request::decode(&mut metered);
    match metered.steps {
        0 => Err(Status::out_of_range("too many fields")),
        _ => decoded.map_err(|cause| Status::internal(cause.to_string())),
    }
}

/// Bytes that end early once they have been read in too many steps.
struct Metered<'a> {
    rest: &'a [u8],
    steps: usize,
}

impl Buf for Metered<'_> {
    fn remaining(&self) -> usize {
        self.rest.len()
    }

    fn chunk(&self) -> &[u8] {
        self.rest
    }

    fn advance(&mut self, bytes: usize) {
        self.steps = self.steps.saturating_sub(1);
        self.rest = &self.rest[bytes..];
        // Near the end, prost reads a number byte by byte, and counts on the bytes that it saw.
        if self.steps == 0 && self.rest.len() > LONGEST_NUMBER_BYTES {
            self.rest = &[];
        }
    }
}
