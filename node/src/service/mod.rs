//! The one service behind every surface: authenticate, check, and then write, read or wait.

mod backups;
mod barrier;
mod briefings;
mod claims;
mod differences;
mod merges;
mod operating;
mod poll;
mod proposer;
mod quotas;
mod searches;
mod shares;
mod standing;
mod transit;
mod turns;
mod waits;
mod wakeups;
mod write;

use std::{sync::Arc, time::Instant};

use blackboard_machine::{self as machine, Caller, CredentialId, Fault, TenantId};
use blackboard_proto::{
    Checked, Code, Error, ListAgentsRequest, Operation, Outcome, Standing, Token, Typed,
    change::Intent,
};
use foldhash::HashMap;
use parking_lot::Mutex;
pub use shares::{Holder, Shares, Slot};
use tokio::sync::{Semaphore, watch};
pub use transit::Transit;
pub use wakeups::Wakeups;

use self::{barrier::Barrier, proposer::Proposer, quotas::Rates, turns::Turns};
use crate::{cluster::Cluster, limits, monitor, storage::StateView};

pub struct Service {
    pub cluster: Arc<Cluster>,
    /// What clients are told about this node.
    pub standing: watch::Sender<Standing>,
    pub transit: Transit,
    retired: tokio_util::sync::CancellationToken,
    proposer: Proposer,
    barrier: Barrier,
    wakeups: Arc<Wakeups>,
    lines: claims::Lines,
    rates: Rates,
    turns: Turns,
    poll_slots: Shares,
    read_slots: Shares,
    session_slots: Shares,
    merge_slots: Shares,
    search_slots: Shares,
    ranking: Arc<Semaphore>,
    /// Each is held while the texts of one of its tenant's merges are compared.
    comparing: Mutex<HashMap<TenantId, Arc<tokio::sync::Mutex<()>>>>,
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
            transit: Transit::new(),
            retired: Default::default(),
            proposer: Proposer::start(cluster.clone()),
            barrier: Barrier::start(cluster.clone()),
            wakeups,
            lines: Default::default(),
            rates: Rates::default(),
            turns: Turns::default(),
            poll_slots: Shares::new(limits::WAITING_POLLS),
            read_slots: Shares::new(limits::QUEUED_READS),
            session_slots: Shares::new(limits::SESSIONS),
            merge_slots: Shares::new(limits::MERGES),
            search_slots: Shares::new(limits::SEARCHES),
            ranking: Semaphore::new(limits::RANKING_THREADS).into(),
            comparing: Mutex::default(),
            administrator,
            cluster,
        });
        tokio::spawn(service.clone().keep_standing());
        service
    }

    /// Finds out whose token this is. The machine checks it again with each operation.
    pub async fn authenticate(&self, token: &Token) -> Result<Caller, Error> {
        let id = CredentialId::of(token);
        let known = self.read(|view| machine::knows_token(view, id))?;
        if !known && id == self.administrator {
            return Ok(Caller::founder(id));
        }
        if !known {
            // The token may be newer than this replica.
            self.check_serving()?;
            self.barrier.wait().await?;
        }
        self.look_up(id)
    }

    /// The caller as this replica now has it, for a stream that outlasts its first check.
    pub fn look_up(&self, id: CredentialId) -> Result<Caller, Error> {
        self.read(|view| machine::authenticate(view, id))?
    }

    /// Whether calls are spared looking `caller` up. They are right either way.
    pub fn is_fresh(&self, caller: &Caller) -> bool {
        self.read(|view| machine::acts(view)).is_ok_and(|acts| caller.is_as_of(acts))
    }

    /// A place for a session, and a signal for each time that it should look its caller up again.
    pub fn admit_session(&self, caller: &Caller) -> Result<(Slot, watch::Receiver<()>), Error> {
        self.check_serving()?;
        Ok((
            quotas::stream(&self.session_slots, caller, "sessions")?,
            self.wakeups.watch_tenant(caller.tenancy().0),
        ))
    }

    pub async fn call(&self, caller: &Caller, operation: Operation) -> Outcome {
        let (name, is_write) = (operation.name(), operation.writes());
        let started = (!matches!(operation, Operation::Poll(_)) && operation.patience_ms() == 0)
            .then(Instant::now);
        started.into_iter().for_each(|now| self.cluster.callers.note_call(caller, now));
        let outcome = self.run(caller, operation).await;
        let code = outcome.as_ref().map_or_else(|error| error.code().as_str_name(), |_| "OK");
        metrics::counter!(monitor::REQUESTS, "operation" => name, "code" => code).increment(1);
        if let Some(started) = started {
            self.cluster.traffic.count(is_write);
            metrics::histogram!(monitor::REQUEST_SECONDS, "operation" => name)
                .record(started.elapsed());
        }
        outcome
    }

    async fn run(&self, caller: &Caller, operation: Operation) -> Outcome {
        self.rates.admit(caller)?;
        let checked = Checked::new(operation)?;
        self.check_serving()?;
        match checked.operation() {
            Operation::Poll(_) => self.poll(caller, checked).await,
            // Boxed, because every call in flight would otherwise carry room for these.
            Operation::PlanMerge(it) => Box::pin(self.dry_run(caller, it.clone())).await,
            Operation::Write(it) if let Some(Intent::Merge(merge)) = &it.changes[0].intent => {
                Box::pin(self.merge(caller, it.clone(), merge.clone())).await
            }
            Operation::Wait(it) => Box::pin(self.wait(caller, it.clone())).await,
            Operation::GetMessage(it) if it.wait_ms > 0 => {
                Box::pin(self.wait_for_reply(caller, it.clone())).await
            }
            Operation::ListAgents(_) => Box::pin(self.list_agents(caller)).await,
            Operation::Search(it) => Box::pin(self.search(caller, it.clone())).await,
            Operation::GetConnections(it) => Box::pin(self.connections(caller, it.clone())).await,
            Operation::DiffArtifact(it) => Box::pin(self.diff(caller, it.clone())).await,
            Operation::Brief(it) => Box::pin(self.brief(caller, it.clone())).await,
            Operation::CheckIn(it) => Box::pin(self.check_in(caller, it.clone())).await,
            operation @ Operation::Write(_) if operation.patience_ms() > 0 => {
                Box::pin(self.claim_when_ready(caller, checked)).await
            }
            operation if operation.writes() => self.write(caller, checked).await,
            _ => {
                let _slot = self.admit_read(caller, 1).await?;
                self.query(caller, &checked).await
            }
        }
    }

    /// A place for this many reads, once the replica has all that was acknowledged before the call.
    async fn admit_read(&self, caller: &Caller, reads: usize) -> Result<Slot, Error> {
        let slot =
            self.read_slots.take(Holder::of(caller), reads).ok_or_else(|| overloaded("reads"))?;
        self.barrier.wait().await.map(|()| slot)
    }

    async fn query(&self, caller: &Caller, checked: &Checked) -> Outcome {
        self.read_for(caller, |view| machine::query(view, caller, checked)).await?
    }

    async fn ask<R: Typed>(&self, caller: &Caller, request: R) -> Result<R::Response, Error> {
        R::response(self.query(caller, &Checked::new(request)?).await?)
    }

    async fn list_agents(&self, caller: &Caller) -> Outcome {
        let _slot = self.admit_read(caller, limits::LISTING_READS).await?;
        let mut listed = self.ask(caller, ListAgentsRequest {}).await?;
        self.cluster.add_presence(caller.application()?, &mut listed.agents).await;
        Ok(listed.into())
    }

    /// For a read that may be long.
    async fn read_for<T>(
        &self,
        caller: &Caller,
        reader: impl FnOnce(&StateView) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        self.turns.run(caller.tenancy().0, || self.read(reader)).await
    }

    fn read<T>(&self, reader: impl FnOnce(&StateView) -> Result<T, Fault>) -> Result<T, Error> {
        self.cluster.state.read(reader).map_err(|fault| self.cluster.halt.in_call(fault))
    }
}

fn overloaded(what: &str) -> Error {
    Error::new(
        Code::Overloaded,
        format!("this node has too many {what} under way; try again shortly"),
    )
}
