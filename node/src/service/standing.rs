//! Whether this node should take calls. It should if a read would succeed, so it keeps trying one.

use std::sync::{Arc, atomic::Ordering};

use blackboard_machine::{Command, CredentialId, knows_token};
use blackboard_proto::{Code, Error, Standing};
use tokio::time::{Instant, sleep};

use super::Service;
use crate::{limits, storage::Listener};

impl Service {
    pub fn check_serving(&self) -> Result<(), Error> {
        if self.standing.borrow().serving {
            return Ok(());
        }
        let message = match self.retired.is_cancelled() {
            true => "the node is stopping; try another node",
            false => {
                "the node is catching up, or cannot reach a quorum; try again, or try another node"
            }
        };
        Err(Error::new(Code::Unavailable, message))
    }

    /// Whether it serves, and has the place among the members that it is meant to have. Then stopping
    /// another node leaves a voter to count toward the quorum.
    pub fn is_ready(&self) -> bool {
        self.standing.borrow().serving && self.cluster.is_settled()
    }

    /// Refuses new calls for good. Those under way still finish.
    pub fn retire(&self) {
        self.retired.cancel();
        self.announce();
    }

    pub(super) async fn keep_standing(self: Arc<Self>) {
        let check_contact = async {
            while self.bootstrap(self.administrator).await.is_err() {
                sleep(limits::LEADER_RETRY).await;
            }
            loop {
                self.cluster.has_subscribers.store(self.poll_slots.were_used(), Ordering::Relaxed);
                let checked = self.barrier.wait().await;
                // A full queue of reads says nothing about the quorum.
                if !checked.as_ref().is_err_and(|error| error.code() == Code::Overloaded) {
                    self.cluster.in_touch.store(checked.is_ok(), Ordering::Relaxed);
                    self.announce();
                }
                sleep(if checked.is_ok() { limits::UPKEEP } else { limits::LEADER_RETRY }).await;
            }
        };
        let relay_leadership = async {
            let mut leadership = self.cluster.leadership.subscribe();
            while leadership.changed().await.is_ok() {
                self.announce();
            }
        };
        self.retired
            .run_until_cancelled(async { tokio::join!(check_contact, relay_leadership) })
            .await;
    }

    /// Makes sure that the cluster has its defaults, and knows this node's administrator.
    async fn bootstrap(&self, administrator: CredentialId) -> Result<(), Error> {
        self.barrier.wait().await?;
        if !self.read(|view| knows_token(view, administrator))? {
            let history_id = self.cluster.folder.history_id().unwrap_or_default();
            let command = Command::bootstrap(history_id, rand::random(), administrator);
            self.cluster.commit(vec![command], Instant::now() + limits::LEADER_WAIT).await?;
        }
        Ok(())
    }

    fn announce(&self) {
        let mut served = false;
        let changed = self.standing.send_if_modified(|standing| {
            let term = self.cluster.leadership.borrow().term;
            let now = Standing {
                serving: self.cluster.in_touch.load(Ordering::Relaxed)
                    && !self.retired.is_cancelled(),
                leader: self.cluster.leads(),
                term,
                history_id: self.cluster.folder.history_id().unwrap_or_default(),
            };
            served = standing.serving;
            std::mem::replace(standing, now) != now
        });
        let node = &self.cluster.me.name;
        match (changed, served, self.check_serving()) {
            (true, false, Ok(())) => tracing::info!(node, "serving"),
            (true, true, Err(error)) => {
                tracing::info!(node, "not serving: {}", error.message);
                // Its subscribers find out at once, and move to another node.
                self.wakeups.wake_all();
            }
            _ => {}
        }
    }
}
