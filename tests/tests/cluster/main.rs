//! Black-box tests: real nodes, reached only through their ports, signals and folders.

mod addresses;
mod cases;
mod credentials;
mod erasure;
mod evidence;
mod failover;
mod fixture;
mod grpc;
mod membership;
mod overload;
mod quotas;
mod retries;
mod revocation;
mod routing;
mod secrets;
mod subscriptions;
mod tls;
