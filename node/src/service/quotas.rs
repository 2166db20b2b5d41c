//! The parts of a tenant's quota that each node keeps for itself: its rate and its streams.
//!
//! Administrators have a rate of their own and need no stream, so that an agent which has used up
//! the quota cannot keep them from revoking it.

use std::num::NonZero;

use blackboard_machine::{Caller, TenantId};
use blackboard_proto::{Code, Error};
use foldhash::HashMap;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::{Holder, Shares, Slot, overloaded};

/// The tenant, whether it is for administrators, and the rate. With the rate in the key, a call that
/// still has the old quota resets nothing.
type Bucket = (TenantId, bool, NonZero<u32>);

#[derive(Default)]
pub struct Rates(Mutex<HashMap<Bucket, DefaultDirectRateLimiter>>);

impl Rates {
    pub fn admit(&self, caller: &Caller) -> Result<(), Error> {
        let (tenant, quota) = caller.tenancy();
        let Some(rate) = NonZero::new(quota.requests_per_second()) else { return Ok(()) };
        let new = || RateLimiter::direct(Quota::per_second(rate));
        let admitted =
            self.0.lock().entry((tenant, caller.administers(), rate)).or_insert_with(new).check();
        admitted.map_err(|_| over(&format!("{rate} requests a second"), "slow down"))
    }
}

/// A place for one session, or for one waiting subscription.
pub fn stream(pool: &Shares, caller: &Caller, kind: &str) -> Result<Slot, Error> {
    let slot = pool.take(Holder::of(caller), 1).ok_or_else(|| overloaded(kind))?;
    let (tenant, quota) = caller.tenancy();
    match quota.streams() as usize {
        most if most > 0 && !caller.administers() && pool.taken_by(tenant) > most => {
            Err(over(&format!("{most} {kind} on a node"), "close some"))
        }
        _ => Ok(slot),
    }
}

fn over(quota: &str, remedy: &str) -> Error {
    let message =
        format!("the tenant is at its quota of {quota}; {remedy}, or ask the operator to raise it");
    Error::new(Code::Overloaded, message)
}
