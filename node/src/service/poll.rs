//! The promise *No missed wake-up*: a poll reads stored entries, and waits only if there are none.
//!
//! It needs no quorum check. It can only be late, never wrong, and a node that has lost touch
//! stops serving, which sends its subscribers elsewhere.

use std::time::Duration;

use blackboard_machine::Caller;
use blackboard_proto::{Checked, Cursor, Operation, Outcome, PollRequest, Typed, cursor::Scope};
use tokio::time::{Instant, timeout_at};

use super::{Service, overloaded};

impl Service {
    pub fn waiting_polls(&self) -> usize {
        self.poll_slots.taken()
    }

    pub(super) async fn poll(&self, caller: &Caller, mut poll: Checked) -> Outcome {
        let Operation::Poll(PollRequest {
            cursor: Some(Cursor { scope: Some(scope), .. }),
            wait_ms,
            max_bytes,
        }) = poll.operation()
        else {
            unreachable!("a checked poll has a scope");
        };
        let (scope, max_bytes, application) = (scope.clone(), *max_bytes, caller.application()?);
        let deadline = Instant::now() + Duration::from_millis((*wait_ms).into());
        let _slot =
            self.poll_slots.take(caller.id(), 1).ok_or_else(|| overloaded("subscribers"))?;
        loop {
            let watch = self.wakeups.watch(application, &scope);
            self.check_serving()?;
            let page = PollRequest::response(self.query(caller, &poll)?)?;
            if !page.entries.is_empty() || Instant::now() >= deadline {
                return Ok(page.into());
            }
            if page.more {
                tokio::task::yield_now().await;
            } else {
                let _ = timeout_at(deadline, watch.fired()).await;
            }
            if let (Scope::CasePrefix(_), Some(mut cursor)) = (&scope, page.cursor) {
                if !page.more {
                    cursor.after = cursor.after.max(watch.quiet_through());
                }
                poll = Checked::new(PollRequest { cursor: Some(cursor), wait_ms: 0, max_bytes })?;
            }
        }
    }
}
