//! Administrative acts. Each runs once, and is noted in the log of the tenant that it concerns.

use blackboard_proto::{
    Answer, AuditEvent, Code, Operation, ReadAuditRequest, ReadAuditResponse, Request, Role,
};
use prost::Message;

use crate::{
    CredentialId, Fault, TenantId, View,
    access::Administrator,
    applications::Application,
    failure::{Failure, refusal},
    keys,
    receipts::{self, Content},
    records::{Account, Credential, Tenant},
    transaction::Transaction,
    view::{Records, decode},
};

/// What an act leaves besides its event: a receipt, and perhaps a token or an empty application.
const ACT_BYTES: u64 = 512;
/// However small a tenant's quota of bytes, its acts may take this much: about 100,000 of them.
const LEAST_ROOM_BYTES: u64 = 64 << 20;

/// What an administrative handler returns, so that none can leave the log out.
pub struct Act {
    answer: Answer,
    log: TenantId,
    event: AuditEvent,
    essential: bool,
}

impl Act {
    pub fn new(log: TenantId, answer: impl Into<Answer>) -> Self {
        Self { answer: answer.into(), log, event: AuditEvent::default(), essential: false }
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

    /// An act that ends something passes even when the log is full. There are only so many.
    pub fn essential(self, essential: bool) -> Self {
        Self { essential, ..self }
    }

    pub fn saying(mut self, detail: impl Into<String>) -> Self {
        self.event.detail = detail.into();
        self
    }
}

/// Outside a case, an operation ID belongs to the caller and its content is the whole request.
pub fn perform<'a, V: View>(
    state: &mut Transaction<'a, V>,
    Administrator { caller, tenant }: Administrator,
    operation: &Operation,
    handler: impl FnOnce(&mut Transaction<'a, V>) -> Result<Act, Failure>,
) -> Result<Answer, Failure> {
    let key = keys::caller_receipt(caller.id(), operation.operation_id().unwrap_or_default());
    let mut content = Content::default();
    content.add(Request::from(operation.clone()).encode_to_vec());
    if let Some(answer) = receipts::recall(state, &key, &content)? {
        return Ok(answer);
    }
    let Act { answer, log, event, essential } = handler(state)?;
    tenant.filter(|_| !essential).map_or(Ok(()), |tenant| check_room(state, tenant))?;
    let event = AuditEvent { action: operation.name().into(), ..event };
    record(state, log, (caller.id(), &caller.credential), event)?;
    Ok(receipts::keep(state, key, content, answer))
}

/// Acts cannot be erased, so they have a room of their own, as large as the quota on what can be.
fn check_room(view: &impl View, tenant: &Tenant) -> Result<(), Failure> {
    let (quota, account) =
        (tenant.quota.stored_bytes(), view.required::<Account>(&keys::account(tenant.id()))?);
    if quota > 0 && account.act_bytes >= quota.max(LEAST_ROOM_BYTES) {
        let message = "the tenant's audit log is as large as its quota allows; ask the operator to raise that";
        return Err(refusal(Code::TooLarge, message));
    }
    Ok(())
}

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
    account.act_bytes += ACT_BYTES + event.encoded_len() as u64;
    state.put(keys::account(log), &account);
    state.put(keys::event(log, event.sequence), &event);
    state.update_cluster(|cluster| cluster.acts += 1)
}

/// The node has checked that the token is an operator's.
pub fn note(
    state: &mut Transaction<impl View>,
    id: CredentialId,
    event: AuditEvent,
) -> Result<(), Fault> {
    let actor: Credential = state.record(&keys::credential(id))?.unwrap_or_default();
    record(state, TenantId::CLUSTER, (id, &actor), event)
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
