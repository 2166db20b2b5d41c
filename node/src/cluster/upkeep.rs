//! Duties that keep time moving and the log short.

use blackboard_machine::{Command, next_deadline_ms};
use openraft::async_runtime::WatchReceiver;
use tokio::time::{Instant, sleep};

use super::{Cluster, Duty};
use crate::limits;

impl Cluster {
    /// Only applied time expires anything, so an idle leader has to propose some.
    pub(super) async fn keep_deadlines(&self) -> Duty {
        loop {
            let due = self.leads() && {
                let now_ms = self.now_ms();
                self.state.read(|view| next_deadline_ms(view, now_ms))?.is_some()
            };
            let deadline = Instant::now() + limits::LEADER_WAIT;
            if !(due && self.commit(vec![Command::tick()], deadline).await.is_ok()) {
                sleep(limits::UPKEEP).await;
            }
        }
    }

    /// Takes a snapshot each time the log has grown by `every_bytes`, and purges up to the one
    /// before. A follower that is less than that behind still catches up from the log.
    pub(super) async fn keep_log_short(&self, every_bytes: u64) -> Duty {
        let (mut bytes_at_snapshot, mut purgeable) = (0, None);
        // The triggers fail only once Raft has stopped, which halts the node anyway.
        loop {
            sleep(limits::UPKEEP).await;
            let bytes = self.log.appended_bytes();
            if bytes - bytes_at_snapshot >= every_bytes.max(1) {
                bytes_at_snapshot = bytes;
                purgeable = self.raft.metrics().borrow_watched().snapshot;
                let _ = self.raft.trigger().snapshot().await;
            }
            if let (Some(previous), Ok(_none_in_transit)) = (purgeable, self.purging.try_write()) {
                let _ = self.raft.trigger().purge_log(previous.index).await;
                purgeable = None;
            }
        }
    }
}
