//! The load that `make bench` puts on each system, and `blackboard bench` on an operator's cluster.
//!
//! An [`Agent`] is a closed loop over a [`Connection`]: it makes its next call when the last has
//! returned. `loops` keeps agents going, a [`Meter`] counts and times them, and a `ledger` checks that
//! what was acknowledged is there.

mod agent;
pub mod connection;
pub mod figures;
pub mod ledger;
mod loops;
mod meter;

pub use agent::Agent;
pub use connection::Connection;
pub use loops::{keep_appending, keep_reading, keep_waking};
pub use meter::{Meter, Tasks, beside};

/// The size of an observation, where a workload names no other.
pub const USUAL_BYTES: usize = 512;
