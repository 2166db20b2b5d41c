//! The machine's entry points, and the table of who may run each operation and what runs.

use blackboard_proto::{Checked, Error, Operation, Outcome, ReadResponse};

use prost::Message;

use crate::{
    Action, Batch, Caller, Changes, Command, CredentialId, Fault, View, Wake, administration,
    cases, deadlines,
    failure::{Failure, separate},
    feed, keys,
    records::Cluster,
    transaction::Transaction,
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
}

/// Runs a batch against `view`, which it leaves unchanged.
pub fn apply(view: &impl View, batch: Batch) -> Result<Applied, Fault> {
    if batch.version != Batch::VERSION {
        return Err(Fault::Undecodable(format!("a log entry of version {}", batch.version)));
    }
    let mut cluster: Cluster = view.record(&keys::cluster())?.unwrap_or_default();
    cluster.time_ms = cluster.time_ms.max(batch.time_ms);
    let mut transaction = Transaction::new(view, cluster.time_ms, 2 * batch.encoded_len());
    transaction.put(keys::cluster(), &cluster);

    let mut outcomes = Vec::with_capacity(batch.commands.len());
    // Most commands come from the same caller as the one before.
    let mut known: Option<Caller> = None;
    for Command { credential, action } in batch.commands {
        let credential = CredentialId::from_hash(&credential);
        match action.ok_or_else(unknown_command)? {
            Action::Request(request) => {
                let operation = request.operation.ok_or_else(unknown_command)?;
                let only_writes_a_case = matches!(operation, Operation::Write(_));
                let result = transaction.atomically(|state| {
                    let caller = match known.take().filter(|it| it.id() == credential) {
                        Some(caller) => caller,
                        None => Caller::load(state, credential)?,
                    };
                    let answer = write(state, &caller, operation);
                    // Anything else may change what a caller is allowed.
                    known = only_writes_a_case.then_some(caller);
                    answer
                });
                outcomes.push(separate(result)?);
            }
            Action::Bootstrap(bootstrap) => {
                administration::bootstrap(&mut transaction, bootstrap.history_id, credential)?;
            }
            Action::Tick(_) => deadlines::sweep(&mut transaction)?,
        }
    }
    let Transaction { writes, wakes, now_ms, .. } = transaction;
    Ok(Applied { outcomes, writes, wakes, time_ms: now_ms })
}

/// Answers an operation that only reads, as of `view`.
pub fn query(view: &impl View, caller: CredentialId, query: &Checked) -> Result<Outcome, Fault> {
    separate(read(view, caller, query.operation()))
}

/// The refusal that `command` would meet if it were applied to `view`.
pub fn refusal_of(view: &impl View, command: &Command) -> Result<Option<Error>, Fault> {
    let outcome = apply(view, Batch::new(0, vec![command.clone()]))?.outcomes.pop();
    Ok(outcome.and_then(Result::err))
}

/// The first page of what a stale writer missed: the entries after the revision that it expected,
/// up to the one at which it was refused. There is none for a caller who may not read the case.
///
/// This is no part of [`apply`], because only the node that answers the caller needs it.
pub fn missed_page(
    view: &impl View,
    caller: CredentialId,
    case_id: &str,
    expected_revision: u64,
    current_revision: u64,
) -> Result<Option<ReadResponse>, Fault> {
    let page = Caller::load(view, caller).and_then(|caller| {
        cases::read_between(view, &caller.agent()?, case_id, expected_revision, current_revision)
    });
    Ok(separate(page)?.ok())
}

/// The latest time stamped in the log.
pub fn cluster_time_ms(view: &impl View) -> Result<u64, Fault> {
    Ok(view.record::<Cluster>(&keys::cluster())?.unwrap_or_default().time_ms)
}

type Handled = Result<blackboard_proto::Answer, Failure>;

/// A handler takes the proof of the right that it needs, so no row can leave out its check.
fn write(state: &mut Transaction<impl View>, caller: &Caller, operation: Operation) -> Handled {
    use administration::{create_application, create_tenant, issue_token, set_limits};
    match operation {
        Operation::Write(it) => cases::write(state, &caller.agent()?, it),
        Operation::CreateTenant(it) => create_tenant(state, caller.administrator()?, &it),
        Operation::CreateApplication(it) => create_application(state, caller.administrator()?, &it),
        Operation::SetLimits(it) => set_limits(state, caller.administrator()?, &it),
        Operation::IssueToken(it) => issue_token(state, caller.administrator()?, &it),
        Operation::Read(_) | Operation::ListCases(_) | Operation::Poll(_) => {
            Err(unknown_command().into())
        }
    }
}

fn read(state: &impl View, caller: CredentialId, operation: &Operation) -> Handled {
    let caller = Caller::load(state, caller)?;
    Ok(match operation {
        Operation::Read(it) => cases::read(state, &caller.agent()?, it)?.into(),
        Operation::ListCases(it) => cases::list(state, &caller.agent()?, it)?.into(),
        Operation::Poll(it) => feed::poll(state, &caller.agent()?, it)?.into(),
        write => unreachable!("{} goes through the log", write.name()),
    })
}

fn unknown_command() -> Fault {
    Fault::Undecodable("a command in the log".into())
}
