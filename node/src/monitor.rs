//! `/metrics`, `/healthz` and `/readyz`. They tell nothing of any tenant, and need no token.

use std::{sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, routing::get};
use metrics::{describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use openraft::async_runtime::WatchReceiver;
use tokio::net::TcpListener;

use crate::{cluster::wall_clock_ms, service::Service};

pub const REQUESTS: &str = "blackboard_requests_total";
pub const REQUEST_SECONDS: &str = "blackboard_request_duration_seconds";
pub const SESSIONS: &str = "blackboard_sessions";
pub const BATCH_WRITES: &str = "blackboard_batch_writes";
pub const LOG_SYNC_SECONDS: &str = "blackboard_log_sync_duration_seconds";
pub const LEADER_CHANGES: &str = "blackboard_leader_changes_total";
pub const SNAPSHOTS_BUILT: &str = "blackboard_snapshots_built_total";
pub const BACKUP_SENT: &str = "blackboard_backup_sent_seconds";
pub const INDEX_LAG: &str = "blackboard_search_lag_entries";
pub const INDEXES_DISCARDED: &str = "blackboard_search_indexes_discarded_total";
pub const SNAPSHOTS_INSTALLED: &str = "blackboard_snapshots_installed_total";

const SECONDS: [f64; 12] =
    [1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];
const WRITES: [f64; 6] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0];
/// Samples pile up in memory until they are folded into their buckets.
const FOLD_SAMPLES_EVERY: Duration = Duration::from_millis(250);

pub fn install() -> anyhow::Result<PrometheusHandle> {
    let handle = PrometheusBuilder::new()
        .set_buckets(&SECONDS)?
        .set_buckets_for_metric(Matcher::Full(BATCH_WRITES.into()), &WRITES)?
        .install_recorder()?;
    describe_histogram!(REQUEST_SECONDS, "Time to answer an operation, polls aside");
    describe_histogram!(BATCH_WRITES, "Writes that shared one log entry");
    describe_histogram!(LOG_SYNC_SECONDS, "Time to write and sync the log");
    describe_gauge!(SESSIONS, "Open client sessions");
    describe_gauge!(BACKUP_SENT, "When this process last sent a backup to its end");
    describe_gauge!(INDEX_LAG, "Entries that the search indexes have yet to take in");
    describe_counter!(REQUESTS, "Operations answered, by outcome");
    for (name, help) in [
        (LEADER_CHANGES, "Times that this node learned of a new leader"),
        (INDEXES_DISCARDED, "Search indexes that failed, and are made again"),
        (SNAPSHOTS_BUILT, "Snapshots taken of this node's state"),
        (SNAPSHOTS_INSTALLED, "Snapshots received from a leader"),
    ] {
        describe_counter!(name, help);
        metrics::counter!(name).absolute(0);
    }
    Ok(handle)
}

pub async fn serve(
    port: TcpListener,
    metrics: PrometheusHandle,
    service: Arc<Service>,
) -> anyhow::Result<()> {
    let (scraped, probed, rendered) = (service.clone(), service, metrics.clone());
    let scrape = async move || {
        sample(&scraped);
        rendered.render()
    };
    let ready = async move || match probed.is_ready() {
        true => (StatusCode::OK, "ready\n"),
        false => {
            (StatusCode::SERVICE_UNAVAILABLE, "not a member in touch with a quorum, or stopping\n")
        }
    };
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(ready));
    let fold_samples = async {
        loop {
            tokio::time::sleep(FOLD_SAMPLES_EVERY).await;
            metrics.run_upkeep();
        }
    };
    tokio::select! {
        served = axum::serve(port, routes) => Ok(served?),
        () = fold_samples => Ok(()),
    }
}

/// Gauges are read when they are scraped, which costs requests nothing.
fn sample(service: &Service) {
    let raft = service.cluster.raft.metrics().borrow_watched().clone();
    let index = |log_id: Option<crate::raft::LogId>| log_id.map_or(0, |it| it.index);
    let (cluster, report) = (&service.cluster, service.cluster.report());
    let voters = cluster.voters();
    let expiry = report.certificate_expires_at_ms.map(|ms| {
        (
            "blackboard_certificate_expiry_seconds",
            "When the first of its certificates ends",
            ms / 1000,
        )
    });
    for (name, help, value) in expiry.into_iter().chain([
        ("blackboard_ready", "1 if /readyz passes", service.is_ready().into()),
        ("blackboard_leader", "1 if this node leads", raft.state.is_leader().into()),
        ("blackboard_erasing", "1 while erased content is in its files", report.erasing.into()),
        ("blackboard_voter", "1 if this node has a vote", voters.contains(&cluster.me.id).into()),
        ("blackboard_voters", "The members that have a vote", voters.len() as u64),
        (
            "blackboard_feature_level",
            "The feature level in force",
            cluster.state.applied().level.into(),
        ),
        ("blackboard_stored_bytes", "The size of its tables", report.stored_bytes),
        ("blackboard_disk_bytes", "The size of its disk", report.disk_bytes),
        ("blackboard_disk_free_bytes", "What is free on its disk", report.disk_free_bytes),
        (
            "blackboard_disk_reserve_bytes",
            "With less free, new data is refused",
            report.disk_reserve_bytes,
        ),
        ("blackboard_clock_seconds", "This node's wall clock", wall_clock_ms() / 1000),
        ("blackboard_term", "The Raft term", raft.current_term),
        ("blackboard_log_index", "The last entry in the log", raft.last_log_index.unwrap_or(0)),
        ("blackboard_applied_index", "The last entry applied", index(raft.last_applied)),
        ("blackboard_purged_index", "The last entry purged", index(raft.purged)),
        (
            "blackboard_waiting_polls",
            "Subscribers waiting for an entry",
            service.waiting_polls() as u64,
        ),
    ]) {
        describe_gauge!(name, help);
        gauge!(name).set(value as f64);
    }
}
