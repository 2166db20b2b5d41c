//! The machine's entry points, and the table of who may run each operation and what runs.

use blackboard_proto::{
    Answer, Checked, Operation, Outcome, Request, SearchResponse, any_read, any_write,
};
use prost::Message;

use crate::{
    Action, Batch, Caller, Changes, Command, CredentialId, Fault, View, Wake,
    access::Administrator,
    activity, agents, applications,
    audit::{self, Act},
    briefings, cases, connections, deadlines, deployments, erasure, evidence, expiry, exports,
    failure::{Failure, separate},
    feed, findings, followers, keys, levels, listing, mail, merges, openings, pages, plans,
    restore,
    sight::Sight,
    tasks::{claims, views},
    tenants, tokens,
    transaction::Transaction,
    versions,
    view::Records,
};

/// What a batch did.
#[derive(Debug)]
pub struct Applied {
    /// One for each command that carries a request, in order.
    pub outcomes: Vec<Outcome>,
    /// To be stored in one atomic write.
    pub writes: Changes,
    /// To be signalled once the writes are visible.
    pub wakes: Vec<Wake>,
    /// Cluster time after the batch.
    pub time_ms: u64,
    /// The feature level after it.
    pub level: u32,
    /// Whether to keep the state as it then is, to be compared.
    pub checkpoint: bool,
}

/// Runs a batch against `view`, which it leaves unchanged.
pub fn apply(view: &impl View, batch: Batch) -> Result<Applied, Fault> {
    run(view, batch, true)
}

/// The same, where nobody waits for the outcomes: they lack whatever only a caller needs.
pub fn replay(view: &impl View, batch: Batch) -> Result<Applied, Fault> {
    run(view, batch, false)
}

fn run(view: &impl View, batch: Batch, is_awaited: bool) -> Result<Applied, Fault> {
    if batch.version != Batch::VERSION {
        return Err(Fault::Undecodable(format!("a log entry of version {}", batch.version)));
    }
    let mut cluster = view.cluster()?;
    cluster.time_ms = cluster.time_ms.max(batch.time_ms);
    let mut transaction = Transaction::new(view, cluster.time_ms, 2 * batch.encoded_len());
    transaction.put(keys::cluster(), &cluster);
    (transaction.short_of_space, transaction.is_awaited) = (batch.short_of_space, is_awaited);
    let mut checkpoint = false;

    let mut outcomes = Vec::with_capacity(batch.commands.len());
    // Most commands come from the same caller as the one before.
    let mut known: Option<Caller> = None;
    for Command { credential, action } in batch.commands {
        let credential = CredentialId::from_hash(&credential);
        let writes_a_case = matches!(
            &action,
            Some(Action::Request(Request { operation: Some(Operation::Write(_)) }))
        );
        if !writes_a_case || known.as_ref().is_none_or(|it| it.id() != credential) {
            transaction.store_meter();
        }
        match action.ok_or_else(unknown_command)? {
            Action::Request(request) => {
                let operation = request.operation.ok_or_else(unknown_command)?;
                let keeps_access = writes_a_case
                    || matches!(
                        operation,
                        Operation::Capture(_)
                            | Operation::RenewClaim(_)
                            | Operation::Acknowledge(_)
                    );
                let result = transaction.atomically(|state| {
                    restore::check_none(&cluster)?;
                    let caller = match &mut known {
                        Some(caller) if caller.id() == credential => caller,
                        other => other.insert(Caller::load(state, credential)?),
                    };
                    write(state, caller, operation)
                });
                if !keeps_access {
                    known = None;
                }
                outcomes.push(separate(result)?);
            }
            Action::Bootstrap(it) => tenants::bootstrap(&mut transaction, it, credential)?,
            Action::Tick(_) if !cluster.restoring.is_empty() => {}
            Action::Tick(tick) => {
                transaction.steady_ms = tick.steady_ms;
                transaction.atomically(deadlines::sweep)?;
            }
            Action::Level(level) => {
                levels::raise(&mut transaction, level)?;
                cluster = transaction.cluster()?;
            }
            Action::Note(note) => {
                checkpoint |= note.checkpoint;
                audit::note(&mut transaction, credential, note.event)?;
            }
            Action::Restore(step) => {
                restore::run(&mut transaction, step)?;
                (cluster, known) = (transaction.cluster()?, None);
            }
        }
    }
    transaction.store_meter();
    let (Transaction { writes, wakes, .. }, level) =
        (transaction, cluster.level.max(levels::FIRST));
    Ok(Applied { outcomes, writes, wakes, time_ms: cluster.time_ms, level, checkpoint })
}

/// Answers an operation that only reads, as of `view`.
pub fn query(view: &impl View, caller: &Caller, query: &Checked) -> Result<Outcome, Fault> {
    separate(caller.as_in(view, |caller, _| read(view, caller, query.operation())))
}

/// How many administrative acts there have been.
pub fn acts(view: &impl View) -> Result<u64, Fault> {
    Ok(view.cluster()?.acts)
}

/// The latest time stamped in the log.
pub fn cluster_time_ms(view: &impl View) -> Result<u64, Fault> {
    Ok(view.cluster()?.time_ms)
}

