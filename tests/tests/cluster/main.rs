//! Black-box tests: real nodes, reached only through their ports, signals and folders.

mod addresses;
mod artifacts;
mod backups;
mod cases;
mod claims;
mod credentials;
mod disks;
mod erasure;
mod evidence;
mod failover;
mod fixture;
mod formats;
mod grpc;
mod membership;
mod model;
mod monitoring;
mod operations;
mod overload;
mod quotas;
mod retries;
mod revocation;
mod routing;
mod secrets;
mod subscriptions;
mod tls;
mod waits;
