//! Deploying a manifest: the members of an application, their grants and its limits.

use blackboard_proto::{DeployRequest, DeployResponse, Limits, Manifest, Member};
use prost::Message;

use crate::{
    Fault, View,
    access::Administrator,
    applications::{self, Application},
    audit::Act,
    failure::Failure,
    keys,
    records::Access,
    transaction::Transaction,
    usage::{self, Meter},
    view::Records,
};

pub fn deploy(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &DeployRequest,
) -> Result<Act, Failure> {
    let (tenant, name) = (admin.tenant(state, &request.tenant)?, &request.application);
    let mut application = match Application::named(state, &tenant, name)? {
        Some(application) => application,
        None => applications::add(state, tenant, name, Limits::default())?,
    };
    let new = request.manifest.as_deref().cloned().unwrap_or_default().normalized();
    let old: Option<Manifest> = state.record(&keys::manifest(application.id))?;
    let changed = old.as_ref() != Some(&new);
    if changed {
        account(state, &application, old.as_ref().map_or(0, weight), weight(&new))?;
        replace_members(state, &application, &old.unwrap_or_default().members, &new.members)?;
        state.put(keys::manifest(application.id), &new);
        application.settings.limits = new.limits.unwrap_or_default();
        application.settings.deployment += 1;
        applications::store_settings(state, &application);
    }
    let deployment = application.settings.deployment;
    let detail = format!("deployment {deployment}{}", if changed { "" } else { ", unchanged" });
    Ok(Act::within(&application, DeployResponse { deployment, changed }).saying(detail))
}

/// A token names the deployment since which its agent has been a member. So leaving an agent out
/// revokes all its tokens without a search for them, and naming it again brings none back.
fn replace_members(
    state: &mut Transaction<impl View>,
    application: &Application,
    old: &[Member],
    new: &[Member],
) -> Result<(), Fault> {
    let id = application.id;
    for member in
        old.iter().filter(|old| new.binary_search_by_key(&&old.name, |it| &it.name).is_err())
    {
        state.delete(keys::access(id, &member.name));
        state.delete(keys::member(id, &member.name));
    }
    for member in new {
        let before = application.access_of(state, &member.name)?;
        let since = before.filter(|it| it.person == member.person).map(|it| it.since);
        let access = Access {
            since: since.unwrap_or(application.settings.deployment + 1),
            person: member.person,
            grants: member.grants.clone().unwrap_or_default(),
        };
        state.put(keys::access(id, &member.name), &access);
        state.put(keys::member(id, &member.name), member);
    }
    Ok(())
}

/// A manifest is stored whole, and again member by member.
fn weight(manifest: &Manifest) -> u64 {
    usage::weight(2 * manifest.encoded_len())
}

/// Only the tenant's quota can refuse it, or a full application could not raise its own.
fn account(
    state: &mut Transaction<impl View>,
    application: &Application,
    old_bytes: u64,
    new_bytes: u64,
) -> Result<(), Failure> {
    let mut meter = Meter::load(state, application)?;
    meter.charge_within_tenant(application, usage::bytes(new_bytes.saturating_sub(old_bytes)))?;
    meter.refund(usage::bytes(old_bytes.saturating_sub(new_bytes)));
    meter.store(state);
    Ok(())
}
