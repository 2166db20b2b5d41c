//! The little that is kept of each agent as it works, and the list of them.

use std::collections::BTreeSet;

use blackboard_proto::{AgentSummary, ListAgentsResponse, Manifest, Member, Role};
use itertools::Itertools;

use crate::{
    ApplicationId, Fault, View,
    access::Agent,
    keys,
    records::{Credential, Standing},
    transaction::Transaction,
    view::Records,
};

pub fn standing(view: &impl View, id: ApplicationId, name: &str) -> Result<Standing, Fault> {
    Ok(view.record(&keys::standing(id, name))?.unwrap_or_default())
}

pub fn update(
    state: &mut Transaction<impl View>,
    id: ApplicationId,
    name: &str,
    change: impl FnOnce(&mut Standing),
) -> Result<(), Fault> {
    let mut standing = standing(state, id, name)?;
    change(&mut standing);
    state.put(keys::standing(id, name), &standing);
    Ok(())
}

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
        let claims = standing(view, application.id, &name)?.claims;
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
    for (key, _) in view.page(keys::holdings(id.0))?.pairs {
        let credential: Credential = view.required(&keys::credential(keys::held(&key)))?;
        if credential.role() == Role::Agent && matches!(credential.reach(view)?, Some(Ok(_))) {
            names.insert(credential.name);
        }
    }
    Ok(names.into_iter().map(|name| Member { name, ..Member::default() }).collect())
}
