//! The registry of keys. The first byte says what a key holds, and numbers are big-endian.
//!
//! Everything of an application has its number next, so each kind of its data is one range. An
//! append writes the entry once, under its position, and small records that point to it.

use std::ops::Range;

use crate::ids::{ApplicationId, CaseNumber, CredentialId, OperationDigest, Position};

/// A key of the state. All but those with a long name in them need no allocation.
pub type Key = smallvec::SmallVec<[u8; INLINE_BYTES]>;
const INLINE_BYTES: usize = 40;

/// The first byte of a key. Each variant names the rest of the key and the record under it.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Prefix {
    /// Nothing → what the node notes with each batch. The machine never reads it.
    Node = 0,
    /// Nothing → `Cluster`.
    Cluster = 1,
    /// Name → `Tenant`.
    Tenant = 2,
    /// Tenant number, name → the application's `Number`.
    ApplicationName = 3,
    /// Credential → `Credential`.
    Credential = 4,
    /// Credential, operation ID → `Receipt`.
    CallerReceipt = 5,
    /// Time, application, case ID → `Deadline`.
    Deadline = 6,
    /// Application → `Application`.
    Application = 7,
    /// Application, case ID → `Case`.
    Case = 8,
    /// Application, case number, number of a run of revisions → their `Positions`.
    Revisions = 9,
    /// Application, case number, digest of author and operation ID → `Receipt`.
    CaseReceipt = 10,
    /// Application, position → the public `Entry`.
    Entry = 11,
}

/// Whether the key holds an entry. Entries are large and written once, in order, so a store does
/// well to keep them apart. They sort after every other key.
pub fn is_entry(key: &[u8]) -> bool {
    key.first() == Some(&(Prefix::Entry as u8))
}

/// Whether nearly every operation on a case reads the key, which makes it worth caching.
pub fn is_hot(key: &[u8]) -> bool {
    let hot = [Prefix::Cluster, Prefix::Credential, Prefix::Application, Prefix::Case];
    hot.iter().any(|&prefix| key.first() == Some(&(prefix as u8)))
}

/// The key that is reserved for the node.
pub fn node() -> Key {
    key(Prefix::Node, &[], &[])
}

pub(crate) fn cluster() -> Key {
    key(Prefix::Cluster, &[], &[])
}

pub(crate) fn tenant(name: &str) -> Key {
    key(Prefix::Tenant, &[], &[name.as_bytes()])
}

pub(crate) fn application_name(tenant_number: u64, name: &str) -> Key {
    key(Prefix::ApplicationName, &[tenant_number], &[name.as_bytes()])
}

pub(crate) fn credential(id: CredentialId) -> Key {
    key(Prefix::Credential, &[], &[&id.0])
}

pub(crate) fn caller_receipt(caller: CredentialId, operation_id: &str) -> Key {
    key(Prefix::CallerReceipt, &[], &[&caller.0, operation_id.as_bytes()])
}

pub(crate) fn deadline(due_ms: u64, application: ApplicationId, case_id: &str) -> Key {
    key(Prefix::Deadline, &[due_ms, application.0], &[case_id.as_bytes()])
}

pub(crate) fn deadlines(due_ms: Range<u64>) -> Range<Key> {
    key(Prefix::Deadline, &[due_ms.start], &[])..key(Prefix::Deadline, &[due_ms.end], &[])
}

pub(crate) fn application(id: ApplicationId) -> Key {
    key(Prefix::Application, &[id.0], &[])
}

pub(crate) fn case(application: ApplicationId, case_id: &str) -> Key {
    key(Prefix::Case, &[application.0], &[case_id.as_bytes()])
}

/// The cases under `prefix` whose IDs sort after `after`.
pub(crate) fn cases(application: ApplicationId, prefix: &str, after: &str) -> Range<Key> {
    let just_after = key(Prefix::Case, &[application.0], &[after.as_bytes(), &[0]]);
    // UTF-8 never holds the byte 0xff.
    let end = key(Prefix::Case, &[application.0], &[prefix.as_bytes(), &[0xff]]);
    just_after.max(case(application, prefix)).min(end.clone())..end
}

/// The case ID within a key that [`case`] made.
pub(crate) fn case_id(key: &[u8]) -> String {
    String::from_utf8_lossy(&key[1 + size_of::<u64>()..]).into_owned()
}

pub(crate) fn revisions(application: ApplicationId, case: CaseNumber, run: u64) -> Key {
    key(Prefix::Revisions, &[application.0, case.0, run], &[])
}

pub(crate) fn case_receipt(
    application: ApplicationId,
    case: CaseNumber,
    operation: OperationDigest,
) -> Key {
    key(Prefix::CaseReceipt, &[application.0, case.0], &[&operation.0])
}

pub(crate) fn entry(application: ApplicationId, position: Position) -> Key {
    key(Prefix::Entry, &[application.0, position.0], &[])
}

#[inline]
fn key(prefix: Prefix, numbers: &[u64], rest: &[&[u8]]) -> Key {
    let mut start = [0; INLINE_BYTES];
    start[0] = prefix as u8;
    for (field, number) in start[1..].as_chunks_mut().0.iter_mut().zip(numbers) {
        *field = number.to_be_bytes();
    }
    let mut key = Key::from_buf_and_len(start, 1 + size_of_val(numbers));
    rest.iter().for_each(|part| key.extend_from_slice(part));
    key
}
