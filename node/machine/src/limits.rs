//! An application's limits and a tenant's quota: their defaults, and how changes combine.

use blackboard_proto::{Limits, Quota, limits::ARTIFACT_BYTES};
use itertools::Itertools;
use prost::Message;

/// The limits in force, given those that were set explicitly. Every field is set.
///
/// The defaults are small enough that a whole case, and more so a page, fits in a model's context.
pub fn effective(explicit: Limits) -> Limits {
    Limits {
        case_observations: explicit.case_observations.or(Some(100)),
        page_entries: explicit.page_entries.or(Some(20)),
        observation_bytes: explicit.observation_bytes.or(Some(8 << 10)),
        case_lifetime_ms: explicit.case_lifetime_ms.or(Some(14 * 24 * 60 * 60 * 1000)),
        max_cases: explicit.max_cases.or(Some(0)),
        max_stored_bytes: explicit.max_stored_bytes.or(Some(0)),
        erase_expired_after_ms: explicit.erase_expired_after_ms.or(Some(0)),
        artifact_bytes: explicit.artifact_bytes.or(Some(ARTIFACT_BYTES as u32)),
        search_by_meaning: explicit.search_by_meaning.or(Some(false)),
        require_capture: explicit.require_capture.or(Some(false)),
    }
}

/// `base`, with the fields that `changes` sets.
pub fn overlay<M: Message>(mut base: M, changes: M) -> M {
    base.merge(&*changes.encode_to_vec()).expect("it was just encoded");
    base
}

/// The limits that are set, for the audit log.
pub fn describe(limits: Limits) -> String {
    settings([
        ("case_observations", limits.case_observations),
        ("page_entries", limits.page_entries.map(Into::into)),
        ("observation_bytes", limits.observation_bytes.map(Into::into)),
        ("artifact_bytes", limits.artifact_bytes.map(Into::into)),
        ("case_lifetime_ms", limits.case_lifetime_ms),
        ("max_cases", limits.max_cases),
        ("max_stored_bytes", limits.max_stored_bytes),
        ("erase_expired_after_ms", limits.erase_expired_after_ms),
        ("require_capture", limits.require_capture.map(Into::into)),
        ("search_by_meaning", limits.search_by_meaning.map(Into::into)),
    ])
}

pub fn describe_quota(quota: Quota) -> String {
    settings([
        ("stored_bytes", quota.stored_bytes),
        ("cases", quota.cases),
        ("streams", quota.streams.map(Into::into)),
        ("requests_per_second", quota.requests_per_second.map(Into::into)),
    ])
}

fn settings<const N: usize>(fields: [(&str, Option<u64>); N]) -> String {
    fields.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?))).join(" ")
}
