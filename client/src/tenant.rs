//! An administrator's handle on a tenant.

use blackboard_proto::{
    CreateTenantRequest, EraseTenantRequest, ListApplicationsRequest, ListTenantsRequest,
    ListTokensRequest, ReadAuditRequest, SetQuotaRequest,
};

use crate::{
    Application, ApplicationSummary, AuditEvent, Client, Listing, NewToken, Quota, Result, Role,
    TenantSummary, TokenSummary, client::fresh_id,
};

/// A tenant, which need not exist yet. Made by [`Client::tenant`].
///
/// ```no_run
/// # use blackboard_client::{Profile, Quota};
/// # async fn run() -> blackboard_client::Result<()> {
/// let acme = Profile::find()?.administrator()?.tenant("acme");
/// acme.create().await?;
/// acme.set_quota(Quota { stored_bytes: Some(10 << 30), ..Quota::default() }).await?;
/// let token = acme.issue_administrator_token("platform team").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Tenant {
    pub(crate) client: Client,
    pub(crate) name: String,
}

impl Client {
    /// The tenant with this name. `""` is an administrator's own, and an operator's default one.
    pub fn tenant(&self, name: impl Into<String>) -> Tenant {
        Tenant { client: self.clone(), name: name.into() }
    }

    /// Every tenant for an operator, and their own for an administrator.
    pub fn tenants(&self) -> Listing<TenantSummary> {
        self.list(ListTenantsRequest::default())
    }

    /// The operators' acts that belong to no tenant, after a sequence number.
    pub fn cluster_audit(&self, after_sequence: u64) -> Listing<AuditEvent> {
        self.audit(ReadAuditRequest { tenant: String::new(), cluster: true, after_sequence })
    }

    fn audit(&self, request: ReadAuditRequest) -> Listing<AuditEvent> {
        self.list(request)
    }
}

impl Tenant {
    /// Creates the tenant. This needs an operator.
    pub async fn create(&self) -> Result<()> {
        let request = CreateTenantRequest { operation_id: fresh_id(), tenant: self.name.clone() };
        self.client.call(request).await.map(drop)
    }

    /// Changes what is set in `quota`, and returns the quota in force. This needs an operator.
    pub async fn set_quota(&self, quota: Quota) -> Result<Quota> {
        let (operation_id, tenant) = (fresh_id(), self.name.clone());
        let response =
            self.client.call(SetQuotaRequest { operation_id, tenant, quota: Some(quota) });
        Ok(response.await?.quota.unwrap_or_default())
    }

    /// Erases the tenant with all that it holds, for good. This needs an operator.
    pub async fn erase(&self) -> Result<()> {
        let request = EraseTenantRequest { operation_id: fresh_id(), tenant: self.name.clone() };
        self.client.call(request).await.map(drop)
    }

    /// The tenant's application with this name.
    pub fn application(&self, name: impl Into<String>) -> Application {
        Application { client: self.client.clone(), tenant: self.name.clone(), name: name.into() }
    }

    /// The tenant's applications, in the order of their names.
    pub fn applications(&self) -> Listing<ApplicationSummary> {
        let first = ListApplicationsRequest { tenant: self.name.clone(), ..Default::default() };
        self.client.list(first)
    }

    /// Makes a token that manages this tenant. `name` stands for its holder in the audit log.
    pub fn issue_administrator_token(&self, name: impl Into<String>) -> NewToken {
        NewToken::new(&self.client, Role::Administrator, name.into(), &self.name, "")
    }

    /// The tokens of the tenant and of its applications.
    pub fn tokens(&self) -> Listing<TokenSummary> {
        self.client.tokens(ListTokensRequest { tenant: self.name.clone(), ..Default::default() })
    }

    /// The administrative acts within the tenant, after a sequence number. 0 starts at the first.
    pub fn audit(&self, after_sequence: u64) -> Listing<AuditEvent> {
        let tenant = self.name.clone();
        self.client.audit(ReadAuditRequest { tenant, cluster: false, after_sequence })
    }
}
