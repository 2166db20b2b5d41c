//! Black-box tests: real nodes, reached only through their ports, signals and folders.

mod cases;
mod failover;
mod fixture;
mod grpc;
mod membership;
mod retries;
mod routing;
mod secrets;
mod subscriptions;
