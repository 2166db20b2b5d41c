//! The one service behind every surface: authenticate, check, and then write, read or wait.

mod barrier;
mod poll;
mod proposer;
mod shares;
mod standing;
mod wakeups;
mod write;

use std::{sync::Arc, time::Instant};

use blackboard_machine::{self as machine, Caller, CredentialId, Fault};
use blackboard_proto::{Checked, Code, Error, Operation, Outcome, Standing, StatusResponse, Token};
pub use shares::{Shares, Slot};
use tokio::sync::watch;
pub use wakeups::Wakeups;

use self::{barrier::Barrier, proposer::Proposer};
use crate::{cluster::Cluster, limits, monitor, storage::StateView};

pub struct Service {
    pub cluster: Arc<Cluster>,
    /// What clients are told about this node.
    pub standing: watch::Sender<Standing>,
    retired: tokio_util::sync::CancellationToken,
    proposer: Proposer,
    barrier: Barrier,
    wakeups: Arc<Wakeups>,
    poll_slots: Shares,
    /// The admin token that this node was started with.
    administrator: CredentialId,
}

impl Service {
    /// It begins to serve once it is in touch with a quorum that knows `administrator`.
    pub fn start(
        cluster: Arc<Cluster>,
        wakeups: Arc<Wakeups>,
        administrator: CredentialId,
    ) -> Arc<Self> {
        let service = Arc::new(Self {
            standing: watch::Sender::default(),
            retired: Default::default(),
            proposer: Proposer::start(cluster.clone()),
            barrier: Barrier::start(cluster.clone()),
            wakeups,
            poll_slots: Shares::new(limits::WAITING_POLLS),
            administrator,
            cluster,
        });
        tokio::spawn(service.clone().keep_standing());
        service
    }

    /// Finds out whose token this is. The machine checks it again with each operation.
    pub async fn authenticate(&self, token: &Token) -> Result<Caller, Error> {
        let id = CredentialId::of(token);
        let look_up = || self.read(|view| machine::authenticate(view, id));
        if let Ok(caller) = look_up()? {
            return Ok(caller);
        }
        if id == self.administrator {
            return Ok(Caller::operator(id));
        }
        // The token may be newer than this replica.
        self.check_serving()?;
        self.barrier.wait().await?;
        look_up()?
    }

    pub async fn call(&self, caller: &Caller, operation: Operation) -> Outcome {
        let name = operation.name();
        let started = (!matches!(operation, Operation::Poll(_))).then(Instant::now);
        let outcome = self.run(caller, operation).await;
        let code = outcome.as_ref().map_or_else(|error| error.code().as_str_name(), |_| "OK");
        metrics::counter!(monitor::REQUESTS, "operation" => name, "code" => code).increment(1);
        if let Some(started) = started {
            metrics::histogram!(monitor::REQUEST_SECONDS, "operation" => name)
                .record(started.elapsed());
        }
        outcome
    }

    pub async fn status(&self, caller: &Caller) -> Result<StatusResponse, Error> {
        caller.administrator()?;
        Ok(self.cluster.status().await)
    }

    async fn run(&self, caller: &Caller, operation: Operation) -> Outcome {
        let checked = Checked::new(operation)?;
        self.check_serving()?;
        match checked.operation() {
            Operation::Poll(_) => self.poll(caller, checked).await,
            operation if operation.writes() => self.write(caller, checked).await,
            _ => {
                self.barrier.wait().await?;
                self.query(caller, &checked)
            }
        }
    }

    fn query(&self, caller: &Caller, checked: &Checked) -> Outcome {
        self.read(|view| machine::query(view, caller.id(), checked))?
    }

    fn read<T>(&self, reader: impl FnOnce(&StateView) -> Result<T, Fault>) -> Result<T, Error> {
        self.cluster.state.read(reader).map_err(|fault| self.cluster.halt.in_call(fault))
    }
}

fn overloaded(what: &str) -> Error {
    Error::new(Code::Overloaded, format!("too many {what} are waiting; try again shortly"))
}
