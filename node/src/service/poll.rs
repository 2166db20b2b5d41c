//! The promise *No missed wake-up*: a poll reads stored entries, and waits only if there are none.
//!
//! Its entries need no quorum check. They can only be late, never wrong, and a node that has lost
//! touch stops serving, which sends its subscribers elsewhere.

use std::{sync::Arc, time::Duration};

use blackboard_machine::Caller;
use blackboard_proto::{
    Checked, Code, Cursor, Error, Operation, Outcome, PollRequest, PollResponse, SubscribeRequest,
    Typed, cursor::Scope,
};
use futures::Stream;
use tokio::time::{Instant, timeout_at};

use super::{Service, quotas, wakeups::Topic};
use crate::limits;

impl Service {
    pub fn waiting_polls(&self) -> usize {
        self.poll_slots.taken()
    }

    /// Polls in a loop. The first page comes at once, even if empty, to give the subscriber a cursor
    /// with a history.
    pub fn subscribe(
        self: &Arc<Self>,
        caller: &Caller,
        SubscribeRequest { cursor, conversation }: SubscribeRequest,
        wait_ms: u32,
    ) -> impl Stream<Item = Result<PollResponse, Error>> + use<> {
        let (service, id, max_bytes) = (self.clone(), caller.id(), limits::STREAMED_PAGE_BYTES);
        let mut poll = PollRequest { cursor, wait_ms: 0, max_bytes, conversation };
        async_stream::try_stream! {
            loop {
                let answer = service.call(&service.look_up(id)?, poll.clone().into()).await?;
                let page = PollRequest::response(answer)?;
                (poll.cursor, poll.wait_ms) = (page.cursor.clone(), wait_ms);
                yield page;
            }
        }
    }

    pub(super) async fn poll(&self, caller: &Caller, mut poll: Checked) -> Outcome {
        let Operation::Poll(PollRequest {
            cursor: Some(Cursor { scope: Some(scope), .. }),
            wait_ms,
            max_bytes,
            conversation,
        }) = poll.operation()
        else {
            unreachable!("a checked poll has a scope");
        };
        let (scope, max_bytes, application) = (scope.clone(), *max_bytes, caller.application()?);
        let conversation = conversation.clone();
        let deadline = Instant::now() + Duration::from_millis((*wait_ms).into());
        let _slot = quotas::stream(&self.poll_slots, caller, "subscriptions")?;
        let _waiting = (*wait_ms > 0).then(|| self.cluster.callers.note_wait(caller));
        let topic = match &scope {
            Scope::CaseId(case_id) => Topic::Case(case_id),
            Scope::CasePrefix(prefix) => Topic::Prefix(prefix),
        };
        loop {
            let watch = self.wakeups.watch(application, topic);
            self.check_serving()?;
            let page = PollRequest::response(match self.query(caller, &poll).await {
                // The grant or the deployment may be newer than this replica.
                Err(error) if matches!(error.code(), Code::Denied | Code::BindingStale) => {
                    Box::pin(self.barrier.wait()).await?;
                    self.query(caller, &poll).await?
                }
                outcome => outcome?,
            })?;
            if !page.entries.is_empty() || Instant::now() >= deadline {
                return Ok(page.into());
            }
            if !page.more {
                let _ = timeout_at(deadline, watch.fired()).await;
            }
            // It goes on after the entries that were not for it.
            let is_prefix = matches!(scope, Scope::CasePrefix(_));
            if let Some(mut cursor) = page.cursor.filter(|it| is_prefix || it.filter.is_some()) {
                if is_prefix && !page.more {
                    cursor.after = cursor.after.max(watch.quiet_through());
                }
                let (cursor, conversation) = (Some(cursor), conversation.clone());
                poll = Checked::new(PollRequest { cursor, wait_ms: 0, max_bytes, conversation })?;
            }
        }
    }
}
