//! What a model should not have to remember: that its leases run, and that it has mail.
//!
//! The cluster knows which claims a conversation has made, so any process can renew them.

use std::{convert::Infallible, time::Duration};

use blackboard_client::{Code, Interest, Result};
use blackboard_proto::{CheckInRequest, CheckInResponse, Held};
use futures::future::join_all;
use tokio::time::sleep;

use crate::Board;

/// A check-in renews a lease of which this part has run.
const STALE_PART: u64 = 10;
/// Two check-ins in a row can then fail.
const CHECKS_PER_LEASE: u64 = 4;
const AFTER_FAILURE: Duration = Duration::from_millis(250);

impl Board {
    /// Renews the conversation's claims until this is dropped. Without it they are renewed with each
    /// call, and for as long as that runs.
    pub async fn keep_claims(&self) -> Infallible {
        // An earlier process may have made some.
        let mut pause = Some(Duration::ZERO);
        loop {
            tokio::select! {
                () = sleep(pause.unwrap_or(Duration::MAX)) => {}
                () = self.claimed.notified() => {}
            }
            pause = match self.renew().await {
                Ok(affairs) => until_next_check(&affairs),
                Err(error) => error.is_retryable().then_some(AFTER_FAILURE),
            };
        }
    }

    /// Gives the conversation's tasks back, for a host that will not take it up again.
    pub async fn release_claims(&self) -> Result<()> {
        for claim in self.look().await?.held.into_iter().filter_map(|it| it.claim) {
            self.holder.holding(claim).release("its holder's conversation ended").await?;
        }
        Ok(())
    }

    /// The cursor starts before the first call, so that `wait` misses nothing that follows it.
    pub(crate) async fn check_in(&self) -> Result<CheckInResponse> {
        let affairs = self.renew().await?;
        if affairs.cursor_is_unset {
            let follower = self.client.follower(self.setting.cursor());
            // A full quota must not keep a model from reading.
            if let Err(error) = follower.follow([Interest::case(self.setting.case_id())]).await
                && error.code() == Code::Denied
            {
                let _ = follower.follow([Interest::prefix("")]).await;
            }
        }
        Ok(affairs)
    }

    /// For the length of a call.
    pub(crate) async fn keep(&self, affairs: &CheckInResponse) -> Infallible {
        let pause = until_next_check(affairs).unwrap_or(Duration::MAX);
        loop {
            sleep(pause).await;
            let _ = self.renew().await;
        }
    }

    pub(crate) async fn look(&self) -> Result<CheckInResponse> {
        self.holder.call(CheckInRequest { cursor: self.setting.cursor(), conversation: None }).await
    }

    async fn renew(&self) -> Result<CheckInResponse> {
        let affairs = self.look().await?;
        let is_stale = |it: &&Held| {
            it.expires_at_ms.saturating_sub(affairs.now_ms) < it.lease_ms - it.lease_ms / STALE_PART
        };
        let stale = affairs.held.iter().filter(is_stale).filter_map(|it| it.claim.clone());
        // The host's own must lapse if the host dies.
        let stale = stale.filter(|it| self.setting.claim.as_ref() != Some(it));
        // One that is lost is missing from the next check-in.
        join_all(stale.map(async |it| self.holder.holding(it).renew().await)).await;
        Ok(affairs)
    }
}

fn until_next_check(affairs: &CheckInResponse) -> Option<Duration> {
    affairs.held.iter().map(|it| Duration::from_millis(it.lease_ms / CHECKS_PER_LEASE)).min()
}
