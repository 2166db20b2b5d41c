//! A pool of slots that no caller can drain: each may hold half of what the others have left.

use blackboard_machine::CredentialId;
use foldhash::HashMap;
use parking_lot::Mutex;

pub struct Shares {
    capacity: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    total: usize,
    used: bool,
    by_caller: HashMap<CredentialId, usize>,
}

/// Goes back to the pool when it is dropped.
pub struct Slot<'a>(&'a Shares, CredentialId);

impl Shares {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, held: Mutex::default() }
    }

    pub fn taken(&self) -> usize {
        self.held.lock().total
    }

    /// Whether any slot has been held since this was last asked.
    pub fn were_used(&self) -> bool {
        let Held { total, used, .. } = &mut *self.held.lock();
        std::mem::replace(used, *total > 0)
    }

    pub fn take(&self, caller: CredentialId) -> Option<Slot<'_>> {
        let Held { total, used, by_caller } = &mut *self.held.lock();
        if by_caller.get(&caller).copied().unwrap_or(0) >= self.capacity - *total {
            return None;
        }
        *by_caller.entry(caller).or_default() += 1;
        (*total, *used) = (*total + 1, true);
        Some(Slot(self, caller))
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let Held { total, by_caller, .. } = &mut *self.0.held.lock();
        *total -= 1;
        let own = by_caller.entry(self.1).or_insert(1);
        *own -= 1;
        if *own == 0 {
            by_caller.remove(&self.1);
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
            |caller| Vec::from_iter(iter::from_fn(|| shares.take(CredentialId([caller; 16]))));
        let held = [grab(1), grab(2)];
        assert_eq!((held[0].len(), held[1].len(), shares.taken()), (50, 25, 75));
        drop(held);
        assert_eq!(grab(2).len(), 50);
    }
}
