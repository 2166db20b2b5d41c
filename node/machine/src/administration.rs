//! Tenants, applications and tokens.

use blackboard_proto::{
    Answer, Code, CreateApplicationRequest, CreateApplicationResponse, CreateTenantRequest,
    CreateTenantResponse, DEFAULT_APPLICATION, DEFAULT_TENANT, IssueTokenRequest,
    IssueTokenResponse, Limits, Operation, Request, SetLimitsRequest, SetLimitsResponse,
};
use prost::Message;

use crate::{
    ApplicationId, CredentialId, Fault, View,
    access::Administrator,
    failure::{Failure, refusal},
    keys, limits,
    receipts::{self, Content},
    records::{Application, Case, Cluster, Credential, Number, Tenant},
    transaction::Transaction,
    view::Records,
};

/// The standing case that every application starts with.
const MAIN_CASE: &str = "main";

pub fn bootstrap(
    state: &mut Transaction<impl View>,
    history_id: u64,
    administrator: CredentialId,
) -> Result<(), Fault> {
    let cluster: Cluster = state.required(&keys::cluster())?;
    if cluster.history_id == 0 {
        state.put(keys::cluster(), &Cluster { history_id, ..cluster });
        let tenant = add_tenant(state, DEFAULT_TENANT)?;
        add_application(state, &tenant, DEFAULT_APPLICATION, Limits::default())?;
    }
    let key = keys::credential(administrator);
    if !state.has(&key)? {
        state.put(key, &Credential { administrator: true, ..Credential::default() });
    }
    Ok(())
}

pub fn create_tenant(
    state: &mut Transaction<impl View>,
    caller: Administrator,
    request: &CreateTenantRequest,
) -> Result<Answer, Failure> {
    once(state, caller, &request.operation_id, request.clone(), |state| {
        if state.has(&keys::tenant(&request.tenant))? {
            return Err(taken("tenant", &request.tenant));
        }
        add_tenant(state, &request.tenant)?;
        Ok(CreateTenantResponse {})
    })
}

pub fn create_application(
    state: &mut Transaction<impl View>,
    caller: Administrator,
    request: &CreateApplicationRequest,
) -> Result<Answer, Failure> {
    once(state, caller, &request.operation_id, request.clone(), |state| {
        let tenant = find_tenant(state, &request.tenant)?;
        if state.has(&keys::application_name(tenant.number, &request.application))? {
            return Err(taken("application", &request.application));
        }
        let explicit = request.limits.unwrap_or_default();
        add_application(state, &tenant, &request.application, explicit)?;
        Ok(CreateApplicationResponse { limits: Some(limits::effective(explicit)) })
    })
}

pub fn set_limits(
    state: &mut Transaction<impl View>,
    caller: Administrator,
    request: &SetLimitsRequest,
) -> Result<Answer, Failure> {
    once(state, caller, &request.operation_id, request.clone(), |state| {
        let key =
            keys::application(find_application(state, &request.tenant, &request.application)?);
        let mut application: Application = state.required(&key)?;
        application.limits =
            limits::overlay(application.limits, request.limits.unwrap_or_default());
        state.put(key, &application);
        Ok(SetLimitsResponse { limits: Some(limits::effective(application.limits)) })
    })
}

pub fn issue_token(
    state: &mut Transaction<impl View>,
    caller: Administrator,
    request: &IssueTokenRequest,
) -> Result<Answer, Failure> {
    once(state, caller, &request.operation_id, request.clone(), |state| {
        let application = find_application(state, &request.tenant, &request.application)?.0;
        let key = keys::credential(CredentialId::from_hash(&request.token_sha256));
        if state.has(&key)? {
            return Err(refusal(Code::Conflict, "the token is in use; make a new one at random"));
        }
        let agent = request.agent.clone();
        state.put(key, &Credential { administrator: false, application, agent });
        Ok(IssueTokenResponse {})
    })
}

/// Outside a case, an operation ID belongs to the caller and its content is the whole request.
fn once<'a, V: View, R: Into<Answer>>(
    state: &mut Transaction<'a, V>,
    Administrator(caller): Administrator,
    operation_id: &str,
    request: impl Into<Operation>,
    handler: impl FnOnce(&mut Transaction<'a, V>) -> Result<R, Failure>,
) -> Result<Answer, Failure> {
    let mut content = Content::default();
    content.add(Request::from(request.into()).encode_to_vec());
    receipts::once(state, keys::caller_receipt(caller, operation_id), content, handler)
}

fn add_tenant(state: &mut Transaction<impl View>, name: &str) -> Result<Tenant, Fault> {
    let tenant = Tenant { number: next_number(state)? };
    state.put(keys::tenant(name), &tenant);
    Ok(tenant)
}

fn add_application(
    state: &mut Transaction<impl View>,
    tenant: &Tenant,
    name: &str,
    limits: Limits,
) -> Result<(), Fault> {
    let id = ApplicationId(next_number(state)?);
    state.put(keys::application_name(tenant.number, name), &Number { value: id.0 });
    let main = Case { number: 1, standing: true, updated_at_ms: state.now_ms, ..Case::default() };
    state.put(keys::case(id, MAIN_CASE), &main);
    let application = Application { limits, position: 0, last_case_number: main.number };
    state.put(keys::application(id), &application);
    Ok(())
}

fn next_number(state: &mut Transaction<impl View>) -> Result<u64, Fault> {
    let mut cluster: Cluster = state.required(&keys::cluster())?;
    cluster.last_number += 1;
    state.put(keys::cluster(), &cluster);
    Ok(cluster.last_number)
}

fn find_tenant(view: &impl View, name: &str) -> Result<Tenant, Failure> {
    view.record(&keys::tenant(name))?.ok_or_else(|| missing("tenant", name))
}

fn find_application(view: &impl View, tenant: &str, name: &str) -> Result<ApplicationId, Failure> {
    let key = keys::application_name(find_tenant(view, tenant)?.number, name);
    let number: Number = view.record(&key)?.ok_or_else(|| missing("application", name))?;
    Ok(ApplicationId(number.value))
}

fn missing(noun: &str, name: &str) -> Failure {
    refusal(Code::NotFound, format!("there is no {noun} {name:?}; check the name, or create it"))
}

fn taken(noun: &str, name: &str) -> Failure {
    refusal(Code::Conflict, format!("the {noun} {name:?} exists; use it, or choose another name"))
}
