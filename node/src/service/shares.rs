//! A pool that no caller can drain: each may hold half of what the others have left.

use std::sync::Arc;

use blackboard_machine::CredentialId;
use foldhash::HashMap;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Shares(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    capacity: usize,
    taken: usize,
    used: bool,
    by_caller: HashMap<CredentialId, usize>,
}

/// Goes back to the pool when it is dropped.
pub struct Slot {
    shares: Shares,
    caller: CredentialId,
    amount: usize,
}

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Pool { capacity, ..Pool::default() })))
    }

    pub fn taken(&self) -> usize {
        self.0.lock().taken
    }

    /// Whether anything has been held since this was last asked.
    pub fn were_used(&self) -> bool {
        let pool = &mut *self.0.lock();
        std::mem::replace(&mut pool.used, pool.taken > 0)
    }

    pub fn take(&self, caller: CredentialId, amount: usize) -> Option<Slot> {
        let pool = &mut *self.0.lock();
        let own = pool.by_caller.get(&caller).copied().unwrap_or(0);
        if own + amount > pool.capacity - pool.taken {
            return None;
        }
        pool.by_caller.insert(caller, own + amount);
        (pool.taken, pool.used) = (pool.taken + amount, true);
        Some(Slot { shares: self.clone(), caller, amount })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let pool = &mut *self.shares.0.lock();
        pool.taken -= self.amount;
        let own = pool.by_caller.entry(self.caller).or_insert(self.amount);
        *own -= self.amount;
        if *own == 0 {
            pool.by_caller.remove(&self.caller);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn a_greedy_caller_leaves_half_for_the_others() {
        let shares = Shares::new(100);
        let grab =
            |caller| Vec::from_iter(iter::from_fn(|| shares.take(CredentialId([caller; 16]), 1)));
        let held = [grab(1), grab(2)];
        assert_eq!((held[0].len(), held[1].len(), shares.taken()), (50, 25, 75));
        drop(held);
        assert_eq!(grab(2).len(), 50);
    }
}
