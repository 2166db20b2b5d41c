//! Duties that keep time moving, the log short, and the cluster's feature level and space current.

use std::sync::atomic::Ordering;

use blackboard_machine::{Batch, Command, next_deadline_ms};
use openraft::async_runtime::WatchReceiver;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep},
};

use super::{Cluster, Duty, space::Disk};
use crate::limits;

impl Cluster {
    /// Only applied time expires anything, so an idle leader has to propose some. A tick says how long
    /// leases could be renewed without a break, and so is never forwarded to another leader.
    pub(super) async fn keep_deadlines(&self) -> Duty {
        let (mut term, mut steady_since, mut last_look) = (0, Instant::now(), Instant::now());
        loop {
            let (now, current_term) = (Instant::now(), self.leadership.borrow().term);
            let takes_writes = self.leads() && self.in_touch.load(Ordering::Relaxed);
            if !takes_writes || term != current_term || now - last_look > limits::STALL {
                (term, steady_since) = (current_term, now);
            }
            last_look = now;
            let due = self.leads() && {
                let now_ms = self.now_ms();
                self.state.read(|view| next_deadline_ms(view, now_ms))?.is_some()
            };
            let mut tick =
                Batch::new(0, vec![Command::tick((now - steady_since).as_millis() as u64)]);
            if !(due && matches!(self.append(&mut tick).await, Ok(Some(_)))) {
                sleep(limits::UPKEEP).await;
            }
        }
    }

    /// The leader turns on the highest level that every member, learners too, says it supports.
    pub(super) async fn keep_level(&self) -> Duty {
        loop {
            let level = self.state.applied().level;
            self.options.check_level(level)?;
            if self.leads() && level < self.options.feature_level {
                let (answers, membership) = (self.answers().await, self.membership());
                let supported = |id| {
                    Some(answers.iter().find(|it| it.node_id == id)?.report.as_ref()?.feature_level)
                };
                if let Some(common) =
                    membership.nodes().map(|(&id, _)| supported(id)).min().flatten()
                    && common > level
                    && self
                        .commit(
                            vec![Command::raise_level(common)],
                            Instant::now() + limits::LEADER_WAIT,
                        )
                        .await
                        .is_ok()
                {
                    tracing::info!(node = self.me.name, level = common, "raised the feature level");
                }
            }
            sleep(limits::LEVEL_CHECK).await;
        }
    }

    pub(super) async fn keep_measuring_space(&self) -> Duty {
        loop {
            let (store, reserve_bytes) = (self.folder.store(), self.options.disk_reserve_bytes);
            // A disk that cannot be measured fails the log soon enough.
            if let Ok(Ok(disk)) = spawn_blocking(move || Disk::measure(&store, reserve_bytes)).await
            {
                let before = std::mem::replace(&mut *self.space.own.lock(), disk);
                match (before.is_short(), disk.is_short()) {
                    (false, true) => tracing::warn!(node = self.me.name, "the disk is nearly full"),
                    (true, false) => tracing::info!(node = self.me.name, "the disk has room again"),
                    _ => {}
                }
            }
            sleep(limits::UPKEEP).await;
        }
    }

    /// Takes a snapshot each time the log has grown by so many bytes, and purges up to the one
    /// before. A follower that is less than that behind still catches up from the log.
    pub(super) async fn keep_log_short(&self) -> Duty {
        let every_bytes = self.options.snapshot_every_bytes;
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
