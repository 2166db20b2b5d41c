//! Stopping the node from anywhere within it, for a cause that it must not carry on past.

use std::io;

use blackboard_machine::Fault;
use blackboard_proto::{Code, Error};
use tokio::sync::watch;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Fault(#[from] Fault),
    /// An operator has taken the node out of its cluster.
    #[error("the cluster has removed this node")]
    Removed,
    /// The node's settings and its cluster disagree, or Raft has stopped.
    #[error("{0}")]
    Other(String),
}

/// Keeps the first cause, since the later ones are its echoes.
#[derive(Clone, Default)]
pub struct Halt(watch::Sender<Option<Cause>>);

impl Halt {
    pub fn now(&self, cause: impl Into<Cause>) {
        self.0.send_modify(|first| {
            first.get_or_insert(cause.into());
        });
    }

    /// Halts, and returns the error to give Raft.
    pub fn in_raft(&self, fault: Fault) -> io::Error {
        self.now(fault.clone());
        io::Error::other(fault)
    }

    /// Halts, and returns the error to give a caller.
    pub fn in_call(&self, fault: Fault) -> Error {
        self.now(fault);
        Error::new(Code::Unavailable, "the node's storage failed; try another node")
    }

    pub async fn wait(&self) -> Cause {
        let mut causes = self.0.subscribe();
        let cause = causes.wait_for(Option::is_some).await.expect("`self` is a sender");
        cause.clone().expect("it was awaited")
    }
}
