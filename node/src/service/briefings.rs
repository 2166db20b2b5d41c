//! What a node adds to the machine's account of an agent's affairs: the words, and the time.

use blackboard_machine::Caller;
use blackboard_proto::{BriefRequest, CheckInRequest, Outcome};

use super::Service;
use crate::cluster::wall_clock_ms;

impl Service {
    pub(super) async fn brief(&self, caller: &Caller, request: BriefRequest) -> Outcome {
        let _slot = self.admit_read(caller, 1).await?;
        let mut response = self.ask(caller, request.clone()).await?;
        if let Some(briefing) = &response.briefing {
            response.text = blackboard_reports::briefing::text(briefing, &request);
        }
        Ok(response.into())
    }

    /// Stamped time stands still while nothing is written. An estimate that runs ahead only makes a
    /// host renew early.
    pub(super) async fn check_in(&self, caller: &Caller, request: CheckInRequest) -> Outcome {
        let _slot = self.admit_read(caller, 1).await?;
        let (mut response, applied) =
            (self.ask(caller, request).await?, self.cluster.state.applied());
        let since_stamp_ms = applied.seen_at.elapsed().as_millis() as u64;
        response.now_ms = wall_clock_ms().max(applied.time_ms + since_stamp_ms);
        Ok(response.into())
    }
}
