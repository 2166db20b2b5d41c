//! Who is calling, and what they may do. It is decided here, in order with the writes.
//!
//! A handler takes the proof of the right that it needs, and only a [`Caller`] makes those.

use blackboard_proto::{Code, Conversation, Error, Grants, Quota, Role, TokenState};

use crate::{
    ApplicationId, CredentialId, Fault, TenantId, View,
    applications::Application,
    failure::{Failure, refusal, separate},
    keys,
    records::{Access, Cluster, Credential, Tenant},
    restore,
    view::Records,
};

/// The holder of an active token.
#[derive(Debug)]
pub struct Caller {
    id: CredentialId,
    pub(crate) credential: Credential,
    pub(crate) reach: Reach,
    /// The cluster's count of acts when this was looked up, if it was kept for later calls.
    as_of: Option<u64>,
}

#[derive(Debug)]
pub(crate) enum Reach {
    Operator,
    Administrator(Tenant),
    Host(Application),
    Agent(Application, Grants),
}

/// Proof that the caller is an agent. What it asks for decides which grant it needs.
pub struct Agent<'a> {
    pub application: &'a Application,
    pub name: &'a str,
    pub grants: &'a Grants,
}

/// Proof that the caller may read, within its prefixes, and that its binding holds.
pub struct Reader<'a> {
    pub application: &'a Application,
    pub grants: &'a Grants,
}

/// Proof that the caller is a host of this application.
pub struct Host<'a>(pub &'a Application);

/// Proof that the caller administers one tenant, or as an operator all of them.
#[derive(Clone, Copy)]
pub struct Administrator<'a> {
    pub(crate) caller: &'a Caller,
    /// `None` for an operator.
    pub(crate) tenant: Option<&'a Tenant>,
}

/// Proof that the caller is an operator.
pub struct Operator(());

/// Looks up a token, so that the edge can turn strangers away before they cost anything.
pub fn authenticate(view: &impl View, id: CredentialId) -> Result<Result<Caller, Error>, Fault> {
    let as_of = Some(view.cluster()?.acts);
    separate(Caller::load(view, id).map(|caller| Caller { as_of, ..caller }))
}

/// Whether the cluster has the token, even if it has ended.
pub fn knows_token(view: &impl View, id: CredentialId) -> Result<bool, Fault> {
    view.has(&keys::credential(id))
}

impl Caller {
    pub(crate) fn load(view: &impl View, id: CredentialId) -> Result<Self, Failure> {
        let refused = |cause: &str| {
            refusal(Code::Unauthenticated, format!("{cause}; ask an administrator for a new one"))
        };
        let unknown = || refused("the token is unknown here, or its application was erased");
        let credential: Credential = view.record(&keys::credential(id))?.ok_or_else(unknown)?;
        match credential.reach(view)?.ok_or_else(unknown)? {
            Ok(reach) => Ok(Self { id, credential, reach, as_of: None }),
            Err(TokenState::Expired) => Err(refused("the token has expired")),
            Err(_) => Err(refused("the token was revoked")),
        }
    }

    /// Runs `call` with the caller as `view` has it. That takes no look-up if nothing has changed.
    pub(crate) fn as_in<T>(
        &self,
        view: &impl View,
        call: impl FnOnce(&Self, &Cluster) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let cluster = view.cluster()?;
        restore::check_none(&cluster)?;
        let has_expired =
            self.credential.expires_at_ms.is_some_and(|end_ms| end_ms <= cluster.time_ms);
        match self.is_as_of(cluster.acts) && !has_expired {
            true => call(self, &cluster),
            false => call(&Self::load(view, self.id)?, &cluster),
        }
    }

    /// Whether it was looked up after this many [acts](crate::acts).
    pub fn is_as_of(&self, acts: u64) -> bool {
        self.as_of == Some(acts)
    }

    /// The holder of the admin token that a node was started with, before the cluster is known to
    /// have it. Each operation looks the token up again, so this opens only what needs no state.
    pub fn founder(id: CredentialId) -> Self {
        Self { id, credential: Credential::default(), reach: Reach::Operator, as_of: None }
    }

    /// What stands for the caller in commands and queries.
    pub fn id(&self) -> CredentialId {
        self.id
    }

    /// The tenant whose share of a node the caller uses, and its quota.
    pub fn tenancy(&self) -> (TenantId, Quota) {
        self.reach.tenant().map_or((TenantId::CLUSTER, Quota::default()), |it| (it.id(), it.quota))
    }

    /// Whether the caller is an administrator or an operator.
    pub fn administers(&self) -> bool {
        self.reach.application().is_none()
    }

