//! How each result looks, to a person and as JSON.

pub mod administration;
pub mod application;
pub mod artifacts;
pub mod cases;
mod entries;
pub mod operations;
pub mod status;

use std::time::{Duration, UNIX_EPOCH};

/// The last second of the year 9999. An author may claim any time, and later ones do not print.
const LAST_PRINTABLE_EPOCH: u64 = 253_402_300_799;

fn epoch(time_ms: Option<u64>) -> Option<u64> {
    time_ms.map(|ms| ms / 1000)
}

fn time(epoch: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_secs(epoch.min(LAST_PRINTABLE_EPOCH));
    humantime::format_rfc3339_seconds(time).to_string()
}

fn expiry(expires_at_epoch: Option<u64>) -> String {
    expires_at_epoch.map(|epoch| format!(", expires {}", time(epoch))).unwrap_or_default()
}

fn hex(id: u64) -> String {
    format!("{id:016x}")
}
