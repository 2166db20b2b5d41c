//! Applications: finding, creating and describing them.

use blackboard_proto::{
    ApplicationSummary, Code, Conversation, CreateApplicationRequest, CreateApplicationResponse,
    DEFAULT_APPLICATION, DEFAULT_TENANT, Error, GetApplicationRequest, GetApplicationResponse,
    Grants, Limits, ListApplicationsRequest, ListApplicationsResponse, MAIN_CASE, Manifest,
    SetLimitsRequest, SetLimitsResponse,
};

use crate::{
    ApplicationId, Fault, TenantId, View, Wake,
    access::Administrator,
    audit::Act,
    expiry,
    failure::{Failure, missing, refusal, taken},
    keys, limits,
    receipts::Content,
    records::{Access, Case, Counters, Number, Settings, Tenant},
    transaction::Transaction,
    view::{Records, decode},
};

/// All of an application that only an administrator changes.
#[derive(Debug)]
pub struct Application {
    pub id: ApplicationId,
    pub tenant: Tenant,
    pub settings: Settings,
}

impl Application {
    /// `None` if it was erased, or its tenant was.
    pub fn load(view: &impl View, id: ApplicationId) -> Result<Option<Self>, Fault> {
        let Some(settings) = view.record::<Settings>(&keys::settings(id))? else { return Ok(None) };
        let tenant = view.record(&keys::tenant(TenantId(settings.tenant)))?;
        Ok(tenant.map(|tenant| Self { id, tenant, settings }))
    }

    pub fn named(view: &impl View, tenant: &Tenant, name: &str) -> Result<Option<Self>, Fault> {
        match view.record::<Number>(&keys::application_name(tenant.id(), name))? {
            Some(number) => Self::load(view, ApplicationId(number.value)),
            None => Ok(None),
        }
    }

    pub fn counters(&self, view: &impl View) -> Result<Counters, Fault> {
        view.required(&keys::counters(self.id))
    }

    /// The limits in force.
    pub fn limits(&self) -> Limits {
        limits::effective(self.settings.limits)
    }

    /// Until its first deployment, an application has no members and denies nothing.
    pub fn is_open(&self) -> bool {
        self.settings.deployment == 0
    }

    pub fn is_default(&self) -> bool {
        self.tenant.name == DEFAULT_TENANT && self.settings.name == DEFAULT_APPLICATION
    }

    pub fn access_of(&self, view: &impl View, name: &str) -> Result<Option<Access>, Fault> {
        if self.is_open() {
            let grants = Grants::all();
            return Ok(Some(Access { since: 0, person: false, grants }));
        }
        view.record(&keys::access(self.id, name))
    }

    pub fn check_binding(&self, conversation: &Option<Conversation>) -> Result<(), Error> {
        let current = self.settings.deployment;
        match conversation.as_ref().and_then(|it| it.deployment) {
            Some(bound) if bound != current => Err(Error::new(
                Code::BindingStale,
                format!(
                    "the conversation is bound to deployment {bound}, and the application is now \
                     at {current}; its host must bind it again, or start a new one"
                ),
            )),
            _ => Ok(()),
        }
    }

    /// What its cursors carry. Positions repeat in another cluster, and in a later application of
    /// the same name.
    pub fn history_id(&self, cluster_history_id: u64) -> u64 {
        (cluster_history_id ^ self.settings.salt).max(1)
    }
}

impl Administrator<'_> {
    pub fn application(
        self,
        view: &impl View,
        tenant: &str,
        name: &str,
    ) -> Result<Application, Failure> {
        let tenant = self.tenant(view, tenant)?;
        Application::named(view, &tenant, name)?.ok_or_else(|| missing("application", name))
    }
}

