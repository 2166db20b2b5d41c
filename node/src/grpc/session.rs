//! Many calls on one stream.
//!
//! The calls run within the stream of replies, with no task of their own. So a client that stops
//! reading stops only its own calls, and replies that are ready together leave in one frame.

use std::sync::Arc;

use blackboard_machine::Caller;
use blackboard_proto::{Call, Code, Error, Operation, Outcome, Reply, Standing};
use foldhash::HashMap;
use futures::{
    Stream, StreamExt,
    future::{AbortHandle, AbortRegistration, Abortable},
    stream::FuturesUnordered,
};
use prost::Message;
use tokio_stream::wrappers::WatchStream;
use tonic::{Status, Streaming};

use super::authentication::undecodable;
use crate::{limits, monitor, service::Service};

/// The session's replies.
pub fn open(
    service: Arc<Service>,
    mut caller: Arc<Caller>,
    mut calls: Streaming<Call>,
) -> Result<impl Stream<Item = Result<Reply, Status>>, Error> {
    let (slot, changes) = service.admit_session(&caller)?;
    Ok(async_stream::try_stream! {
        let _open = (slot, Open::new());
        let mut changes = WatchStream::from_changes(changes);
        let mut standings = WatchStream::new(service.standing.subscribe());
        let mut running = FuturesUnordered::new();
        let mut polls = HashMap::<u64, AbortHandle>::default();
        // Set once no more calls will be read.
        let mut ending: Option<Result<(), Status>> = None;
        let mut read_bytes = 0;
        while ending.is_none() || !running.is_empty() {
            if read_bytes >= limits::SESSION_TURN_BYTES {
                read_bytes = 0;
                if !service.is_fresh(&caller) {
                    caller = service.look_up(caller.id()).map_or(caller, Arc::new);
                }
                tokio::task::yield_now().await;
            }
            let reply = tokio::select! {
                biased;
                Some((id, outcome)) = running.next() => {
                    polls.remove(&id);
                    let Some::<Outcome>(outcome) = outcome else { continue };
                    Reply { id, response: Some(outcome.into()), standing: None }
                }
                Some(standing) = standings.next(), if ending.is_none() => {
                    ending = service.check_serving().err().map(|error| Err(error.into()));
                    news(standing)
                }
                Some(()) = changes.next(), if ending.is_none() => {
                    match service.look_up(caller.id()) {
                        Ok(current) => caller = Arc::new(current),
                        Err(error) => ending = Some(Err(error.into())),
                    }
                    continue;
                }
                call = calls.next(), if ending.is_none() => match call {
                    Some(Ok(Call { id: 0, .. })) => news(*service.standing.borrow()),
                    Some(Ok(Call { id, request: None })) => {
                        polls.remove(&id).inspect(AbortHandle::abort);
                        continue;
                    }
                    Some(Ok(Call { id, request: Some(request) })) => {
                        read_bytes += request.encoded_len() + limits::WRITE_OVERHEAD_BYTES;
                        let abort = request.operation.as_ref().is_some_and(|it| it.patience_ms() > 0).then(|| {
                            let (handle, registration) = AbortHandle::new_pair();
                            polls.insert(id, handle);
                            registration
                        });
                        running.push(run(&service, caller.clone(), id, request.operation, abort));
                        continue;
                    }
                    Some(Err(status)) => {
                        polls.values().for_each(AbortHandle::abort);
                        ending = Some(Err(undecodable(&status).map_or(status, Status::from)));
                        continue;
                    }
                    None => {
                        ending = Some(Ok(()));
                        continue;
                    }
                },
            };
            yield reply;
        }
        ending.transpose()?;
    })
}

/// An abandoned poll has no outcome.
async fn run(
    service: &Service,
    caller: Arc<Caller>,
    id: u64,
    operation: Option<Operation>,
    abort: Option<AbortRegistration>,
) -> (u64, Option<Outcome>) {
    let Some(operation) = operation else {
        let message = "the request is empty, or of a kind that this version lacks";
        return (id, Some(Err(Error::new(Code::Invalid, message))));
    };
    // Out of budget, each of thousands of ready calls would be polled only to be put back.
    let call = std::pin::pin!(tokio::task::unconstrained(service.call(&caller, operation)));
    match abort {
        Some(registration) => (id, Abortable::new(call, registration).await.ok()),
        None => (id, Some(call.await)),
    }
}

fn news(standing: Standing) -> Reply {
    Reply { standing: Some(standing), ..Reply::default() }
}

/// Counts a session for as long as it lasts.
struct Open;

impl Open {
    fn new() -> Self {
        metrics::gauge!(monitor::SESSIONS).increment(1);
        Self
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        metrics::gauge!(monitor::SESSIONS).decrement(1);
    }
}
