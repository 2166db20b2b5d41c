//! An administrator's handles.

use blackboard_proto::{
    CreateApplicationRequest, CreateTenantRequest, IssueTokenRequest, SetLimitsRequest,
};

use crate::{Client, Limits, Result, Token};

/// A tenant, which need not exist yet. Made by [`Client::tenant`].
///
/// ```no_run
/// # use blackboard_client::{Limits, Profile};
/// # async fn run() -> blackboard_client::Result<()> {
/// let acme = Profile::find()?.administrator()?.tenant("acme");
/// acme.create().await?;
/// let support = acme.application("support");
/// support.create(Limits { case_observations: Some(1000), ..Limits::default() }).await?;
/// let token = support.issue_token("researcher").await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Tenant {
    client: Client,
    name: String,
}

/// An application, which need not exist yet. Made by [`Tenant::application`].
#[derive(Clone, Debug)]
pub struct Application {
    tenant: Tenant,
    name: String,
}

impl Tenant {
    pub(crate) fn new(client: Client, name: String) -> Self {
        Self { client, name }
    }

    /// Creates the tenant.
    pub async fn create(&self) -> Result<()> {
        let request = CreateTenantRequest { operation_id: fresh_id(), tenant: self.name.clone() };
        self.client.call(request).await.map(drop)
    }

    /// The tenant's application with this name.
    pub fn application(&self, name: impl Into<String>) -> Application {
        Application { tenant: self.clone(), name: name.into() }
    }
}

impl Application {
    /// Creates the application, and returns the limits in force.
    pub async fn create(&self, limits: Limits) -> Result<Limits> {
        let request = CreateApplicationRequest {
            operation_id: fresh_id(),
            tenant: self.tenant.name.clone(),
            application: self.name.clone(),
            limits: Some(limits),
        };
        Ok(self.tenant.client.call(request).await?.limits.unwrap_or_default())
    }

    /// Changes the limits that are set in `limits`, and returns all those in force.
    pub async fn set_limits(&self, limits: Limits) -> Result<Limits> {
        let request = SetLimitsRequest {
            operation_id: fresh_id(),
            tenant: self.tenant.name.clone(),
            application: self.name.clone(),
            limits: Some(limits),
        };
        Ok(self.tenant.client.call(request).await?.limits.unwrap_or_default())
    }

    /// Makes a token for `agent`. The cluster learns only its hash, so it cannot show it again.
    pub async fn issue_token(&self, agent: impl Into<String>) -> Result<Token> {
        let token = Token::from_random(rand::random());
        let request = IssueTokenRequest {
            operation_id: fresh_id(),
            tenant: self.tenant.name.clone(),
            application: self.name.clone(),
            agent: agent.into(),
            token_sha256: token.sha256().into(),
        };
        self.tenant.client.call(request).await?;
        Ok(token)
    }
}

fn fresh_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
