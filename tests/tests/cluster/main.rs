//! Black-box tests: real nodes, reached only through their ports, signals and folders.

mod addresses;
mod cases;
mod failover;
mod fixture;
mod grpc;
mod membership;
mod overload;
mod retries;
mod routing;
mod secrets;
mod subscriptions;
