//! Taking a task, and holding it.

use std::{sync::Arc, time::Duration};

use blackboard_proto::{
    ClaimTask, RenewClaimRequest, TaskAction, UpdateTask, change::Intent, limits::DEFAULT_LEASE_MS,
};
use futures::future::BoxFuture;
use tokio::{
    sync::watch,
    time::{Instant, sleep},
};

use crate::{
    Case, ClaimToken, Client, Error, Result, Task, Write,
    client::{fresh_id, lifetime_ms},
    retry::patiently,
};

/// Two renewals in a row can then fail.
const RENEWALS_PER_LEASE: u32 = 3;

/// A claim that is made when this is awaited. Made by [`Case::claim`].
///
/// It gives `None` if no task was ready. One that is dropped on its way may leave a claim that
/// nobody holds, which then lapses.
#[must_use = "nothing is claimed until this is awaited"]
#[derive(Debug)]
pub struct Claiming {
    case: Case,
    request: ClaimTask,
    patience: Duration,
}

/// A task that this process holds. Its lease is renewed in the background.
///
/// Dropping it unfinished fails the attempt, so that the task need not wait for the lease to end.
///
/// ```no_run
/// # use blackboard_client::{Change, Client, Expect};
/// # use std::time::Duration;
/// # async fn run(client: Client) -> blackboard_client::Result<()> {
/// while let Some(claim) = client.case("A1001").claim().wait(Duration::from_secs(60)).await? {
///     let report = Change::put(format!("{}.md", claim.task().task_id), Expect::New, "It is late.");
///     claim.complete("Looked it up").and(report).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Claim {
    holding: Holding,
    task: Task,
    lease: Duration,
}

/// What a holder does with a claim. By itself it renews nothing: see [`Client::holding`].
#[derive(Clone, Debug)]
pub struct Holding {
    case: Case,
    token: ClaimToken,
    pub(crate) tenure: Arc<watch::Sender<Tenure>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Tenure {
    /// Since it was made, or last renewed.
    Held(Instant),
    /// It was completed, failed or given back, or is now another process's to renew.
    Over,
    Dropped,
    Lost(Error),
}

impl Claiming {
    pub(crate) fn new(case: Case) -> Self {
        Self {
            case,
            request: ClaimTask { claimant: fresh_id(), ..ClaimTask::default() },
            patience: Duration::ZERO,
        }
    }

    /// Claims this task, and not the next. One that is not ready is a [conflict](crate::Code::Conflict).
    pub fn task(mut self, task_id: u64) -> Self {
        self.request.task_id = task_id;
        self
    }

    /// How long the claim outlasts this process. The default is 15 minutes.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.request.lease_ms = lifetime_ms(Some(lease));
        self
    }

    /// Takes only the tasks that need one of these, or none. The default is all that the agent was
    /// deployed with.
    pub fn capabilities(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request.capabilities = names.into_iter().map(Into::into).collect();
        self
    }

    /// Waits this long for a task to become ready, through any outage.
    pub fn wait(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    async fn run(self) -> Result<Option<Claim>> {
        let (Self { case, request, patience }, operation_id) = (self, fresh_id());
        let claim = |wait_ms| {
            let claim = Intent::ClaimTask(ClaimTask { wait_ms, ..request.clone() });
            case.write([claim.into()]).operation_id(&operation_id).into_future()
        };
        let receipt =
            match patiently(patience, claim, |it| it.as_ref().is_err_and(|it| it.nothing_ready))
                .await
            {
                Err(error) if error.nothing_ready => return Ok(None),
                receipt => receipt?,
            };
        let holding = case.client.holding(*receipt.claim.unwrap_or_default());
        let lease = Some(Duration::from_millis(request.lease_ms)).filter(|it| !it.is_zero());
        let lease = lease.unwrap_or(Duration::from_millis(DEFAULT_LEASE_MS));
        tokio::spawn(holding.clone().keep(lease));
        Ok(Some(Claim { holding, task: *receipt.task.unwrap_or_default(), lease }))
    }
}

impl IntoFuture for Claiming {
    type Output = Result<Option<Claim>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.run())
    }
}

impl Client {
    /// Acts under a claim that was made earlier, or by another process of this agent.
    pub fn holding(&self, token: ClaimToken) -> Holding {
        Holding {
            case: self.case(&token.case_id),
            token,
            tenure: watch::Sender::new(Tenure::Held(Instant::now())).into(),
        }
    }
}

