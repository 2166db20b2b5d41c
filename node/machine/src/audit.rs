//! Administrative acts. Each runs once, and is noted in the log of the tenant that it concerns.

use blackboard_proto::{
    Answer, AuditEvent, Operation, ReadAuditRequest, ReadAuditResponse, Request, Role, Usage,
};
use prost::Message;

use crate::{
    CredentialId, Fault, TenantId, View,
    access::Administrator,
    applications::Application,
    failure::Failure,
    keys,
    receipts::{self, Content},
    records::{Account, Credential},
    transaction::Transaction,
    usage,
    view::{Records, decode},
};

/// What an administrative handler returns, so that none can leave the log out.
pub struct Act {
    answer: Answer,
    log: TenantId,
    event: AuditEvent,
}

impl Act {
    pub fn new(log: TenantId, answer: impl Into<Answer>) -> Self {
        Self { answer: answer.into(), log, event: AuditEvent::default() }
    }

    pub fn within(application: &Application, answer: impl Into<Answer>) -> Self {
        Self::new(application.tenant.id(), answer).of(&application.settings.name)
    }

    pub fn of(mut self, application: &str) -> Self {
        self.event.application = application.into();
        self
    }

    pub fn on(mut self, subject: impl Into<String>) -> Self {
        self.event.subject = subject.into();
        self
    }

    pub fn saying(mut self, detail: impl Into<String>) -> Self {
        self.event.detail = detail.into();
        self
    }
}

/// Outside a case, an operation ID belongs to the caller and its content is the whole request.
pub fn perform<'a, V: View>(
    state: &mut Transaction<'a, V>,
    Administrator { caller, .. }: Administrator,
    operation: &Operation,
    handler: impl FnOnce(&mut Transaction<'a, V>) -> Result<Act, Failure>,
) -> Result<Answer, Failure> {
    let key = keys::caller_receipt(caller.id(), operation.operation_id().unwrap_or_default());
    let mut content = Content::default();
    content.add(Request::from(operation.clone()).encode_to_vec());
    if let Some(answer) = receipts::recall(state, &key, &content)? {
        return Ok(answer);
    }
    let Act { answer, log, event } = handler(state)?;
    let event = AuditEvent { action: operation.name().into(), ..event };
    record(state, log, (caller.id(), &caller.credential), event)?;
    Ok(receipts::keep(state, key, content, answer))
}

/// It counts toward the tenant's bytes but is never refused, so that a full tenant can still erase.
pub fn record(
    state: &mut Transaction<impl View>,
    log: TenantId,
    (id, actor): (CredentialId, &Credential),
    event: AuditEvent,
) -> Result<(), Fault> {
    let mut account: Account = state.required(&keys::account(log))?;
    account.last_event += 1;
    let event = AuditEvent {
        sequence: account.last_event,
        recorded_at_ms: state.now_ms,
        actor: actor.name.clone(),
        role: Role::into(actor.role()),
        token_id: id.to_string(),
        ..event
    };
    let Usage { stored_bytes, .. } = &mut account.usage;
    *stored_bytes += usage::weight(event.encoded_len());
    state.put(keys::account(log), &account);
    state.put(keys::event(log, event.sequence), &event);
    Ok(())
}

/// The sequence that the running act will get.
pub fn next_sequence(view: &impl View, log: TenantId) -> Result<u64, Fault> {
    Ok(view.required::<Account>(&keys::account(log))?.last_event + 1)
}

pub fn read(
    view: &impl View,
    admin: Administrator,
    request: &ReadAuditRequest,
) -> Result<ReadAuditResponse, Failure> {
    let log = admin.tenant_or_cluster(view, &request.tenant, request.cluster)?;
    let after = keys::event(log, request.after_sequence);
    let page = view.page(keys::after(&after, keys::events(log)))?;
    let events = page.pairs.iter().map(|(_, value)| decode(value));
    let events = events.collect::<Result<Vec<AuditEvent>, _>>()?;
    let next_after_sequence = events.last().filter(|_| page.more).map(|it| it.sequence);
    Ok(ReadAuditResponse { events, next_after_sequence })
}
