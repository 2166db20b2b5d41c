//! The promise *Fenced*: a task has one holder at a time, and a former holder's claim opens nothing.
//!
//! A claim holds until an entry ends it. A lease only says when the cluster writes that entry, so
//! no call compares a time, and every caller sees the end at the same place in the log.

use blackboard_proto::{
    Claim, ClaimTask, Code, Error, Member, ReleaseClaimRequest, ReleaseClaimResponse,
    RenewClaimRequest, RenewClaimResponse, TaskAction, TaskState, UpdateTask, WriteRequest,
    limits::DEFAULT_LEASE_MS,
};
use itertools::Itertools;

use super::{ID_BITS, Tasks, advance, event, holdings::Holdings, updates, views};
use crate::{
    Caller, Fault, View,
    access::{Administrator, Agent, denied},
    applications::Application,
    audit::Act,
    cases, deadlines,
    draft::Draft,
    failure::{Failure, refusal, separate},
    history::History,
    ids::OperationDigest,
    keys,
    records::{Due, Lease, StoredTask},
    transaction::Transaction,
    view::Records,
};

/// Nobody can renew while there is no leader. So a new one lets a lease run this much longer, or its
/// own length if that is less.
const GRACE_MS: u64 = 10_000;

/// What a worker that waits for the next task could get now.
pub struct Claimable {
    /// Those whose tasks it takes, in order. `""` stands for the tasks that need none.
    pub capabilities: Vec<String>,
    /// How many such tasks are ready.
    pub ready: u64,
    /// Whether the write is a retry that has a receipt, and so needs no task.
    pub is_recorded: bool,
}

/// See [`Claimable`].
pub fn claimable(
    view: &impl View,
    caller: &Caller,
    write: &WriteRequest,
) -> Result<Result<Claimable, Error>, Fault> {
    separate(caller.as_in(view, |caller, _| {
        let agent = caller.agent()?;
        agent.require(agent.grants.work, "work")?;
        agent.check_case(&write.case_id)?;
        let history = History::accessible(view, agent.application.id, &write.case_id)?;
        let (tasks @ Tasks(id, case), operation) =
            (Tasks::of(&history), OperationDigest::of(agent.name, &write.operation_id));
        let is_recorded = view.has(&keys::case_receipt(id, case, operation))?;
        let capabilities =
            capabilities(view, &agent, write.claiming().map_or(&[], |it| &it.capabilities))?;
        let ready =
            capabilities.iter().map(|it| tasks.queue(it).count(view)).sum::<Result<_, _>>()?;
        Ok(Claimable { capabilities, ready, is_recorded })
    }))
}

/// In an open application an agent has whichever it names.
pub fn capabilities(
    view: &impl View,
    agent: &Agent,
    named: &[String],
) -> Result<Vec<String>, Failure> {
    let mut all = named.to_vec();
    if !agent.application.is_open() {
        let member: Member = view.required(&keys::member(agent.application.id, agent.name))?;
        if let Some(foreign) = named.iter().find(|it| !member.capabilities.contains(it)) {
            return Err(denied(format!("{:?} lacks the capability {foreign:?}", agent.name)).into());
        }
        all.extend(member.capabilities.into_iter().filter(|_| named.is_empty()));
    }
    Ok(all.into_iter().chain([String::new()]).sorted().dedup().collect())
}

pub fn claim(
    state: &mut Transaction<impl View>,
    draft: &mut Draft,
    request: ClaimTask,
) -> Result<(), Failure> {
    let (tasks, agent) = (Tasks::of(&draft.history), draft.author);
    let mut task = match request.task_id {
        0 => next(state, tasks, &capabilities(state, agent, &request.capabilities)?)?,
        task_id => tasks.named(state, task_id)?,
    };
    if request.task_id > 0 && !task.terms.capability.is_empty() {
        capabilities(state, agent, std::slice::from_ref(&task.terms.capability))?;
    }
    if !task.is_ready() {
        let message =
            format!("task {} is not ready: {}", task.id, views::not_ready(state, tasks, &task)?);
        return Err(refusal(Code::Conflict, message));
    }
    (task.claim, task.holder, task.attempts) =
        (draft.next().0, agent.name.into(), task.attempts + 1);
    task.lease_ms = Some(request.lease_ms).filter(|&it| it > 0).unwrap_or(DEFAULT_LEASE_MS);
    task.expires_at_ms = state.now_ms.saturating_add(task.lease_ms);
    let due_ms = task.expires_at_ms;
    watch(state, &draft.history, &mut task, due_ms);
    let made_in = (draft.conversation_id, draft.next().1);
    Holdings::of(agent.application.id, agent.name).add(state, &mut task, made_in)?;
    let history_id = agent.application.history_id(state.cluster()?.history_id);
    let (case_id, task_id) = (draft.history.case_id.into(), task.id);
    draft.claimed = Some(Claim { case_id, task_id, revision: task.claim, history_id }.into());
    advance(
        state,
        draft,
        task,
        TaskState::Claimed,
        event(UpdateTask::new(task_id, TaskAction::Claim, "")),
    )
}

fn next(view: &impl View, tasks: Tasks, capabilities: &[String]) -> Result<StoredTask, Failure> {
    let mut firsts = Vec::new();
    for capability in capabilities {
        firsts.extend(tasks.queue(capability).from(view, 0).next().transpose()?);
    }
    let message =
        "no task is ready for the agent's capabilities; wait for one, or list the tasks to see why";
    let rank = firsts
        .into_iter()
        .min()
        .ok_or_else(|| Error { nothing_ready: true, ..Error::new(Code::NotFound, message) })?;
    Ok(tasks.known(view, rank % (1 << ID_BITS))?)
}

