//! Who is calling, and what they may do. It is decided here, in order with the writes.

use blackboard_proto::{Code, Error};

use crate::{
    ApplicationId, CredentialId, Fault, View,
    failure::{Failure, refusal, separate},
    keys,
    records::Credential,
    view::Records,
};

/// The holder of a token that the cluster knows.
#[derive(Debug)]
pub struct Caller {
    id: CredentialId,
    credential: Credential,
}

/// Proof that the caller is an agent, which may use the cases of its own application.
pub struct Agent<'a> {
    pub application: ApplicationId,
    pub name: &'a str,
}

/// Proof that the caller is an administrator.
#[derive(Clone, Copy)]
pub struct Administrator(pub CredentialId);

/// Looks up a token, so that the edge can turn strangers away before they cost anything.
pub fn authenticate(view: &impl View, id: CredentialId) -> Result<Result<Caller, Error>, Fault> {
    separate(Caller::load(view, id))
}

impl Caller {
    pub(crate) fn load(view: &impl View, id: CredentialId) -> Result<Self, Failure> {
        let message = "this cluster does not know the token; ask its administrator for one";
        let credential = view.record(&keys::credential(id))?;
        Ok(Self {
            id,
            credential: credential.ok_or_else(|| refusal(Code::Unauthenticated, message))?,
        })
    }

    /// The holder of the admin token that a node was started with, before the cluster is known to
    /// have it. Each operation looks the token up again, so this opens only what needs no state.
    pub fn operator(id: CredentialId) -> Self {
        Self { id, credential: Credential { administrator: true, ..Credential::default() } }
    }

    /// What stands for the caller in commands and queries.
    pub fn id(&self) -> CredentialId {
        self.id
    }

    pub(crate) fn agent(&self) -> Result<Agent<'_>, Error> {
        Ok(Agent { application: self.application()?, name: &self.credential.agent })
    }

    /// The application whose cases the caller may use.
    pub fn application(&self) -> Result<ApplicationId, Error> {
        if self.credential.administrator {
            let message = "an administrator's token names no agent; use an agent's token for cases";
            return Err(Error::new(Code::Denied, message));
        }
        Ok(ApplicationId(self.credential.application))
    }

    /// Refuses anyone but an administrator.
    pub fn administrator(&self) -> Result<Administrator, Error> {
        if !self.credential.administrator {
            let message = "only an administrator may do this; use the admin token";
            return Err(Error::new(Code::Denied, message));
        }
        Ok(Administrator(self.id))
    }
}