pub fn add(
    state: &mut Transaction<impl View>,
    tenant: Tenant,
    name: &str,
    limits: Limits,
) -> Result<Application, Fault> {
    let id = ApplicationId(state.next_number()?);
    let mut salt = Content::secret(state)?;
    salt.add("salt").add(id.0.to_be_bytes());
    let salt = u128::from_be_bytes(salt.hash()) as u64;
    let settings =
        Settings { tenant: tenant.number, name: name.into(), limits, salt, ..Settings::default() };
    state.put(keys::application_name(tenant.id(), name), &Number { value: id.0 });
    state.put(keys::settings(id), &settings);
    let main = Case { number: 1, standing: true, updated_at_ms: state.now_ms, ..Case::default() };
    state.put(keys::case(id, MAIN_CASE), &main);
    state.put(
        keys::counters(id),
        &Counters { last_case_number: main.number, ..Counters::default() },
    );
    Ok(Application { id, tenant, settings })
}

pub fn create(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &CreateApplicationRequest,
) -> Result<Act, Failure> {
    let (tenant, name) = (admin.tenant(state, &request.tenant)?, &request.application);
    if Application::named(state, &tenant, name)?.is_some() {
        return Err(taken("application", name));
    }
    let explicit = request.limits.as_deref().copied().unwrap_or_default();
    let application = add(state, tenant, name, explicit)?;
    let response = CreateApplicationResponse { limits: Some(application.limits()) };
    Ok(Act::within(&application, response).saying(limits::describe(explicit)))
}

pub fn set_limits(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &SetLimitsRequest,
) -> Result<Act, Failure> {
    let mut application = admin.application(state, &request.tenant, &request.application)?;
    if !application.is_open() {
        let message = "a deployed application has the limits in its files; edit them, and deploy";
        return Err(refusal(Code::Conflict, message));
    }
    let changes = request.limits.as_deref().copied().unwrap_or_default();
    application.settings.limits = limits::overlay(application.settings.limits, changes);
    store_settings(state, &application);
    let response = SetLimitsResponse { limits: Some(application.limits()) };
    Ok(Act::within(&application, response).saying(limits::describe(changes)))
}

/// New settings hold at once: for waiting subscribers, and for cases that expired earlier.
pub fn store_settings(state: &mut Transaction<impl View>, application: &Application) {
    state.put(keys::settings(application.id), &application.settings);
    state.wakes.extend([Wake::Application(application.id), Wake::Tenant(application.tenant.id())]);
    expiry::schedule_erasure(state, application, 0);
}

pub fn get(
    view: &impl View,
    admin: Administrator,
    request: &GetApplicationRequest,
) -> Result<GetApplicationResponse, Failure> {
    let application = admin.application(view, &request.tenant, &request.application)?;
    let manifest: Manifest = view.record(&keys::manifest(application.id))?.unwrap_or_default();
    Ok(GetApplicationResponse {
        deployment: application.settings.deployment,
        manifest: Some(Manifest { limits: Some(application.settings.limits), ..manifest }.into()),
        limits: Some(application.limits()),
    })
}

pub fn list(
    view: &impl View,
    admin: Administrator,
    request: &ListApplicationsRequest,
) -> Result<ListApplicationsResponse, Failure> {
    let tenant = admin.tenant(view, &request.tenant)?.id();
    let after = keys::application_name(tenant, &request.after_application);
    let page = view.page(keys::after(&after, keys::application_names(tenant)))?;
    let summary = |number: &[u8]| {
        let id = ApplicationId(decode::<Number>(number)?.value);
        let Settings { name, deployment, .. } = view.required(&keys::settings(id))?;
        let Counters { usage, .. } = view.required(&keys::counters(id))?;
        Ok(ApplicationSummary { name, deployment, usage: Some(usage) })
    };
    let applications = page.pairs.iter().map(|(_, number)| summary(number));
    let applications = applications.collect::<Result<Vec<_>, Fault>>()?;
    let next_after_application =
        applications.last().filter(|_| page.more).map(|it| it.name.clone());
    Ok(ListApplicationsResponse { applications, next_after_application })
}
