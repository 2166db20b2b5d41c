//! Every bound and timeout of a node, with its reason.

use std::{num::NonZero, time::Duration};

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

// Elections

/// Short enough that several can go missing within one lease.
pub const HEARTBEAT_MS: u64 = 50;
/// A follower campaigns after the lease, which is the maximum, plus a random time in this range.
pub const ELECTION_MS: (u64, u64) = (150, 300);
/// A leader that hears no quorum keeps quiet this long, so that the others can elect one.
pub const QUIET_MS: u64 = 3 * ELECTION_MS.1;

// Requests

/// How long a call waits for a leader. It covers two rounds of an election.
pub const LEADER_WAIT: Duration = ms(2000);
/// The pause before a leader that refused, or could not be reached, is asked again.
pub const LEADER_RETRY: Duration = ms(10);
/// How long a leader that has been replaced may still take to answer.
pub const OLD_LEADER_GRACE: Duration = ms(100);
/// After this long, the outcome of an appended write is reported as unknown.
pub const COMMIT_WAIT: Duration = ms(3000);
/// How long a read waits for this replica to apply what the leader has committed.
pub const CATCH_UP_WAIT: Duration = ms(2000);
/// Writes beyond this, waiting or in flight, are refused as overload. It is shared out, as
/// `service::shares` says: a tenant may hold half, and one token a third.
pub const QUEUED_WRITE_BYTES: usize = 64 << 20;
/// What a queued write costs beyond its encoded size, so that tiny ones are bounded too.
pub const WRITE_OVERHEAD_BYTES: usize = 1024;
/// A batch takes no further write at this size, so that applying it never holds up a heartbeat.
pub const BATCH_BYTES: usize = 512 << 10;
/// The batches that a node has in flight. Writes that arrive meanwhile share the next one.
pub const BATCHES_IN_FLIGHT: usize = 2;
/// Reads beyond this, waiting for a quorum check, are refused as overload. It is shared out.
pub const QUEUED_READS: usize = 50_000;
/// A listing of agents holds them all while it asks the other nodes, and counts as this many reads.
pub const LISTING_READS: usize = 500;
/// Polls beyond this, waiting for an entry, are refused as overload. It is shared out.
pub const WAITING_POLLS: usize = 75_000;
/// Sessions beyond this are refused as overload. It is shared out.
pub const SESSIONS: usize = 15_000;
/// Merges beyond this, while they are worked out, are refused as overload. Each can hold 6 MiB.
pub const MERGES: usize = 32;
/// The paths that a fork may have touched since its last merge, if only to make and delete them.
pub const MERGED_PATHS: usize = 10_000;
/// How long one merge may compare texts. Usual ones of 1 MiB take a few milliseconds each.
pub const COMPARING: Duration = ms(1000);
/// How long a node plans a merge again and again, while other writes keep overtaking it.
pub const REPLANNING: Duration = ms(2000);
/// A session lets other tasks run after reading this much, so that a flood holds up no heartbeat.
pub const SESSION_TURN_BYTES: usize = 256 << 10;
/// How long one tenant's queries may run before other tasks get the thread.
pub const QUERY_TURN: Duration = ms(1);
/// Further connections are closed at once.
pub const CLIENT_CONNECTIONS: usize = 10_000;
/// Each peer needs three, and a few more while old ones time out.
pub const PEER_CONNECTIONS: usize = 256;
/// A connection that moves no byte for this long is closed. HTTP/1.1 has no pings, so this outlasts
/// the longest wait.
pub const CONNECTION_SILENCE: Duration = ms(70_000);
/// A stream of events says something this often, so that proxies and clients keep it.
pub const EVENT_SILENCE_MS: u32 = 15_000;
/// A connection that takes longer over its TLS handshake is closed.
pub const HANDSHAKE: Duration = ms(5000);
/// How many failed handshakes a port logs in a minute.
pub const HANDSHAKE_COMPLAINTS: NonZero<u32> = NonZero::new(4).unwrap();
/// Decoding takes about three steps for a field, and the largest manifest has 32,000 fields.
pub const DECODING_STEPS: usize = 120_000;
/// The largest write, in base64 or with many escapes.
pub const JSON_BODY_BYTES: usize = 8 << 20;
/// The large messages that may be partly received or unread. It is shared out.
pub const TRANSIT_BYTES: usize = 96 << 20;
/// A smaller message costs no more than its stream does, and is not counted.
pub const SMALL_MESSAGE_BYTES: usize = 16 << 10;
/// What the node holds for a `Subscribe` call that stops reading.
pub const STREAMED_PAGE_BYTES: u32 = 32 << 10;
/// The concurrent gRPC calls on one connection.
pub const STREAMS_PER_CONNECTION: u32 = 1024;
/// What a connection may send ahead of the node's reading.
pub const WINDOW_BYTES: u32 = 2 << 20;
/// Large HTTP/2 frames carry a batch in one system call.
pub const FRAME_BYTES: u32 = 1 << 20;
/// A client that answers no ping for this long is dropped, with whatever it held.
pub const CLIENT_KEEPALIVE: Duration = ms(20_000);