/// A handler takes the proof of the right that it needs, so no row can leave out its check.
pub(crate) fn write(
    state: &mut Transaction<impl View>,
    caller: &Caller,
    operation: Operation,
) -> Result<Answer, Failure> {
    match operation {
        Operation::Write(it) => cases::write(state, &caller.agent()?, it),
        Operation::RenewClaim(it) => Ok(claims::renew(state, &caller.agent()?, it)?.into()),
        Operation::MarkMail(it) => Ok(mail::mark(state, &caller.agent()?, it)?.into()),
        Operation::Follow(it) => Ok(followers::follow(state, &caller.agent()?, it)?.into()),
        Operation::Acknowledge(it) => {
            Ok(followers::acknowledge(state, &caller.agent()?, it)?.into())
        }
        Operation::Capture(it) => Ok(evidence::capture(state, caller.host()?, it)?.into()),
        _ => {
            let admin = caller.administrator()?;
            audit::perform(state, admin, &operation, |state| administer(state, admin, &operation))
        }
    }
}

fn administer(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    operation: &Operation,
) -> Result<Act, Failure> {
    let operator = || admin.caller.operator();
    match operation {
        Operation::Deploy(it) => deployments::deploy(state, admin, it),
        Operation::CreateApplication(it) => applications::create(state, admin, it),
        Operation::SetLimits(it) => applications::set_limits(state, admin, it),
        Operation::IssueToken(it) => tokens::issue(state, admin, it),
        Operation::RotateToken(it) => tokens::rotate(state, admin, it),
        Operation::RevokeToken(it) => tokens::revoke(state, admin, it),
        Operation::StartExport(it) => exports::start(state, admin, it),
        Operation::ExtendCase(it) => expiry::extend(state, admin, it),
        Operation::ReleaseClaim(it) => claims::release(state, admin, it),
        Operation::EraseCase(it) => erasure::case(state, admin, it),
        Operation::EraseApplication(it) => erasure::application(state, admin, it),
        Operation::CreateTenant(it) => tenants::create(state, operator()?, it),
        Operation::SetQuota(it) => tenants::set_quota(state, admin, operator()?, it),
        Operation::EraseTenant(it) => erasure::tenant(state, operator()?, it),
        // With no wildcard, an operation that has no row does not compile.
        Operation::Write(_)
        | Operation::RenewClaim(_)
        | Operation::MarkMail(_)
        | Operation::Follow(_)
        | Operation::Acknowledge(_)
        | Operation::Capture(_)
        | any_read!() => Err(unknown_command().into()),
    }
}

fn read(view: &impl View, caller: &Caller, operation: &Operation) -> Result<Answer, Failure> {
    let reader = |case_id| caller.reader(case_id, operation.conversation().unwrap_or(&None));
    let admin = || caller.administrator();
    Ok(match operation {
        Operation::Read(it) => pages::read(view, &reader(Some(&it.case_id))?, it)?.into(),
        Operation::ListCases(it) => listing::readable(view, &reader(None)?, it)?.into(),
        Operation::Poll(it) => feed::poll(view, &reader(feed::case_of(it))?, it)?.into(),
        Operation::GetCase(it) => openings::describe(view, &reader(Some(&it.case_id))?, it)?.into(),
        Operation::ReadArtifact(it) => {
            versions::read(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        Operation::ListArtifacts(it) => {
            versions::list(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        Operation::ListVersions(it) => {
            versions::of_path(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        Operation::PlanMerge(it) => {
            reader(it.merge.as_ref().map(|it| &*it.fork_id))?;
            merges::outline(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        Operation::GetTask(it) => views::get(view, &reader(Some(&it.case_id))?, it)?.into(),
        Operation::ListTasks(it) => views::list(view, &reader(Some(&it.case_id))?, it)?.into(),
        Operation::GetFinding(it) => findings::get(view, &reader(Some(&it.case_id))?, it)?.into(),
        Operation::ListFindings(it) => {
            findings::list(view, &reader(findings::case_of(it))?, it)?.into()
        }
        Operation::GetPlan(it) => plans::get(view, &caller.agent()?, it)?.into(),
        Operation::GetMessage(it) => mail::get(view, &caller.agent()?, it)?.into(),
        Operation::ReadInbox(it) => mail::read(view, &caller.agent()?, it)?.into(),
        Operation::Wait(it) => followers::news(view, &caller.agent()?, it)?.into(),
        Operation::Brief(it) => briefings::brief(view, caller, it)?.into(),
        Operation::CheckIn(it) => briefings::check_in(view, &caller.agent()?, it)?.into(),
        Operation::DiffArtifact(it) => {
            versions::compared(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        // The node adds the hits.
        Operation::Search(it) => Sight::new(view, caller, &it.scope, &it.conversation)
            .map(|_| SearchResponse::default())?
            .into(),
        Operation::GetConnections(it) => {
            connections::get(view, &reader(Some(&it.case_id))?, it)?.into()
        }
        Operation::GetActivity(it) => activity::get(view, &reader(None)?, it)?.into(),
        Operation::ListAgents(_) => agents::list(view, &caller.agent()?)?.into(),
        Operation::Identify(_) => tokens::identify(view, caller)?.into(),
        Operation::GetApplication(it) => applications::get(view, admin()?, it)?.into(),
        Operation::ListApplications(it) => applications::list(view, admin()?, it)?.into(),
        Operation::ListTokens(it) => tokens::list(view, admin()?, it)?.into(),
        Operation::ListStoredCases(it) => listing::stored(view, admin()?, it)?.into(),
        Operation::ReadExport(it) => exports::read(view, admin()?, it)?.into(),
        Operation::ReadAudit(it) => audit::read(view, admin()?, it)?.into(),
        Operation::ListTenants(it) => tenants::list(view, admin()?, it)?.into(),
        any_write!() => unreachable!("{} goes through the log", operation.name()),
    })
}

fn unknown_command() -> Fault {
    Fault::Undecodable("a command in the log".into())
}
