//! Subscriptions of one client that wait at the same cursor share a poll, so an entry crosses the
//! network once for a host, however many of its agents follow the case.

use std::sync::Arc;

use blackboard_proto::{PollRequest, PollResponse};
use foldhash::HashMap;
use futures::{
    FutureExt,
    future::{BoxFuture, Shared, WeakShared},
};
use parking_lot::Mutex;
use tokio::{
    runtime::{self, Handle},
    time::sleep,
};

use crate::{Client, Cursor, Result, retry::AFTER_FAILURE};

/// How long one poll waits on the node before the next takes its place.
const WAIT_MS: u32 = 30_000;

type Poll = BoxFuture<'static, Result<Arc<PollResponse>>>;
/// A poll's timers belong to one runtime, and its outcome to one binding.
type Key = (runtime::Id, Option<u64>, Cursor);

#[derive(Debug, Default)]
pub struct Polls(Mutex<HashMap<Key, WeakShared<Poll>>>);

impl Polls {
    /// The page after `cursor`, through any outage. Whoever awaits it drives it, so a subscriber
    /// that stalls holds up no other.
    pub fn after(self: &Arc<Self>, client: &Client, cursor: Cursor) -> Shared<Poll> {
        let key = (Handle::current().id(), client.deployment(), cursor);
        let mut polls = self.0.lock();
        if let Some(poll) = polls.get(&key).and_then(WeakShared::upgrade) {
            return poll;
        }
        let poll = run(client.clone(), Enrolment(self.clone(), key.clone())).boxed().shared();
        polls.extend(poll.downgrade().map(|weak| (key, weak)));
        poll
    }
}

async fn run(client: Client, enrolment: Enrolment) -> Result<Arc<PollResponse>> {
    let Enrolment(_, (_, _, cursor)) = &enrolment;
    let poll = PollRequest { cursor: Some(cursor.clone()), wait_ms: WAIT_MS, ..Default::default() };
    loop {
        match client.call(poll.clone()).await {
            Err(error) if error.is_retryable() => sleep(AFTER_FAILURE).await,
            page => return page.map(Arc::new),
        }
    }
}

/// Takes a poll off the list when it ends, or when nobody waits for it any more.
struct Enrolment(Arc<Polls>, Key);

impl Drop for Enrolment {
    fn drop(&mut self) {
        self.0.0.lock().remove(&self.1);
    }
}
