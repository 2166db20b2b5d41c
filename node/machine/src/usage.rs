//! What an application and its tenant store, and the quotas on that.

use blackboard_proto::{Code, Error, Usage};

use crate::{
    ApplicationId, Fault, TenantId, View,
    applications::Application,
    keys,
    records::{Account, Counters},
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

/// The two records that change with everything that an application stores.
#[derive(Clone, Copy)]
pub struct Meter {
    owners: (ApplicationId, TenantId),
    pub counters: Counters,
    account: Account,
}

impl Meter {
    pub fn load(view: &impl View, application: &Application) -> Result<Self, Fault> {
        let owners = (application.id, application.tenant.id());
        let account = view.required(&keys::account(owners.1))?;
        Ok(Self { owners, counters: application.counters(view)?, account })
    }

    pub fn store(self, state: &mut Transaction<impl View>) {
        state.put(keys::counters(self.owners.0), &self.counters);
        state.put(keys::account(self.owners.1), &self.account);
    }

    /// Adds to what is stored, unless that passes a quota.
    pub fn charge(&mut self, application: &Application, added: Usage) -> Result<(), Error> {
        let limits = &application.settings.limits;
        let most = Usage { stored_bytes: limits.max_stored_bytes(), cases: limits.max_cases() };
        check(self.counters.usage, added, most, ["application", "an administrator"])?;
        self.charge_within_tenant(application, added)
    }

    /// The same, whatever the application's own quota.
    pub fn charge_within_tenant(
        &mut self,
        application: &Application,
        added: Usage,
    ) -> Result<(), Error> {
        let quota = &application.tenant.quota;
        let most = Usage { stored_bytes: quota.stored_bytes(), cases: quota.cases() };
        check(self.account.usage, added, most, ["tenant", "the operator"])?;
        self.add(added);
        Ok(())
    }

    /// The same, whatever any quota.
    pub fn add(&mut self, added: Usage) {
        self.change(added, u64::saturating_add);
    }

    pub fn refund(&mut self, freed: Usage) {
        self.change(freed, u64::saturating_sub);
    }

    fn change(&mut self, by: Usage, combine: impl Fn(u64, u64) -> u64) {
        for usage in [&mut self.counters.usage, &mut self.account.usage] {
            usage.stored_bytes = combine(usage.stored_bytes, by.stored_bytes);
            usage.cases = combine(usage.cases, by.cases);
        }
    }
}

pub fn refund(
    state: &mut Transaction<impl View>,
    application: &Application,
    freed: Usage,
) -> Result<(), Fault> {
    let mut meter = Meter::load(state, application)?;
    meter.refund(freed);
    meter.store(state);
    Ok(())
}

fn check(used: Usage, added: Usage, most: Usage, [owner, who]: [&str; 2]) -> Result<(), Error> {
    for (used, added, most, unit) in [
        (used.cases, added.cases, most.cases, "cases"),
        (used.stored_bytes, added.stored_bytes, most.stored_bytes, "stored bytes"),
    ] {
        if added > 0 && most > 0 && used + added > most {
            let message = format!(
                "this would pass the {owner}'s quota of {most} {unit}; have some cases erased, \
                 or ask {who} to raise it"
            );
            return Err(Error::new(Code::TooLarge, message));
        }
    }
    Ok(())
}
