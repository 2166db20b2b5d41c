//! The list of an application's agents.

use std::collections::BTreeSet;

use blackboard_proto::{AgentSummary, ListAgentsResponse, Manifest, Member, Role};
use itertools::Itertools;

use crate::{
    ApplicationId, Fault, View, access::Agent, keys, records::Credential,
    tasks::holdings::Holdings, view::Records,
};

/// The node adds their presence.
pub fn list(
    view: &impl View,
    Agent { application, .. }: &Agent,
) -> Result<ListAgentsResponse, Fault> {
    let members = match view.record::<Manifest>(&keys::manifest(application.id))? {
        Some(manifest) => manifest.members,
        None => with_tokens(view, application.id)?,
    };
    let summary = |Member { name, description, person, capabilities, .. }| {
        let claims = Holdings::of(application.id, &name).count(view)?;
        Ok::<_, Fault>(AgentSummary {
            name,
            description,
            person,
            capabilities,
            claims,
            ..Default::default()
        })
    };
    Ok(ListAgentsResponse { agents: members.into_iter().map(summary).try_collect()? })
}

/// As far as one page of tokens shows.
fn with_tokens(view: &impl View, id: ApplicationId) -> Result<Vec<Member>, Fault> {
    let mut names = BTreeSet::new();
    for (key, _) in view.page(keys::tokens_of(id.0))?.pairs {
        let credential: Credential = view.required(&keys::credential(keys::listed_token(&key)))?;
        if credential.role() == Role::Agent && matches!(credential.reach(view)?, Some(Ok(_))) {
            names.insert(credential.name);
        }
    }
    Ok(names.into_iter().map(|name| Member { name, ..Member::default() }).collect())
}
