//! An agent that waits for what it depends on, or for a reply. Like a poll, it reads what is stored,
//! and waits only if that is nothing.

use std::time::Duration;

use blackboard_machine::{self as machine, Caller};
use blackboard_proto::{GetMessageRequest, Outcome, WaitRequest};
use futures::future::select_all;
use itertools::Itertools;
use tokio::time::{Instant, timeout_at};

use super::{Service, quotas, wakeups::Topic};

impl Service {
    pub(super) async fn wait(&self, caller: &Caller, mut request: WaitRequest) -> Outcome {
        let deadline = Instant::now() + Duration::from_millis(request.wait_ms.into());
        let application = caller.application()?;
        let name = caller.member().map_or("", |it| it.1);
        let _slot = quotas::stream(&self.poll_slots, caller, "waits")?;
        let _waiting = self.cluster.callers.note_wait(caller);
        // What it has just declared or acknowledged must count.
        self.barrier.wait().await?;
        loop {
            let own = self.wakeups.watch(application, Topic::Agent(name));
            let stems = self.read(|view| machine::followed(view, caller, &request.cursor))??;
            let cases = stems
                .iter()
                .unique()
                .map(|it| self.wakeups.watch(application, Topic::Prefix(it)))
                .collect_vec();
            self.check_serving()?;
            let news = self.ask(caller, request.clone()).await?;
            if !news.entries.is_empty() || !news.mail.is_empty() || Instant::now() >= deadline {
                return Ok(news.into());
            }
            let mut progress = news.progress.unwrap_or_default();
            if !news.more {
                let any = select_all(cases.iter().chain([&own]).map(|it| Box::pin(it.fired())));
                let _ = timeout_at(deadline, any).await;
                let quiet = cases.iter().map(|it| it.quiet_through()).min();
                // Its interests may have changed, in which case those watches say too little.
                progress.position =
                    progress.position.max(quiet.filter(|_| !own.has_fired()).unwrap_or(0));
            }
            request.after = Some(progress);
        }
    }

    pub(super) async fn wait_for_reply(
        &self,
        caller: &Caller,
        request: GetMessageRequest,
    ) -> Outcome {
        let deadline = Instant::now() + Duration::from_millis(request.wait_ms.into());
        let application = caller.application()?;
        let _slot = quotas::stream(&self.poll_slots, caller, "waits")?;
        let _waiting = self.cluster.callers.note_wait(caller);
        self.barrier.wait().await?;
        loop {
            let watch = self.wakeups.watch(application, Topic::Case(&request.case_id));
            self.check_serving()?;
            let found = self.ask(caller, request.clone()).await?;
            if found.mail.as_ref().is_some_and(|it| it.reply.is_some())
                || Instant::now() >= deadline
            {
                return Ok(found.into());
            }
            let _ = timeout_at(deadline, watch.fired()).await;
        }
    }
}
