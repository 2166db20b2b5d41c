//! Holds gRPC's messages to the bound on those in transit. Each stream may hold one, and a caller may
//! open thousands.

use std::{mem, sync::Arc};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use blackboard_machine::Caller;
use blackboard_proto::limits::MESSAGE_BYTES;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tonic::Status;

use crate::service::Transit;

/// It runs after the token check.
pub async fn bound(State(room): State<Transit>, request: Request, next: Next) -> Response {
    let caller: Arc<Caller> = request.extensions().get().cloned().expect("the guard came first");
    let (mut framing, mut held, arriving) =
        (Framing::default(), None, (room.clone(), caller.clone()));
    let receive = move |data: Result<Bytes, axum::Error>| {
        let data = data.map_err(|cause| Status::from_error(cause.into_inner()))?;
        let unfinished = framing.pass(&data);
        held.take();
        if unfinished <= MESSAGE_BYTES {
            held = arriving.0.arrive(&arriving.1, unfinished)?;
        }
        Ok::<_, Status>(data)
    };
    let request = request.map(|body| Body::from_stream(body.into_data_stream().map(receive)));

    // Every call's first message is ready with its headers. A stream makes later ones on demand.
    let (head, mut body) = next.run(request).await.into_parts();
    let Some(Ok(mut first)) = body.frame().await else { return Response::from_parts(head, body) };
    if let Some(data) = first.data_mut() {
        match room.leave(&caller, mem::take(data)) {
            Some(leaving) => *data = leaving,
            // It carries no refusal, since the call has run.
            None => return Status::unavailable("too many large answers are unread").into_http(),
        }
    }
    let frames = stream::iter([Ok(first)]).chain(BodyStream::new(body));
    Response::from_parts(head, Body::new(StreamBody::new(frames)))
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
