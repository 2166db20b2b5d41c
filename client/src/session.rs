//! The calls in flight on one stream. Whatever is queued when the stream is ready goes as one frame.

use blackboard_proto::{Call, Operation, Outcome};
use foldhash::HashMap;
use futures::{Stream, channel::oneshot};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::{Code, Error};

/// Callers beyond this wait their turn.
const QUEUED_CALLS: usize = 4096;

pub struct Session {
    pub url: String,
    pub history_id: u64,
    calls: mpsc::Sender<Call>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    last_id: u64,
    callers: HashMap<u64, oneshot::Sender<Outcome>>,
    closed: bool,
}

impl Session {
    pub fn channel() -> (mpsc::Sender<Call>, impl Stream<Item = Call>) {
        let (sender, mut queue) = mpsc::channel(QUEUED_CALLS);
        let calls = async_stream::stream! {
            while let Some(first) = queue.recv().await {
                // Callers that were answered together call again together. Let them all queue.
                tokio::task::yield_now().await;
                yield first;
                while let Ok(next) = queue.try_recv() {
                    yield next;
                }
            }
        };
        (sender, calls)
    }

    pub fn new(url: String, history_id: u64, calls: mpsc::Sender<Call>) -> Self {
        Self { url, history_id, calls, waiting: Mutex::default() }
    }

    /// Returns `None` if the call may have reached the node, but no reply will come.
    pub async fn call(&self, operation: Operation) -> Option<Outcome> {
        let (caller, reply) = oneshot::channel();
        let slot = self.calls.reserve().await.ok();
        let Some((slot, id)) = slot.and_then(|slot| Some((slot, self.enlist(caller)?))) else {
            let message = format!("the connection to {} closed; try again", self.url);
            return Some(Err(Error::new(Code::Unavailable, message)));
        };
        let guard = Abandon { session: self, id, waits_on_node: operation.patience_ms() > 0 };
        slot.send(Call { id, request: Some(operation.into()) });
        let outcome = reply.await.ok();
        std::mem::forget(guard);
        outcome
    }

    pub fn complete(&self, id: u64, outcome: Outcome) {
        if let Some(caller) = self.waiting.lock().callers.remove(&id) {
            let _ = caller.send(outcome);
        }
    }

    /// A full queue needs no ping: its calls ask for a sign of life too.
    pub fn ping(&self) {
        let _ = self.calls.try_send(Call::default());
    }

    /// Fails the calls in flight, with the node's `refusal` if it ended the session with one.
    pub fn close(&self, refusal: Option<Error>) {
        let mut waiting = self.waiting.lock();
        waiting.closed = true;
        for (_, caller) in waiting.callers.drain() {
            if let Some(refusal) = &refusal {
                let _ = caller.send(Err(refusal.clone()));
            }
        }
    }

    fn enlist(&self, caller: oneshot::Sender<Outcome>) -> Option<u64> {
        let mut waiting = self.waiting.lock();
        if waiting.closed {
            return None;
        }
        waiting.last_id += 1;
        let id = waiting.last_id;
        waiting.callers.insert(id, caller);
        Some(id)
    }
}

/// Cleans up after a caller that stops waiting.
struct Abandon<'a> {
    session: &'a Session,
    id: u64,
    waits_on_node: bool,
}

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.session.waiting.lock().callers.remove(&self.id);
        if self.waits_on_node {
            let _ = self.session.calls.try_send(Call { id: self.id, request: None });
        }
    }
}

#[cfg(test)]
mod tests {
    use blackboard_proto::IdentifyRequest;

    use super::*;

    #[tokio::test]
    async fn a_call_that_cannot_be_queued_leaves_nothing_behind() {
        let session = Session::new("url".into(), 1, Session::channel().0);
        let outcome = session.call(IdentifyRequest::default().into()).await.unwrap();
        assert_eq!(outcome.unwrap_err().code(), Code::Unavailable);
        assert!(session.waiting.lock().callers.is_empty());
    }
}
