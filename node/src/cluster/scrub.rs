//! Clearing erased content out of this node's files, once the machine has deleted it.
//!
//! It lingers in tables under their deletions, in the checkpoints that link those tables, in the log
//! and in the search indexes. Each node scrubs its own, and notes how far it has got only at the end.
//! So one that crashes midway, or that was down during the erasure, does it when it returns.

use blackboard_machine::{Fault, Purges, purges};
use openraft::async_runtime::WatchReceiver;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Cluster, Duty};
use crate::{halt::Cause, limits};

impl Cluster {
    /// Whether erased content may still be in this node's files.
    pub fn is_erasing(&self) -> bool {
        self.purges().is_ok_and(|it| it.running > 0 || it.finished != self.state.scrubbed())
    }

    pub(super) async fn keep_scrubbing(&self) -> Duty {
        loop {
            while self.purges()?.finished == self.state.scrubbed() {
                sleep(limits::UPKEEP).await;
            }
            let started = Instant::now();
            while self.purges()?.running > 0 && started.elapsed() < limits::SCRUB_GATHERING {
                sleep(limits::UPKEEP).await;
            }
            let finished = self.purges()?.finished;
            tokio::try_join!(self.scrub(), async { Ok(self.indexes.scrub().await?) })?;
            self.state.clone().note_scrubbed(finished).await?;
            tracing::info!(node = self.me.name, took = ?started.elapsed(), "cleared erased content");
            sleep_until(started + limits::SCRUB_INTERVAL).await;
        }
    }

    fn purges(&self) -> Result<Purges, Fault> {
        self.state.read(|view| purges(view))
    }

    /// The triggers fail only once Raft has stopped, which halts the node anyway.
    async fn scrub(&self) -> Result<(), Cause> {
        let (sealed, sealed_at) = (self.log.seal().await?, Instant::now());
        self.state.compact().await?;
        let compacted_at = Instant::now().into_std();
        loop {
            let metrics = self.raft.metrics().borrow_watched().clone();
            // A new leader may have cut the log short since.
            let through = sealed.min(metrics.last_log_index.unwrap_or(0));
            let snapshot = self.raft.get_snapshot().await.ok().flatten();
            let snapshot_is_clean = snapshot.is_some_and(|it| {
                it.snapshot.taken_at > compacted_at
                    && it.meta.last_log_id.is_some_and(|last| last.index >= through)
            });
            let mut followers = metrics.replication.iter().flat_map(|it| it.values());
            let log_is_needed = sealed_at.elapsed() < limits::SCRUB_FOLLOWER_WAIT
                && followers.any(|matched| matched.is_none_or(|it| it.index < through));
            if !snapshot_is_clean {
                if self.state.applied().index >= through {
                    let _ = self.raft.trigger().snapshot().await;
                }
            } else if let (false, Ok(_none_in_transit)) = (log_is_needed, self.purging.try_write())
            {
                if !self.log.holds_sealed() && !self.state.has_checkpoint_from_before(compacted_at)
                {
                    return Ok(());
                }
                let _ = self.raft.trigger().purge_log(through).await;
            }
            sleep(limits::UPKEEP).await;
        }
    }
}
