//! What an application and its tenant store, and the quotas on that.

use blackboard_proto::{Code, Error, Usage};

use crate::{
    Fault, View,
    applications::Application,
    failure::Failure,
    keys,
    records::{Account, Counters, Tenant},
    transaction::Transaction,
    view::Records,
};

/// What a record costs beyond its own bytes: its key, its receipt and its place in an index.
const OVERHEAD_BYTES: u64 = 128;

/// What a record of this size counts for.
pub fn weight(bytes: usize) -> u64 {
    bytes as u64 + OVERHEAD_BYTES
}

pub fn bytes(stored_bytes: u64) -> Usage {
    Usage { stored_bytes, cases: 0 }
}

/// Adds to what is stored, unless that passes a quota. The caller stores `counters`.
pub fn charge(
    state: &mut Transaction<impl View>,
    application: &Application,
    counters: &mut Counters,
    added: Usage,
) -> Result<(), Failure> {
    let limits = &application.settings.limits;
    let most = Usage { stored_bytes: limits.max_stored_bytes(), cases: limits.max_cases() };
    add(&mut counters.usage, added, most, ["application", "an administrator"])?;
    charge_tenant(state, &application.tenant, added)
}

pub fn charge_tenant(
    state: &mut Transaction<impl View>,
    tenant: &Tenant,
    added: Usage,
) -> Result<(), Failure> {
    let mut account: Account = state.required(&keys::account(tenant.id()))?;
    let most = Usage { stored_bytes: tenant.quota.stored_bytes(), cases: tenant.quota.cases() };
    add(&mut account.usage, added, most, ["tenant", "the operator"])?;
    state.put(keys::account(tenant.id()), &account);
    Ok(())
}

pub fn refund(
    state: &mut Transaction<impl View>,
    application: &Application,
    freed: Usage,
) -> Result<(), Fault> {
    let mut counters = application.counters(state)?;
    let mut account: Account = state.required(&keys::account(application.tenant.id()))?;
    for usage in [&mut counters.usage, &mut account.usage] {
        usage.stored_bytes = usage.stored_bytes.saturating_sub(freed.stored_bytes);
        usage.cases = usage.cases.saturating_sub(freed.cases);
    }
    state.put(keys::counters(application.id), &counters);
    state.put(keys::account(application.tenant.id()), &account);
    Ok(())
}

fn add(usage: &mut Usage, added: Usage, most: Usage, [owner, who]: [&str; 2]) -> Result<(), Error> {
    for (used, added, most, unit) in [
        (&mut usage.cases, added.cases, most.cases, "cases"),
        (&mut usage.stored_bytes, added.stored_bytes, most.stored_bytes, "stored bytes"),
    ] {
        *used += added;
        if added > 0 && most > 0 && *used > most {
            let message = format!(
                "this would pass the {owner}'s quota of {most} {unit}; have some cases erased, \
                 or ask {who} to raise it"
            );
            return Err(Error::new(Code::TooLarge, message));
        }
    }
    Ok(())
}
