//! A pool that no tenant can drain, and in which no token can take all of its tenant's part.
//!
//! What a tenant holds and what the calling token holds must together fit in what is still free. So
//! one token gets a third of what the others have left, and a tenant with many tokens gets half.

use std::{hash::Hash, sync::Arc};

use blackboard_machine::{Caller, CredentialId, TenantId};
use foldhash::HashMap;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Shares(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    capacity: usize,
    taken: usize,
    used: bool,
    by_tenant: HashMap<TenantId, usize>,
    by_token: HashMap<CredentialId, usize>,
}

#[derive(Clone, Copy)]
pub struct Holder(TenantId, CredentialId);

/// Goes back to the pool when it is dropped.
pub struct Slot {
    shares: Shares,
    holder: Holder,
    amount: usize,
}

impl Holder {
    pub fn of(caller: &Caller) -> Self {
        Self(caller.tenancy().0, caller.id())
    }
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Pool { capacity, ..Pool::default() })))
    }

    pub fn taken(&self) -> usize {
        self.0.lock().taken
    }

    pub fn taken_by(&self, tenant: TenantId) -> usize {
        self.0.lock().by_tenant.get(&tenant).copied().unwrap_or(0)
    }

    /// Whether anything has been held since this was last asked.
    pub fn were_used(&self) -> bool {
        let pool = &mut *self.0.lock();
        std::mem::replace(&mut pool.used, pool.taken > 0)
    }

    pub fn take(&self, holder: Holder, amount: usize) -> Option<Slot> {
        let (Holder(tenant, token), pool) = (holder, &mut *self.0.lock());
        let held = [pool.by_tenant.get(&tenant), pool.by_token.get(&token)];
        if held.into_iter().flatten().sum::<usize>() + amount > pool.capacity - pool.taken {
            return None;
        }
        *pool.by_tenant.entry(tenant).or_default() += amount;
        *pool.by_token.entry(token).or_default() += amount;
        (pool.taken, pool.used) = (pool.taken + amount, true);
        Some(Slot { shares: self.clone(), holder, amount })
    }
}

impl Slot {
    pub fn amount(&self) -> usize {
        self.amount
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let (Holder(tenant, token), pool) = (self.holder, &mut *self.shares.0.lock());
        pool.taken -= self.amount;
        give_back(&mut pool.by_tenant, tenant, self.amount);
        give_back(&mut pool.by_token, token, self.amount);
    }
}

fn give_back<K: Copy + Eq + Hash>(held: &mut HashMap<K, usize>, owner: K, amount: usize) {
    let own = held.entry(owner).or_insert(amount);
    *own -= amount;
    if *own == 0 {
        held.remove(&owner);
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn a_greedy_token_gets_a_third_and_a_greedy_tenant_half() {
        let shares = Shares::new(300);
        let grab = |tenant, token| {
            let holder = Holder(TenantId(tenant), CredentialId([token; 16]));
            Vec::from_iter(iter::from_fn(|| shares.take(holder, 1)))
        };
        let held = Vec::from_iter((0..100).map(|token| grab(1, token)));
        assert_eq!((held[0].len(), held[1].len(), shares.taken()), (100, 34, 150));
        assert_eq!(grab(2, 200).len(), 50);
        drop(held);
        assert_eq!((grab(2, 200).len(), shares.taken_by(TenantId(1))), (100, 0));
    }
}
