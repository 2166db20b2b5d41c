//! A Blackboard node: one replica of the [machine](blackboard_machine), and the ways to reach it.
//!
//! A request goes one way:
//!
//! ```text
//! grpc ─▶ service ─▶ cluster ─▶ raft ─▶ storage ─▶ machine
//! http ─▶    ▲          │                  │
//!            │          └─▶ peers          │
//!            └────── replies, wake-ups ────┘
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `grpc` | The client port: tokens, unary calls and sessions. It knows no rule. |
//! | `http` | The same port's JSON, events and MCP. It knows no rule either. |
//! | `service` | What every surface shares: fair shares, batching writes, quorum checks, waiting polls. |
//! | `cluster` | This node among the others: the leader, members, time, disk space, upkeep, scrubbing. |
//! | `raft` | openraft's types and timings, and their encoding. |
//! | `peers` | The peer port, in both directions. |
//! | `storage` | The log, and the state and its snapshots in RocksDB. |
//! | `search` | Keeping the indexes of `blackboard_search` up with the state, and embeddings. |
//! | `backup` | The bytes of a backup. |
//! | `folder` | The data folder, and the identity that belongs to it. |
//! | `tls`, `secrets` | Loading certificates, and making them. |
//! | `monitor` | Metrics, health and readiness. |
//! | `node`, `local` | The two programs: one node, and a cluster of them on loopback. |
//!
//! Every bound and timeout is in `limits`. The rules of cases, tokens and expiry are not here at
//! all: they are the machine's.

mod backup;
mod cluster;
mod folder;
#[cfg(test)]
mod fuzz;
mod grpc;
mod halt;
mod http;
mod limits;
pub mod local;
mod monitor;
pub mod node;
mod peers;
mod profile;
mod raft;
mod search;
pub mod secrets;
mod service;
pub mod settings;
mod signals;
mod storage;
mod three_way;
mod tls;