    /// The application whose cases the caller may use.
    pub fn application(&self) -> Result<ApplicationId, Error> {
        Ok(self.agent()?.application.id)
    }

    /// Its application and its name, if the caller is an agent or a person.
    pub fn member(&self) -> Option<(ApplicationId, &str)> {
        let Reach::Agent(application, _) = &self.reach else { return None };
        Some((application.id, &self.credential.name))
    }

    pub(crate) fn agent(&self) -> Result<Agent<'_>, Error> {
        let Reach::Agent(application, grants) = &self.reach else {
            return Err(denied("only an agent may use cases; use an agent's token"));
        };
        Ok(Agent { application, name: &self.credential.name, grants })
    }

    /// `case_id` is the one case that the call is about, if there is one.
    pub(crate) fn reader(
        &self,
        case_id: Option<&str>,
        conversation: &Option<Conversation>,
    ) -> Result<Reader<'_>, Error> {
        let agent = self.agent()?;
        agent.require(agent.grants.read, "read")?;
        case_id.map_or(Ok(()), |case_id| agent.check_case(case_id))?;
        agent.application.check_binding(conversation)?;
        Ok(Reader { application: agent.application, grants: agent.grants })
    }

    pub(crate) fn host(&self) -> Result<Host<'_>, Error> {
        match &self.reach {
            Reach::Host(application) => Ok(Host(application)),
            _ => Err(denied("only a host may capture evidence; use a host's token")),
        }
    }

    /// Refuses anyone but an administrator or an operator.
    pub(crate) fn administrator(&self) -> Result<Administrator<'_>, Error> {
        match &self.reach {
            Reach::Operator => Ok(Administrator { caller: self, tenant: None }),
            Reach::Administrator(tenant) => {
                Ok(Administrator { caller: self, tenant: Some(tenant) })
            }
            _ => Err(denied("only an administrator may do this; use an admin token")),
        }
    }

    /// Refuses anyone but an operator.
    pub fn operator(&self) -> Result<Operator, Error> {
        match self.reach {
            Reach::Operator => Ok(Operator(())),
            _ => Err(denied("only an operator may do this; use the cluster's admin token")),
        }
    }
}

impl Agent<'_> {
    pub fn require(&self, granted: bool, grant: &str) -> Result<(), Error> {
        if !granted {
            let name = self.name;
            return Err(denied(format!(
                "{name:?} lacks the grant {grant:?}; leave this to an agent that has it"
            )));
        }
        Ok(())
    }

    pub fn check_case(&self, case_id: &str) -> Result<(), Error> {
        if !self.grants.cover(case_id) {
            let (name, first) = (self.name, &self.grants.case_prefixes[0]);
            return Err(denied(format!(
                "the case {case_id:?} is outside the prefixes of {name:?}; use a case under one, such as {first:?}"
            )));
        }
        Ok(())
    }
}

impl Reach {
    pub fn tenant(&self) -> Option<&Tenant> {
        match self {
            Self::Administrator(tenant) => Some(tenant),
            _ => self.application().map(|it| &it.tenant),
        }
    }

    pub fn application(&self) -> Option<&Application> {
        match self {
            Self::Host(application) | Self::Agent(application, _) => Some(application),
            _ => None,
        }
    }
}

impl Credential {
    /// What the token opens, or else how it ended. `None` if what it belongs to was erased.
    pub(crate) fn reach(
        &self,
        view: &impl View,
    ) -> Result<Option<Result<Reach, TokenState>>, Fault> {
        let application = || Application::load(view, ApplicationId(self.application));
        let reach = match self.role() {
            Role::Operator => Some(Reach::Operator),
            Role::Administrator => {
                view.record(&keys::tenant(TenantId(self.tenant)))?.map(Reach::Administrator)
            }
            Role::Host => application()?.map(Reach::Host),
            Role::Agent => match application()? {
                Some(application) => match application.access_of(view, &self.name)? {
                    Some(Access { since, grants, .. }) if since == self.member_since => {
                        Some(Reach::Agent(application, grants))
                    }
                    _ => return Ok(Some(Err(TokenState::Revoked))),
                },
                None => None,
            },
        };
        let expired = match self.expires_at_ms {
            Some(end_ms) => end_ms <= view.cluster()?.time_ms,
            None => false,
        };
        Ok(reach.map(|reach| match (self.revoked, expired) {
            (true, _) => Err(TokenState::Revoked),
            (false, true) => Err(TokenState::Expired),
            (false, false) => Ok(reach),
        }))
    }
}

pub fn denied(message: impl Into<String>) -> Error {
    Error::new(Code::Denied, message)
}