impl Claim {
    /// The task as it was when it was claimed, with the notes of earlier attempts.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// Ends when a renewal finds that the claim is gone. Stop working then.
    pub async fn lost(&self) -> Error {
        let mut tenure = self.holding.tenure.subscribe();
        loop {
            if let Tenure::Lost(error) = &*tenure.borrow_and_update() {
                return error.clone();
            }
            let _ = tenure.changed().await;
        }
    }

    /// Ends when no renewal has got through for a whole lease. If the cluster is well and only this
    /// process is cut off, another may have the task by then.
    pub async fn overdue(&self) {
        loop {
            let Tenure::Held(since) = *self.holding.tenure.borrow() else { break };
            match self.lease.checked_sub(since.elapsed()) {
                Some(left) => sleep(left).await,
                None => return,
            }
        }
        std::future::pending::<()>().await;
    }

    /// Stops renewing, and leaves the claim to whoever gets the token.
    pub fn detach(self) -> ClaimToken {
        self.stop_renewing();
        self.holding.token.clone()
    }

    /// The same, for a claim that is shared. One that is lost stays so.
    pub fn stop_renewing(&self) {
        self.leave(Tenure::Over);
    }

    fn leave(&self, tenure: Tenure) {
        self.holding.tenure.send_if_modified(|it| {
            matches!(it, Tenure::Held(_)) && {
                *it = tenure;
                true
            }
        });
    }
}

impl std::ops::Deref for Claim {
    type Target = Holding;

    fn deref(&self) -> &Holding {
        &self.holding
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.leave(Tenure::Dropped);
    }
}

impl Holding {
    /// The fencing token, for [`Write::under`]. It prints as one word.
    pub fn token(&self) -> &ClaimToken {
        &self.token
    }

    /// Says that work has begun, or goes on after [`block`](Self::block).
    pub fn start(&self) -> Write {
        self.update(TaskAction::Start, "")
    }

    /// Says that it cannot go on for now. The claim stays.
    pub fn block(&self, reason: impl Into<String>) -> Write {
        self.update(TaskAction::Block, reason)
    }

    /// Leaves a note, which any later holder gets with the task.
    pub fn note(&self, text: impl Into<String>) -> Write {
        self.update(TaskAction::Note, text)
    }

    /// Completes the task, or hands it in for its sign-off. What you add with [`Write::and`] is
    /// recorded first, and its findings and artifacts count as the result.
    pub fn complete(&self, summary: impl Into<String>) -> Write {
        self.update(TaskAction::Complete, summary)
    }

    /// Returns the task to the queue, unless this was its last attempt.
    pub fn fail(&self, reason: impl Into<String>) -> Write {
        self.update(TaskAction::Fail, reason)
    }

    /// Returns it at no cost of an attempt.
    pub fn release(&self, note: impl Into<String>) -> Write {
        self.update(TaskAction::Release, note)
    }

    /// Any of those, or a completion that cites earlier results.
    pub fn apply(&self, update: UpdateTask) -> Write {
        let ends = matches!(
            update.action(),
            TaskAction::Complete | TaskAction::Fail | TaskAction::Release
        );
        let write = self.case.write([]).under(&self.token);
        write.ending_in(
            UpdateTask { task_id: self.token.task_id, ..update }.into(),
            ends.then(|| self.tenure.clone()),
        )
    }

    /// Starts the lease anew, and returns when it then ends, in milliseconds since 1970.
    pub async fn renew(&self) -> Result<u64> {
        Ok(self
            .case
            .client
            .call(RenewClaimRequest { claim: Some(self.token.clone()) })
            .await?
            .expires_at_ms)
    }

    fn update(&self, action: TaskAction, text: impl Into<String>) -> Write {
        self.apply(UpdateTask::new(0, action, text))
    }

    async fn keep(self, lease: Duration) {
        let renew = async {
            let mut pause = lease / RENEWALS_PER_LEASE;
            loop {
                sleep(pause).await;
                pause = match self.renew().await {
                    Ok(_) => {
                        self.tenure.send_modify(|tenure| {
                            if let Tenure::Held(since) = tenure {
                                *since = Instant::now();
                            }
                        });
                        lease / RENEWALS_PER_LEASE
                    }
                    Err(error) if error.is_retryable() => Duration::from_millis(100),
                    Err(error) => return error,
                };
            }
        };
        let mut tenure = self.tenure.subscribe();
        let is_dropped = async {
            tenure
                .wait_for(|it| !matches!(it, Tenure::Held(_)))
                .await
                .is_ok_and(|it| *it == Tenure::Dropped)
        };
        tokio::select! {
            biased;
            is_dropped = is_dropped => if is_dropped {
                let _ = self.fail("its holder stopped without finishing it").await;
            },
            error = renew => drop(self.tenure.send_replace(Tenure::Lost(error))),
        }
    }
}
