//! How the results of administrative verbs look. Those of an agent's are in `blackboard_reports`.

pub mod administration;
pub mod application;
pub mod operations;
pub mod status;

pub use blackboard_reports::{artifacts, cases, coordination, refusal, tasks};
use blackboard_reports::{epoch, expiry, hex, time};
