//! Erasing a case, an application or a tenant. Access ends here, at once, whatever the size. The
//! records go afterwards, in `purge`, and the node then clears them out of its files.

use blackboard_proto::{
    Code, DEFAULT_APPLICATION, DEFAULT_TENANT, Entry, EraseApplicationRequest,
    EraseApplicationResponse, EraseCaseRequest, EraseCaseResponse, EraseTenantRequest,
    EraseTenantResponse, Erasure, Limits, Usage, entry::Body,
};

use crate::{
    Fault, TenantId, View, Wake,
    access::{Administrator, Operator},
    applications::{self, Application},
    audit::Act,
    expiry,
    failure::{Failure, refusal},
    ids::{CaseNumber, Position},
    keys, purge,
    records::{Case, Settings},
    revisions, tenants,
    transaction::Transaction,
    usage,
    view::Records,
};

pub fn case(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &EraseCaseRequest,
) -> Result<Act, Failure> {
    let application = admin.application(state, &request.tenant, &request.application)?;
    let case = expiry::written(state, application.id, &request.case_id)?;
    let is_new = !case.erased;
    let forks = keys::forks(application.id, CaseNumber(case.number));
    if let Some(fork) = state.scan(forks).next().filter(|_| !request.with_forks) {
        let message = format!(
            "the case has forks that show its content, such as {:?}; erase it with its forks",
            keys::forked(&fork?.0)
        );
        return Err(refusal(Code::Conflict, message));
    }
    close_case(state, &application, &request.case_id)?;
    let act = Act::within(&application, EraseCaseResponse {}).on(&request.case_id);
    Ok(act.saying(if request.with_forks { "with its forks" } else { "" }).essential(is_new))
}

/// Leaves a head that keeps the ID closed, and an entry that tells those who follow a prefix. Its
/// forks can no longer be read, and the purge closes them in turn.
pub fn close_case(
    state: &mut Transaction<impl View>,
    application: &Application,
    case_id: &str,
) -> Result<(), Fault> {
    let (id, now_ms) = (application.id, state.now_ms);
    let mut case: Case = state.required(&keys::case(id, case_id))?;
    if case.erased {
        return Ok(());
    }
    if let Some(origin) = &case.origin {
        let parent: Case = state.required(&keys::case(id, &origin.parent_id))?;
        state.delete(keys::fork(id, CaseNumber(parent.number), case_id));
    }
    if !application.settings.has_erased_cases {
        state.put(
            keys::settings(id),
            &Settings { has_erased_cases: true, ..application.settings.clone() },
        );
        state.wakes.push(Wake::Tenant(application.tenant.id()));
    }
    expiry::set(state, id, case_id, &mut case, None);
    revisions::hand_on(state, id, &mut case);
    for records in keys::of_case(id, CaseNumber(case.number)) {
        purge::schedule(state, records)?;
    }
    usage::refund(state, application, Usage { stored_bytes: case.stored_bytes, cases: 1 })?;

    let mut counters = application.counters(state)?;
    counters.position += 1;
    let (position, revision) = (counters.position, case.revision + 1);
    let notice = Entry {
        case_id: case_id.into(),
        revision,
        position,
        recorded_at_ms: now_ms,
        body: Some(Body::Erasure(Erasure {})),
        ..Entry::default()
    };
    let head = Case { revision, updated_at_ms: now_ms, erased: true, ..Case::default() };
    state.put(keys::entry(id, Position(position)), &notice);
    state.put(keys::erased(id, Position(position)), &notice);
    state.put(keys::case(id, case_id), &head);
    state.put(keys::counters(id), &counters);
    let positions = position..position + 1;
    state.wakes.push(Wake::Case { application: id, case_id: notice.case_id, positions });
    Ok(())
}

/// A cluster always has its default application, so an empty one takes that one's place.
pub fn application(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &EraseApplicationRequest,
) -> Result<Act, Failure> {
    let application = admin.application(state, &request.tenant, &request.application)?;
    usage::refund(state, &application, application.counters(state)?.usage)?;
    state.delete(keys::application_name(application.tenant.id(), &request.application));
    purge::application(state, application.id)?;
    state.wakes.push(Wake::Tenant(application.tenant.id()));
    if application.is_default() {
        applications::add(
            state,
            application.tenant.clone(),
            DEFAULT_APPLICATION,
            Limits::default(),
        )?;
    }
    Ok(Act::within(&application, EraseApplicationResponse {}).essential(!application.is_default()))
}

pub fn tenant(
    state: &mut Transaction<impl View>,
    _: Operator,
    request: &EraseTenantRequest,
) -> Result<Act, Failure> {
    let id = tenants::find(state, &request.tenant)?.id();
    for key in [keys::tenant_name(&request.tenant), keys::tenant(id), keys::account(id)] {
        state.delete(key);
    }
    for records in keys::of_tenant(id) {
        purge::schedule(state, records)?;
    }
    state.wakes.push(Wake::Tenant(id));
    if request.tenant == DEFAULT_TENANT {
        tenants::add_default(state)?;
    }
    Ok(Act::new(TenantId::CLUSTER, EraseTenantResponse {}).on(&request.tenant))
}
