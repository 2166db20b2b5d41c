//! Tenants and their quotas, and what a new cluster starts with.

use blackboard_proto::{
    AuditEvent, CreateTenantRequest, CreateTenantResponse, DEFAULT_APPLICATION, DEFAULT_TENANT,
    Limits, ListTenantsRequest, ListTenantsResponse, Quota, Role, SetQuotaRequest,
    SetQuotaResponse, TenantSummary,
};

use crate::{
    Bootstrap, CredentialId, Fault, TenantId, View, Wake,
    access::{Administrator, Operator, denied},
    applications,
    audit::{self, Act},
    failure::{Failure, missing, taken},
    keys, limits,
    records::{Account, Cluster, Credential, Number, Tenant},
    tokens,
    transaction::Transaction,
    view::{Records, decode},
};

/// What listings and the audit log call an admin token that a node was started with.
const FOUNDER: &str = "node";

impl Tenant {
    pub fn id(&self) -> TenantId {
        TenantId(self.number)
    }
}

impl Administrator<'_> {
    /// The tenant that a request names. Whether another exists is kept from its administrator.
    pub fn tenant(self, view: &impl View, name: &str) -> Result<Tenant, Failure> {
        match self.tenant {
            Some(own) if name.is_empty() || name == own.name => Ok(own.clone()),
            Some(own) => Err(denied(format!(
                "this token administers only the tenant {:?}; leave the tenant out",
                own.name
            )))?,
            None => find(view, if name.is_empty() { DEFAULT_TENANT } else { name }),
        }
    }

    pub fn tenant_or_cluster(
        self,
        view: &impl View,
        name: &str,
        cluster: bool,
    ) -> Result<TenantId, Failure> {
        match cluster {
            true => Ok(self.caller.operator().map(|_| TenantId::CLUSTER)?),
            false => Ok(self.tenant(view, name)?.id()),
        }
    }
}

pub fn find(view: &impl View, name: &str) -> Result<Tenant, Failure> {
    let number: Option<Number> = view.record(&keys::tenant_name(name))?;
    let id = TenantId(number.ok_or_else(|| missing("tenant", name))?.value);
    Ok(view.required(&keys::tenant(id))?)
}

/// A token that has ended stays known, so a node that still has it cannot bring it back.
pub fn bootstrap(
    state: &mut Transaction<impl View>,
    Bootstrap { history_id, secret }: Bootstrap,
    operator: CredentialId,
) -> Result<(), Fault> {
    let cluster = state.cluster()?;
    if cluster.history_id == 0 {
        state.put(keys::cluster(), &Cluster { history_id, ..cluster });
        state.put(keys::secret(), &secret);
        state.put(keys::account(TenantId::CLUSTER), &Account::default());
        add_default(state)?;
    }
    if !state.has(&keys::credential(operator))? {
        let (role, name) = (Role::Operator.into(), FOUNDER.into());
        let credential =
            Credential { role, name, issued_at_ms: state.now_ms, ..Credential::default() };
        tokens::add(state, operator, &credential);
        let event = AuditEvent { action: "start_node".into(), ..AuditEvent::default() };
        audit::record(state, TenantId::CLUSTER, (operator, &credential), event)?;
    }
    Ok(())
}

pub fn add_default(state: &mut Transaction<impl View>) -> Result<(), Fault> {
    let tenant = add(state, DEFAULT_TENANT)?;
    applications::add(state, tenant, DEFAULT_APPLICATION, Limits::default()).map(drop)
}

fn add(state: &mut Transaction<impl View>, name: &str) -> Result<Tenant, Fault> {
    let tenant =
        Tenant { number: state.next_number()?, name: name.into(), quota: Quota::default() };
    state.put(keys::tenant_name(name), &Number { value: tenant.number });
    state.put(keys::tenant(tenant.id()), &tenant);
    state.put(keys::account(tenant.id()), &Account::default());
    Ok(tenant)
}

pub fn create(
    state: &mut Transaction<impl View>,
    _: Operator,
    request: &CreateTenantRequest,
) -> Result<Act, Failure> {
    if state.has(&keys::tenant_name(&request.tenant))? {
        return Err(taken("tenant", &request.tenant));
    }
    add(state, &request.tenant)?;
    Ok(Act::new(TenantId::CLUSTER, CreateTenantResponse {}).on(&request.tenant))
}

pub fn set_quota(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    _: Operator,
    request: &SetQuotaRequest,
) -> Result<Act, Failure> {
    let mut tenant = admin.tenant(state, &request.tenant)?;
    let changes = request.quota.unwrap_or_default();
    tenant.quota = limits::overlay(tenant.quota, changes);
    state.put(keys::tenant(tenant.id()), &tenant);
    state.wakes.push(Wake::Tenant(tenant.id()));
    let response = SetQuotaResponse { quota: Some(tenant.quota) };
    Ok(Act::new(tenant.id(), response).on(tenant.name).saying(limits::describe_quota(changes)))
}

pub fn list(
    view: &impl View,
    admin: Administrator,
    request: &ListTenantsRequest,
) -> Result<ListTenantsResponse, Failure> {
    let visible = match admin.tenant {
        Some(own) => keys::only(keys::tenant_name(&own.name)),
        None => keys::tenant_names(),
    };
    let page = view.page(keys::after(&keys::tenant_name(&request.after_tenant), visible))?;
    let summary = |number: &[u8]| {
        let id = TenantId(decode::<Number>(number)?.value);
        let Tenant { name, quota, .. } = view.required(&keys::tenant(id))?;
        let Account { usage, .. } = view.required(&keys::account(id))?;
        Ok(TenantSummary { name, quota: Some(quota), usage: Some(usage) })
    };
    let tenants = page.pairs.iter().map(|(_, number)| summary(number));
    let tenants = tenants.collect::<Result<Vec<_>, Fault>>()?;
    let next_after_tenant = tenants.last().filter(|_| page.more).map(|it| it.name.clone());
    Ok(ListTenantsResponse { tenants, next_after_tenant })
}
