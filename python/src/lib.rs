//! The native half of the Python package: retries, failover, subscriptions and leases, from the
//! client crate. Messages cross as the JSON that `/v1` speaks, and the Python half gives them names.
//!
//! Every call is a [`Job`](jobs::Job), which runs on a thread that never takes the GIL.

#![cfg(feature = "module")]

mod claims;
mod client;
mod jobs;
mod messages;
mod subscriptions;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        claims::Holding,
        client::Client,
        jobs::{Batch, Job},
        subscriptions::Subscription,
    };
}
