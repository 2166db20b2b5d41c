//! Queries run on the threads that Raft runs on. So once a tenant's have taken their turn, its next
//! ones wait until every other task has had a chance.
//!
//! Nothing is held while they wait, so a caller who stops reading holds up no other.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use blackboard_machine::TenantId;
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::limits;

#[derive(Default)]
pub struct Turns(Mutex<HashMap<TenantId, Arc<Turn>>>);

#[derive(Default)]
struct Turn {
    spent: Mutex<Duration>,
    renewed: Notify,
}

impl Turns {
    pub async fn run<T>(&self, tenant: TenantId, query: impl FnOnce() -> T) -> T {
        let turn = self.0.lock().entry(tenant).or_default().clone();
        if turn.is_over() {
            // Boxed, because every waiting call would otherwise carry room for it.
            Box::pin(turn.next()).await;
        }
        let started = Instant::now();
        let answer = query();
        if turn.spend(started.elapsed()) {
            tokio::spawn(async move {
                tokio::task::yield_now().await;
                *turn.spent.lock() = Duration::ZERO;
                turn.renewed.notify_waiters();
            });
        }
        answer
    }
}

impl Turn {
    fn is_over(&self) -> bool {
        *self.spent.lock() >= limits::QUERY_TURN
    }

    async fn next(&self) {
        loop {
            let renewed = self.renewed.notified();
            if !self.is_over() {
                return;
            }
            renewed.await;
        }
    }

    /// Returns true if this is what ended the turn.
    fn spend(&self, time: Duration) -> bool {
        let mut spent = self.spent.lock();
        let before = *spent;
        *spent += time;
        before < limits::QUERY_TURN && *spent >= limits::QUERY_TURN
    }
}