/// The task that `agent` holds under `claim`, whose case has this history. Every way to be wrong gets
/// the same answer.
fn held(
    state: &Transaction<impl View>,
    agent: &Agent,
    history: &History,
    claim: &Claim,
) -> Result<StoredTask, Failure> {
    if claim.history_id != agent.application.history_id(state.cluster()?.history_id) {
        let message = "the claim is from another cluster or application, or from before this one was rebuilt; claim again";
        return Err(refusal(Code::HistoryChanged, message));
    }
    let is_open =
        agent.grants.cover(&claim.case_id) && history.head.check_access(state.now_ms).is_ok();
    let is_held = |task: &StoredTask| {
        is_open
            && task.state().is_held()
            && task.claim == claim.revision
            && task.holder == agent.name
    };
    Tasks::of(history).find(state, claim.task_id)?.filter(is_held).ok_or_else(lost)
}

/// Refuses a write whose author no longer has the claim.
pub fn check(state: &Transaction<impl View>, draft: &Draft, claim: &Claim) -> Result<(), Failure> {
    let is_elsewhere = claim.case_id != draft.history.case_id;
    let other =
        is_elsewhere.then(|| History::load(state, draft.history.application, &claim.case_id));
    held(state, draft.author, other.transpose()?.as_ref().unwrap_or(&draft.history), claim)
        .map(drop)
}

pub fn lost() -> Failure {
    refusal(
        Code::ClaimLost,
        "the claim has ended, or is not this agent's; stop working on the task",
    )
}

/// The deadline stays where it is, and moves on when it comes due.
pub fn renew(
    state: &mut Transaction<impl View>,
    agent: &Agent,
    request: RenewClaimRequest,
) -> Result<RenewClaimResponse, Failure> {
    agent.require(agent.grants.work, "work")?;
    let claim = request.claim.unwrap_or_default();
    let history = History::load(state, agent.application.id, &claim.case_id)?;
    let mut task = held(state, agent, &history, &claim)?;
    task.expires_at_ms = state.now_ms.saturating_add(task.lease_ms);
    Tasks::of(&history).store(state, &mut task, &mut Vec::new())?;
    Ok(RenewClaimResponse { lease_ms: task.lease_ms, expires_at_ms: task.expires_at_ms })
}

/// A lease's deadline has come.
pub fn review(
    state: &mut Transaction<impl View>,
    application: &Application,
    Lease { case_id, task_id }: Lease,
) -> Result<(), Fault> {
    let history = History::load(state, application.id, &case_id)?;
    if history.head.erased {
        return Ok(());
    }
    let (tasks, now_ms) = (Tasks::of(&history), state.now_ms);
    let mut task = tasks.known(state, task_id)?;
    let grace_ms = task.lease_ms.min(GRACE_MS).saturating_sub(state.steady_ms);
    let end_ms = task.expires_at_ms.max(now_ms.saturating_add(grace_ms));
    if end_ms > now_ms {
        watch(state, &history, &mut task, end_ms);
        return tasks.store(state, &mut task, &mut Vec::new());
    }
    let lapse = UpdateTask::new(
        task_id,
        TaskAction::Lapse,
        format!("the lease of {} ran out", task.holder),
    );
    let lapsed = cases::write_unasked(state, application, history, |state, draft| {
        updates::give_back(state, draft, task, lapse)
    });
    separate(lapsed)?.map_err(|error| Fault::Damaged(format!("a claim could not lapse ({error})")))
}

pub fn release(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &ReleaseClaimRequest,
) -> Result<Act, Failure> {
    let application = admin.application(state, &request.tenant, &request.application)?;
    let history = History::accessible(state, application.id, &request.case_id)?;
    let task = Tasks::of(&history).named(state, request.task_id)?;
    if !task.state().is_held() {
        return Err(task.cannot("be released"));
    }
    let note = format!("an administrator took it from {}", task.holder);
    let release = UpdateTask::new(task.id, TaskAction::Release, note);
    cases::write_unasked(state, &application, history, |state, draft| {
        updates::give_back(state, draft, task, release)
    })?;
    let act = Act::within(&application, ReleaseClaimResponse {}).on(&request.case_id);
    Ok(act.saying(format!("task {}", request.task_id)))
}

/// The caller stores `task`.
pub fn end(
    state: &mut Transaction<impl View>,
    history: &History,
    task: &mut StoredTask,
) -> Result<(), Fault> {
    deadlines::cancel(state, task.due_ms, history.application.0, &due(history, task));
    Holdings::of(history.application, &task.holder).remove(state, task)?;
    (task.claim, task.holding, task.lease_ms, task.expires_at_ms, task.due_ms) = Default::default();
    Ok(())
}

fn watch(
    state: &mut Transaction<impl View>,
    history: &History,
    task: &mut StoredTask,
    due_ms: u64,
) {
    task.due_ms = due_ms;
    deadlines::schedule(state, due_ms, history.application.0, due(history, task));
}

fn due(history: &History, task: &StoredTask) -> Due {
    Due::Lease(Lease { case_id: history.case_id.into(), task_id: task.id })
}
