//! A bound on the large messages that are partly received, or that a caller is slow to take. Each
//! stream may hold one, and a caller may open thousands.

use std::{mem, sync::Arc};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use blackboard_machine::Caller;
use blackboard_proto::{Code, Error, limits::MESSAGE_BYTES};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tonic::Status;

use crate::{
    limits,
    service::{Holder, Shares, Slot},
};

/// It runs after the token check.
pub async fn bound(State(room): State<Shares>, request: Request, next: Next) -> Response {
    let caller =
        Holder::of(request.extensions().get::<Arc<Caller>>().expect("the guard came first"));
    let (mut framing, mut held, arriving) = (Framing::default(), None, room.clone());
    let receive = move |data: Result<Bytes, axum::Error>| {
        let data = data.map_err(|cause| Status::from_error(cause.into_inner()))?;
        let unfinished = framing.pass(&data);
        held.take();
        if (limits::SMALL_MESSAGE_BYTES..=MESSAGE_BYTES).contains(&unfinished) {
            let message = "too many large requests are arriving; try again shortly";
            let slot = arriving.take(caller, unfinished);
            held = Some(slot.ok_or_else(|| Error::new(Code::Overloaded, message))?);
        }
        Ok::<_, Status>(data)
    };
    let request = request.map(|body| Body::from_stream(body.into_data_stream().map(receive)));

    // Every call's first message is ready with its headers. A stream makes later ones on demand.
    let (head, mut body) = next.run(request).await.into_parts();
    let Some(Ok(first)) = body.frame().await else { return Response::from_parts(head, body) };
    let first = match first.data_ref().map_or(0, Bytes::len) {
        ..limits::SMALL_MESSAGE_BYTES => first,
        bytes => match room.take(caller, bytes) {
            Some(_slot) => first.map_data(|data| Bytes::from_owner(Leaving { data, _slot })),
            // It carries no refusal, since the call has run.
            None => return Status::unavailable("too many large answers are unread").into_http(),
        },
    };
    let frames = stream::iter([Ok(first)]).chain(BodyStream::new(body));
    Response::from_parts(head, Body::new(StreamBody::new(frames)))
}

/// Holds its room until the last byte is written to the socket.
struct Leaving {
    data: Bytes,
    _slot: Slot,
}

impl AsRef<[u8]> for Leaving {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

/// Follows gRPC's framing: a flag, four bytes of length, and the message.
#[derive(Default)]
struct Framing {
    header: u64,
    header_bytes: u8,
    length: usize,
    missing: usize,
}

impl Framing {
    /// Returns the length of the message that `data` leaves unfinished, or 0.
    fn pass(&mut self, mut data: &[u8]) -> usize {
        loop {
            let skipped = self.missing.min(data.len());
            self.missing -= skipped;
            let Some((&byte, rest)) = data[skipped..].split_first() else {
                return if self.missing > 0 { self.length } else { 0 };
            };
            (self.header, self.header_bytes) =
                (self.header << 8 | u64::from(byte), self.header_bytes + 1);
            if self.header_bytes == 5 {
                self.length = mem::take(&mut self.header) as u32 as usize;
                (self.missing, self.header_bytes) = (self.length, 0);
            }
            data = rest;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_message_shows_however_the_bytes_are_cut() {
        let bytes = [&[0, 0, 0, 0, 2, 7, 7][..], &[0; 5], &[0, 0, 0, 1, 0, 7]].concat();
        for cut in 0..=bytes.len() {
            let mut framing = Framing::default();
            framing.pass(&bytes[..cut]);
            assert_eq!(framing.pass(&bytes[cut..]), 256);
            assert_eq!(framing.pass(&[7; 255]), 0);
        }
    }
}
