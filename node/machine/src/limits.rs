//! An application's limits, and their defaults.

use blackboard_proto::Limits;

/// Small enough that a whole case, and more so a page, fits in a model's context.
const DEFAULTS: Limits = Limits {
    case_observations: Some(100),
    page_entries: Some(20),
    observation_bytes: Some(8 << 10),
    case_lifetime_ms: Some(14 * 24 * 60 * 60 * 1000),
};

/// The limits in force, given those that were set explicitly. Every field is set.
pub fn effective(explicit: Limits) -> Limits {
    overlay(DEFAULTS, explicit)
}

pub fn overlay(base: Limits, changes: Limits) -> Limits {
    Limits {
        case_observations: changes.case_observations.or(base.case_observations),
        page_entries: changes.page_entries.or(base.page_entries),
        observation_bytes: changes.observation_bytes.or(base.observation_bytes),
        case_lifetime_ms: changes.case_lifetime_ms.or(base.case_lifetime_ms),
    }
}