// Search

/// Searches beyond this, waiting for an index or ranking, are refused as overload. It is shared out.
pub const SEARCHES: usize = 600;
/// How many rank at once, each on a thread of its own.
pub const RANKING_THREADS: usize = 2;
/// A ranking that has had to ask about matches for this long gives up.
pub const RANKING: Duration = ms(2000);
/// How long a search waits for its index, unless it says. A client's attempt lasts twice that.
pub const INDEX_WAIT: Duration = ms(3000);
/// The first matches by words and by meaning that are blended, at least.
pub const BLENDED: usize = 50;
/// The text that one step of indexing takes in and commits, and how many steps run at once.
pub const INDEXING_STEP_BYTES: usize = 2 << 20;
pub const INDEXING_STEPS: usize = 2;
/// What a step reads at a time, while writes wait.
pub const INDEXING_READ_BYTES: usize = 64 << 10;
/// How often the background looks for new entries.
pub const INDEXING_PAUSE: Duration = ms(2000);
/// How long indexing rests after a failure.
pub const INDEXING_RETRY: Duration = ms(1000);
/// Above this rate, judged over at least so long, an index rests unless it has been searched lately. A
/// low priority is not enough, since cores share their caches and often their circuits.
pub const BUSY_ENTRIES_PER_SECOND: f64 = 1000.0;
pub const TRAFFIC_LOOK: Duration = ms(100);
pub const SEARCH_INTEREST: Duration = ms(600_000);
/// How often an index in use has all its checksums checked.
pub const INDEX_CHECK: Duration = ms(3_600_000);
/// With more open than this, the least used is closed.
pub const OPEN_INDEXES: usize = 16;
/// The erased cases that one rewriting of an index takes out.
pub const INDEX_ERASURES: usize = 100_000;
/// How long a search waits for its query's embedding, and for the newest entries'.
pub const QUERY_EMBEDDING: Duration = ms(1000);
/// How long the endpoint may take over one request of so many passages.
pub const EMBEDDING: Duration = ms(60_000);
pub const EMBEDDING_INPUTS: usize = 32;
/// The text whose embeddings are committed together.
pub const EMBEDDING_STEP_BYTES: usize = 64 << 10;

// Presence

/// An agent that holds no claim, and has made no call for this long, is lost.
pub const SILENCE: Duration = ms(60_000);
/// One whose wait ended this recently is taken to be about to wait again.
pub const BETWEEN_WAITS: Duration = ms(1000);
/// With this many tokens noted, a node forgets those that are not waiting. It is above `WAITING_POLLS`.
pub const SEEN_TOKENS: usize = 100_000;

// Peers

