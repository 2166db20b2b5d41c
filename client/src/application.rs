//! An administrator's handle on an application.

use std::time::Duration;

use blackboard_proto::{
    CreateApplicationRequest, DeployRequest, DeployResponse, EraseApplicationRequest,
    EraseCaseRequest, ExtendCaseRequest, GetApplicationRequest, GetApplicationResponse,
    ListStoredCasesRequest, ListTokensRequest, ReadExportRequest, ReleaseClaimRequest,
    SetLimitsRequest, StartExportRequest,
};

use crate::{
    CaseSummary, Client, Entry, Limits, Listing, Manifest, NewToken, Result, Role, TokenSummary,
    client::{fresh_id, lifetime_ms},
};

/// An application, which need not exist yet. Made by [`Tenant::application`](crate::Tenant).
///
/// ```no_run
/// # use blackboard_client::{Grants, Manifest, Member, Profile};
/// # async fn run() -> blackboard_client::Result<()> {
/// let support = Profile::find()?.administrator()?.tenant("acme").application("support");
/// let grants = Some(Grants { read: true, ..Grants::default() });
/// let writer = Member { name: "writer".into(), grants, ..Member::default() };
/// support.deploy(Manifest { members: vec![writer], ..Manifest::default() }).await?;
/// let token = support.issue_token("writer").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Application {
    pub(crate) client: Client,
    pub(crate) tenant: String,
    pub(crate) name: String,
}

impl Application {
    /// Puts `manifest` in force, and creates the application if need be. Members that it leaves out
    /// lose their tokens.
    pub async fn deploy(&self, manifest: Manifest) -> Result<DeployResponse> {
        let (operation_id, tenant, application) = self.act();
        let manifest = Some(manifest.into());
        self.client.call(DeployRequest { operation_id, tenant, application, manifest }).await
    }

    /// Creates an application that gives every grant to any agent's name, until it is deployed.
    /// Returns the limits in force.
    pub async fn create(&self, limits: Limits) -> Result<Limits> {
        let ((operation_id, tenant, application), limits) = (self.act(), Some(limits.into()));
        let request = CreateApplicationRequest { operation_id, tenant, application, limits };
        Ok(self.client.call(request).await?.limits.unwrap_or_default())
    }

    /// Changes the limits that are set in `limits`, and returns all those in force. A deployed
    /// application refuses this.
    pub async fn set_limits(&self, limits: Limits) -> Result<Limits> {
        let ((operation_id, tenant, application), limits) = (self.act(), Some(limits.into()));
        let request = SetLimitsRequest { operation_id, tenant, application, limits };
        Ok(self.client.call(request).await?.limits.unwrap_or_default())
    }

    /// Its deployment, its manifest and the limits in force.
    pub async fn describe(&self) -> Result<GetApplicationResponse> {
        let (tenant, application) = (self.tenant.clone(), self.name.clone());
        self.client.call(GetApplicationRequest { tenant, application }).await
    }

    /// Erases the application with its cases and tokens, for good. Its name is then free.
    pub async fn erase(&self) -> Result<()> {
        let (operation_id, tenant, application) = self.act();
        self.client
            .call(EraseApplicationRequest { operation_id, tenant, application })
            .await
            .map(drop)
    }

    /// Makes a token for an agent or a person.
    pub fn issue_token(&self, name: impl Into<String>) -> NewToken {
        NewToken::new(&self.client, Role::Agent, name.into(), &self.tenant, &self.name)
    }

    /// Makes a token that captures evidence for any of the agents. Keep it away from models.
    pub fn issue_host_token(&self, name: impl Into<String>) -> NewToken {
        NewToken::new(&self.client, Role::Host, name.into(), &self.tenant, &self.name)
    }

    /// The tokens of its agents, people and hosts.
    pub fn tokens(&self) -> Listing<TokenSummary> {
        let (tenant, application) = (self.tenant.clone(), self.name.clone());
        self.client.tokens(ListTokensRequest { tenant, application, ..Default::default() })
    }

    /// Its cases whose IDs start with `prefix`, in order.
    pub fn cases(&self, prefix: impl Into<String>) -> Listing<CaseSummary> {
        let (tenant, application, prefix) = (self.tenant.clone(), self.name.clone(), prefix.into());
        let first = ListStoredCasesRequest { tenant, application, prefix, ..Default::default() };
        self.client.list(first)
    }

    /// Every entry that a case has now, even if it has expired. The audit log notes this.
    pub async fn export_case(&self, case_id: impl Into<String>) -> Result<Listing<Entry>> {
        let ((operation_id, tenant, application), case_id) = (self.act(), case_id.into());
        let start = StartExportRequest { operation_id, tenant, application, case_id };
        let export_id = self.client.call(start).await?.export_id;
        let first = ReadExportRequest { tenant: self.tenant.clone(), export_id, after_revision: 0 };
        Ok(self.client.list(first))
    }

    /// Keeps a case that has not expired for `lifetime` from now, or with `None` forever. Returns
    /// when it will expire, in milliseconds since 1970.
    pub async fn extend_case(
        &self,
        case_id: impl Into<String>,
        lifetime: Option<Duration>,
    ) -> Result<Option<u64>> {
        let ((operation_id, tenant, application), case_id) = (self.act(), case_id.into());
        let lifetime_ms = lifetime_ms(lifetime);
        let request = ExtendCaseRequest { operation_id, tenant, application, case_id, lifetime_ms };
        Ok(self.client.call(request).await?.expires_at_ms)
    }

    /// Takes a task from its holder, at no cost of an attempt.
    pub async fn release_claim(&self, case_id: impl Into<String>, task_id: u64) -> Result<()> {
        let ((operation_id, tenant, application), case_id) = (self.act(), case_id.into());
        self.client
            .call(ReleaseClaimRequest { operation_id, tenant, application, case_id, task_id })
            .await
            .map(drop)
    }

    /// Erases a case, for good. Its ID stays closed. One that has forks is refused.
    pub async fn erase_case(&self, case_id: impl Into<String>) -> Result<()> {
        self.erase_family(case_id.into(), false).await
    }

    /// Erases a case together with its forks, and theirs.
    pub async fn erase_case_with_forks(&self, case_id: impl Into<String>) -> Result<()> {
        self.erase_family(case_id.into(), true).await
    }

    async fn erase_family(&self, case_id: String, with_forks: bool) -> Result<()> {
        let (operation_id, tenant, application) = self.act();
        let request = EraseCaseRequest { operation_id, tenant, application, case_id, with_forks };
        self.client.call(request).await.map(drop)
    }

    /// The operation ID, the tenant and the application of a new act.
    fn act(&self) -> (String, String, String) {
        (fresh_id(), self.tenant.clone(), self.name.clone())
    }
}
