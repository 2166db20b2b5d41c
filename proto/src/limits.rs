//! The limits that no application can raise.

/// The longest ID or name, in bytes. It keeps keys small.
pub const ID_BYTES: usize = 256;
/// The most changes in a write, which the cluster applies without a pause.
pub const WRITE_CHANGES: usize = 100;
/// The longest path of an artifact, in bytes.
pub const PATH_BYTES: usize = 1024;
/// The most patches in a write.
pub const WRITE_PATCHES: usize = 100;
/// The most bytes in one version of an artifact.
pub const ARTIFACT_BYTES: usize = 1 << 20;
/// The most bytes in a case's goal and metadata, which other agents' prompts will hold.
pub const OPENING_BYTES: usize = 64 << 10;
/// The longest title of a task or a finding, in bytes.
pub const TITLE_BYTES: usize = 1024;
/// The most bytes in a task's description, a finding's content or a message.
pub const TEXT_BYTES: usize = 64 << 10;
/// The most bytes in a note, a summary, a reason or a plan's reasoning. One answer holds many.
pub const NOTE_BYTES: usize = 16 << 10;
/// The most dependencies, references, results, steps, capabilities or interests in one list.
pub const LIST_ITEMS: usize = 100;
/// The most facts that a task requires.
pub const REQUIREMENTS: usize = 16;
/// How long a lease may last.
pub const LEASE_MS: std::ops::RangeInclusive<u64> = 1000..=7 * 24 * 60 * 60 * 1000;
/// The lease of a claim that names none.
pub const DEFAULT_LEASE_MS: u64 = 15 * 60 * 1000;
/// The longest query of a search, in bytes.
pub const QUERY_BYTES: usize = 1024;
/// The most hits that a search may pass over.
pub const SKIPPED_HITS: usize = 1000;
/// The sizes that a briefing's text may be given.
pub const BRIEFING_BYTES: std::ops::RangeInclusive<u32> = 1000..=100_000;
/// The size of a briefing that names none.
pub const DEFAULT_BRIEFING_BYTES: u32 = 8000;
/// The most content in a write. With its IDs, such a write still fits in a message.
pub const WRITE_BYTES: usize = 3 << 20;
/// The most JSON in one observation.
pub const OBSERVATION_BYTES: usize = 1 << 20;
/// The deepest nesting of JSON, well within what readers' parsers accept.
pub const JSON_DEPTH: usize = 64;
/// The most entries or cases in a page.
pub const PAGE_ENTRIES: usize = 1000;
/// A page ends once its entries reach this size, so that it always fits in a message.
pub const PAGE_BYTES: usize = 1 << 20;
/// The largest message, which is what gRPC libraries accept by default.
pub const MESSAGE_BYTES: usize = 4 << 20;
/// The longest that a poll waits, so that an abandoned one goes away.
pub const POLL_WAIT_MS: u32 = 60_000;
/// The longest finite lifetime: 1,000 years, which keeps every time printable.
pub const LIFETIME_MS: u64 = 1000 * 365 * 24 * 60 * 60 * 1000;
/// The most agents and people in an application, all of whom one deployment rewrites.
pub const MEMBERS: usize = 1000;
/// The most names in all the lists of a manifest: enough for 100 agents that all talk to each other.
pub const MANIFEST_NAMES: usize = 25_000;
/// The largest manifest, which always fits in a message.
pub const MANIFEST_BYTES: usize = 1 << 20;
/// The most prefixes that confine one agent. Each of its calls looks through them.
pub const CASE_PREFIXES: usize = 100;
/// The longest description, which other agents' prompts will hold.
pub const DESCRIPTION_BYTES: usize = 8 << 10;