/// A connection attempt that takes longer is tried afresh, so a healed network is soon noticed.
pub const PEER_CONNECT: Duration = ms(500);
/// How long a small call to a peer may take, and a control connection may be silent.
pub const PEER_CALL: Duration = ms(1000);
/// How long a connection for bulk data may be silent. Its pings queue behind that data.
pub const PEER_BULK_SILENCE: Duration = ms(5000);
/// A recipient whose disk hangs may hold back the purging of the log for this long at a time.
pub const SNAPSHOT_STALL: Duration = ms(30_000);
/// The largest write, a full batch and their envelopes.
pub const PEER_MESSAGE_BYTES: usize = 8 << 20;
/// A message of entries, or of a snapshot, takes nothing further at this size.
pub const REPLICATION_BYTES: usize = 256 << 10;
/// How long a message of the log that nobody waits for is held, for others to join it. It is also
/// what a write loses when the follower that it counts on stalls.
pub const REPLICATION_HOLD: Duration = ms(5);
/// Rare enough to stay out of the 99th percentile.
pub const ENTRIES_BETWEEN_RACES: u64 = 512;
/// An older reading of a peer's clock no longer counts toward cluster time.
pub const CLOCK_READING_AGE: Duration = ms(2000);

// Upkeep

/// How often a node checks its contact with a quorum, its membership, its deadlines and its log.
pub const UPKEEP: Duration = ms(100);
/// A leader that was held up for this long gives leases the grace of a new one.
pub const STALL: Duration = ms(1000);
/// How long a stopping leader waits for its successor.
pub const HANDOVER: Duration = ms(1000);
/// How long a stopping node waits for its calls to end.
pub const DRAIN: Duration = ms(5000);
/// How often the certificates' files are compared with those in use.
pub const CERTIFICATE_CHECK: Duration = ms(1000);

/// The room that new data leaves free, unless that is over a quarter of the disk. The log takes up to
/// half of it, and erasing needs the rest to rewrite tables.
pub const DISK_RESERVE_BYTES: u64 = 512 << 20;
/// How often a leader asks whether every member supports a higher feature level.
pub const LEVEL_CHECK: Duration = ms(200);
/// How long a node may take to reach the entry of a comparison, and keeps its state for it.
pub const COMPARISON_WAIT: Duration = ms(10_000);
/// No frame of a backup is larger: it ends with the record that takes it past a message of entries.
pub const BACKUP_FRAME_BYTES: usize = 4 << 20;

// Erasure. These three, and the time to rewrite tables, add up to the stated minute.

/// Erasures that follow each other share a scrub, since each one costs a snapshot.
pub const SCRUB_INTERVAL: Duration = ms(20_000);
/// How long a scrub waits for the machine to finish deleting, before it clears what is deleted.
pub const SCRUB_GATHERING: Duration = ms(5000);
/// How long a leader keeps its log for a follower that would otherwise need a whole snapshot.
pub const SCRUB_FOLLOWER_WAIT: Duration = ms(15_000);

// Memory of the stores

/// The newest log entries stay in memory, for replication and for the machine.
pub const LOG_TAIL_BYTES: usize = 8 << 20;
/// With this much waiting for a stalled disk, the node stops taking part, and so stops leading.
pub const UNSYNCED_LOG_BYTES: usize = 32 << 20;
/// What a log entry costs beyond its batch.
pub const ENTRY_OVERHEAD_BYTES: usize = 128;
/// The log moves on to another file at this size, which is the unit in which space is reused.
pub const LOG_SEGMENT_BYTES: u64 = 8 << 20;
/// The purged segments that are kept to be overwritten: those that one purge frees by default.
pub const SPARE_LOG_SEGMENTS: usize = 10;
/// A new segment is zeroed first only while writes are smaller than this. For larger ones, writing
/// everything twice holds the disk up for longer than it saves.
pub const SMALL_LOG_WRITE_BYTES: u64 = 4 << 10;
/// The state's changes gather in memory up to this, with as much again on its way to the disk.
pub const RECENT_STATE_BYTES: usize = 16 << 20;
/// With more new tables than this, storing waits for compaction, so that reads stay quick.
pub const UNMERGED_TABLES: u64 = 24;
/// Holds the indexes and filters too, so that memory does not grow with the data.
pub const BLOCK_CACHE_BYTES: usize = 32 << 20;
/// The heads of cases, applications and credentials that the machine keeps at hand.
pub const HOT_RECORDS: usize = 16_384;
/// Table files that one database keeps open.
pub const OPEN_TABLES: i32 = 256;
