//! The registry of keys. The first byte says what a key holds, and numbers are big-endian.
//!
//! Everything of a tenant or an application has its number next, so each kind of its data is one
//! range. An append writes the entry once, under its position, and small records that point to it.
//!
//! **A new prefix also belongs in `of_tenant`, `of_application` or `of_case`, or erasure misses it.**

use std::ops::Range;

use smallvec::SmallVec;

pub use crate::key::Key;
use crate::{
    ids::{
        ApplicationId, CaseNumber, CredentialId, NameDigest, OperationDigest, Position, TenantId,
    },
    key::INLINE_BYTES,
    records::Due,
};

/// The prefix and one number.
const OWNER_BYTES: usize = 1 + size_of::<u64>();
/// Those, and a case's number.
const CASE_BYTES: usize = OWNER_BYTES + size_of::<u64>();

/// The first byte of a key. Each variant names the rest of the key and the record under it.
#[derive(Clone, Copy)]
#[repr(u8)]
enum Prefix {
    /// Nothing → what the node notes with each batch. The machine never reads it.
    Node = 0,
    /// Nothing → `Cluster`.
    Cluster = 1,
    /// Nothing → the random bytes that make evidence handles unguessable.
    Secret = 2,
    /// Time, application, kind, subject → `Deadline`.
    Deadline = 3,

    /// Credential → `Credential`.
    Credential = 16,
    /// Tenant or application, credential → nothing.
    TokenOf = 17,
    /// Credential, operation ID → `Receipt`.
    CallerReceipt = 18,

    /// Name → the tenant's `Number`.
    TenantName = 32,
    /// Tenant → `Tenant`.
    Tenant = 33,
    /// Tenant → `Account`.
    Account = 34,
    /// Tenant, sequence → the public `AuditEvent`.
    Event = 35,
    /// Tenant, sequence of the event that started it → `Export`.
    Export = 36,
    /// Tenant, name → the application's `Number`.
    ApplicationName = 37,

    /// Application → `Settings`.
    Settings = 64,
    /// Application → `Counters`.
    Counters = 65,
    /// Application → the public `Manifest`.
    Manifest = 66,
    /// Application, name → the public `Member`.
    Member = 67,
    /// Application, name → `Access`.
    Access = 68,
    /// Application, handle → `Evidence`.
    Evidence = 69,
    /// Application, time, case ID → `Lapse`.
    Lapse = 70,
    /// Application, digest of a name → the `Number` of the newest message to it.
    Inbox = 71,
    /// Application, digest of a name, sequence → `Letter`.
    Letter = 72,
    /// Application, digest of a name → the `Set` of its unread messages.
    Unread = 73,
    /// Application, digest of a name, a cursor's name → `Follower`.
    Follower = 74,
    /// Application, severity, complement of the position of an entry that adds a finding → nothing.
    Finding = 75,
    /// Application, digest of a name → the `Set` of its claims.
    Held = 76,
    /// Application, position → a copy of that `Entry`, which tells of an erasure. An index that is far
    /// behind finds them here at once.
    Erased = 77,

    /// Application, case ID → `Case`.
    Case = 128,
    /// Application, case number, number of a run of revisions → their `Positions`.
    Revisions = 129,
    /// Application, case number, digest of author and operation ID → `Receipt`.
    CaseReceipt = 130,
    /// Application, case number, kind of name, name → its newest `Version`.
    Newest = 131,
    /// Application, case number, digest of a name, complement of a revision → that `Version`.
    Replaced = 132,
    /// Application, the parent's case number, case ID → nothing.
    Fork = 133,
    /// Application, case number, task ID → `StoredTask`.
    Task = 134,
    /// Application, case number, digest of a capability → the `Set` of its ready tasks.
    Ready = 135,
    /// Application, position → the public `Entry`.
    Entry = 240,
    /// Application, position → the bytes of that version of an artifact, unless it has none.
    Content = 241,
}

/// What goes with a tenant, besides its name, its record and its account.
pub(crate) fn of_tenant(TenantId(id): TenantId) -> impl Iterator<Item = Range<Key>> {
    use Prefix::*;
    [TokenOf, Event, Export, ApplicationName].into_iter().map(move |it| all(it, &[id]))
}

/// What goes with an application, besides its name, its settings, its counters and its manifest.
pub(crate) fn of_application(ApplicationId(id): ApplicationId) -> impl Iterator<Item = Range<Key>> {
    use Prefix::*;
    let prefixes = [TokenOf, Member, Access, Evidence, Lapse, Case, Entry, Content];
    prefixes
        .into_iter()
        .chain([Inbox, Letter, Unread, Follower, Finding, Held, Erased])
        .chain(OF_CASE)
        .map(move |it| all(it, &[id]))
}

/// What goes with a case. Its revisions lead to its entries, and those to their content and evidence.
pub(crate) fn of_case(application: ApplicationId, case: CaseNumber) -> [Range<Key>; 7] {
    OF_CASE.map(|it| all(it, &[application.0, case.0]))
}

const OF_CASE: [Prefix; 7] = [
    Prefix::Revisions,
    Prefix::CaseReceipt,
    Prefix::Newest,
    Prefix::Replaced,
    Prefix::Fork,
    Prefix::Task,
    Prefix::Ready,
];

/// The series of a key that holds an entry or its content. These are large and written once, in
/// order, so a store does well to keep each series apart. They sort after every other key.
pub fn series(key: &[u8]) -> Option<u8> {
    key.first().copied().filter(|&prefix| prefix >= Prefix::Entry as u8)
}

/// Whether nearly every operation on a case reads the key, which makes it worth caching.
pub fn is_hot(key: &[u8]) -> bool {
    use Prefix::*;
    let hot =
        [Cluster, Secret, Credential, Tenant, Account, Settings, Counters, Access, Case, Newest];
    hot.iter()
        .chain(&[Member, Inbox, Unread, Held, Ready])
        .any(|&prefix| key.first() == Some(&(prefix as u8)))
}

/// The key that is reserved for the node.
pub fn node() -> Key {
    key(Prefix::Node, &[], &[])
}

pub(crate) fn everything() -> Range<Key> {
    node()..all(Prefix::Content, &[]).end
}

pub(crate) fn cluster() -> Key {
    key(Prefix::Cluster, &[], &[])
}

pub(crate) fn secret() -> Key {
    key(Prefix::Secret, &[], &[])
}

pub(crate) fn deadline(due_ms: u64, application: u64, due: &Due) -> Key {
    let at = |subject: &[&[u8]]| key(Prefix::Deadline, &[due_ms, application], subject);
    match due {
        Due::Expiry(case_id) => at(&[&[0], case_id.as_bytes()]),
        Due::Erasures(()) => at(&[&[1]]),
        Due::Evidence(evidence_id) => at(&[&[2], evidence_id.as_bytes()]),
        Due::Token(credential) => at(&[&[3], credential]),
        Due::Purge(purge) => at(&[&[4], &purge.start]),
        Due::Lease(it) => at(&[&[5], &it.task_id.to_be_bytes(), it.case_id.as_bytes()]),
        Due::Moment(()) => at(&[&[6]]),
    }
}

/// Both times are included.
pub(crate) fn deadlines(from_ms: u64, until_ms: u64) -> Range<Key> {
    key(Prefix::Deadline, &[from_ms], &[])..all(Prefix::Deadline, &[until_ms.max(from_ms)]).end
}

pub(crate) fn credential(id: CredentialId) -> Key {
    key(Prefix::Credential, &[], &[&id.0])
}

pub(crate) fn credentials() -> Range<Key> {
    all(Prefix::Credential, &[])
}

pub(crate) fn token_of(owner: u64, id: CredentialId) -> Key {
    key(Prefix::TokenOf, &[owner], &[&id.0])
}

pub(crate) fn tokens_of(owner: u64) -> Range<Key> {
    all(Prefix::TokenOf, &[owner])
}

/// The credential within a key that [`token_of`] made.
pub(crate) fn listed_token(key: &[u8]) -> CredentialId {
    CredentialId::from_hash(&key[OWNER_BYTES..])
}

pub(crate) fn caller_receipt(caller: CredentialId, operation_id: &str) -> Key {
    key(Prefix::CallerReceipt, &[], &[&caller.0, operation_id.as_bytes()])
}

pub(crate) fn caller_receipts(caller: CredentialId) -> Range<Key> {
    starting_with(caller_receipt(caller, ""))
}

pub(crate) fn tenant_name(name: &str) -> Key {
    key(Prefix::TenantName, &[], &[name.as_bytes()])
}

pub(crate) fn tenant_names() -> Range<Key> {
    all(Prefix::TenantName, &[])
}

pub(crate) fn tenant(id: TenantId) -> Key {
    key(Prefix::Tenant, &[id.0], &[])
}

pub(crate) fn account(id: TenantId) -> Key {
    key(Prefix::Account, &[id.0], &[])
}

pub(crate) fn event(log: TenantId, sequence: u64) -> Key {
    key(Prefix::Event, &[log.0, sequence], &[])
}

pub(crate) fn events(log: TenantId) -> Range<Key> {
    all(Prefix::Event, &[log.0])
}

pub(crate) fn export(tenant: TenantId, export_id: u64) -> Key {
    key(Prefix::Export, &[tenant.0, export_id], &[])
}

pub(crate) fn application_name(tenant: TenantId, name: &str) -> Key {
    key(Prefix::ApplicationName, &[tenant.0], &[name.as_bytes()])
}

pub(crate) fn application_names(tenant: TenantId) -> Range<Key> {
    all(Prefix::ApplicationName, &[tenant.0])
}

pub(crate) fn settings(id: ApplicationId) -> Key {
    key(Prefix::Settings, &[id.0], &[])
}

pub(crate) fn all_settings() -> Range<Key> {
    all(Prefix::Settings, &[])
}

pub(crate) fn erased(application: ApplicationId, position: Position) -> Key {
    key(Prefix::Erased, &[application.0, position.0], &[])
}

pub(crate) fn counters(id: ApplicationId) -> Key {
    key(Prefix::Counters, &[id.0], &[])
}

pub(crate) fn manifest(id: ApplicationId) -> Key {
    key(Prefix::Manifest, &[id.0], &[])
}

pub(crate) fn member(application: ApplicationId, name: &str) -> Key {
    key(Prefix::Member, &[application.0], &[name.as_bytes()])
}

pub(crate) fn access(application: ApplicationId, name: &str) -> Key {
    key(Prefix::Access, &[application.0], &[name.as_bytes()])
}

pub(crate) fn evidence(application: ApplicationId, evidence_id: &str) -> Key {
    key(Prefix::Evidence, &[application.0], &[evidence_id.as_bytes()])
}

pub(crate) fn lapse(application: ApplicationId, expired_at_ms: u64, case_id: &str) -> Key {
    key(Prefix::Lapse, &[application.0, expired_at_ms], &[case_id.as_bytes()])
}

pub(crate) fn lapses(application: ApplicationId) -> Range<Key> {
    all(Prefix::Lapse, &[application.0])
}

pub(crate) fn case(application: ApplicationId, case_id: &str) -> Key {
    key(Prefix::Case, &[application.0], &[case_id.as_bytes()])
}

pub(crate) fn cases(application: ApplicationId, prefix: &str) -> Range<Key> {
    starting_with(case(application, prefix))
}

/// The text that follows the application in a key such as [`case`] makes.
pub(crate) fn name(key: &[u8]) -> String {
    String::from_utf8_lossy(&key[OWNER_BYTES..]).into_owned()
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

pub(crate) fn newest(application: ApplicationId, case: CaseNumber, name: &[&[u8]]) -> Key {
    key(Prefix::Newest, &[application.0, case.0], name)
}

/// The name within a key that [`newest`] made.
pub(crate) fn named(key: &[u8]) -> String {
    String::from_utf8_lossy(&key[CASE_BYTES + 1..]).into_owned()
}

/// From the key of the version at `revision` to the oldest.
pub(crate) fn replaced(
    application: ApplicationId,
    case: CaseNumber,
    name: NameDigest,
    revision: u64,
) -> Range<Key> {
    let at = |revision: u64| {
        key(Prefix::Replaced, &[application.0, case.0], &[&name.0, &(!revision).to_be_bytes()])
    };
    at(revision)..at(0)
}

pub(crate) fn fork(application: ApplicationId, parent: CaseNumber, case_id: &str) -> Key {
    key(Prefix::Fork, &[application.0, parent.0], &[case_id.as_bytes()])
}

pub(crate) fn forks(application: ApplicationId, parent: CaseNumber) -> Range<Key> {
    all(Prefix::Fork, &[application.0, parent.0])
}

/// The case ID within a key that [`fork`] made.
pub(crate) fn forked(key: &[u8]) -> String {
    String::from_utf8_lossy(&key[CASE_BYTES..]).into_owned()
}

pub(crate) fn task(application: ApplicationId, case: CaseNumber, task_id: u64) -> Key {
    key(Prefix::Task, &[application.0, case.0, task_id], &[])
}

pub(crate) fn tasks(application: ApplicationId, case: CaseNumber) -> Range<Key> {
    all(Prefix::Task, &[application.0, case.0])
}

pub(crate) fn ready(application: ApplicationId, case: CaseNumber, capability: NameDigest) -> Key {
    key(Prefix::Ready, &[application.0, case.0], &[&capability.0])
}

pub(crate) fn run_of(set: &Key, run: u64) -> Key {
    let mut key = set.clone();
    key.0.extend_from_slice(&run.to_be_bytes());
    key
}

pub(crate) fn held_by(application: ApplicationId, name: NameDigest) -> Key {
    key(Prefix::Held, &[application.0], &[&name.0])
}

pub(crate) fn inbox(application: ApplicationId, name: NameDigest) -> Key {
    key(Prefix::Inbox, &[application.0], &[&name.0])
}

pub(crate) fn letter(application: ApplicationId, name: NameDigest, sequence: u64) -> Key {
    key(Prefix::Letter, &[application.0], &[&name.0, &sequence.to_be_bytes()])
}

pub(crate) fn unread(application: ApplicationId, name: NameDigest) -> Key {
    key(Prefix::Unread, &[application.0], &[&name.0])
}

pub(crate) fn follower(application: ApplicationId, name: NameDigest, cursor: &str) -> Key {
    key(Prefix::Follower, &[application.0], &[&name.0, cursor.as_bytes()])
}

pub(crate) fn finding(application: ApplicationId, severity: i32, position: Position) -> Key {
    key(Prefix::Finding, &[application.0, severity as u64, !position.0], &[])
}

/// The number whose complement a key ends in.
pub(crate) fn descending(key: &[u8]) -> u64 {
    key.last_chunk().map_or(0, |it| !u64::from_be_bytes(*it))
}

pub(crate) fn content(application: ApplicationId, position: Position) -> Key {
    key(Prefix::Content, &[application.0, position.0], &[])
}

pub(crate) fn entry(application: ApplicationId, position: Position) -> Key {
    key(Prefix::Entry, &[application.0, position.0], &[])
}

/// The kinds of record that lead to others.
pub(crate) enum Kind {
    ApplicationName,
    TokenOf(CredentialId),
    Case(ApplicationId),
    Revisions(ApplicationId),
    Fork(ApplicationId),
    Task(ApplicationId),
    Other,
}

/// The application within a key of one.
pub(crate) fn owner(key: &[u8]) -> ApplicationId {
    ApplicationId(key[1..].first_chunk().map_or(0, |it| u64::from_be_bytes(*it)))
}

pub(crate) fn kind(key: &[u8]) -> Kind {
    match key[0] {
        it if it == Prefix::ApplicationName as u8 => Kind::ApplicationName,
        it if it == Prefix::TokenOf as u8 => Kind::TokenOf(listed_token(key)),
        it if it == Prefix::Case as u8 => Kind::Case(owner(key)),
        it if it == Prefix::Revisions as u8 => Kind::Revisions(owner(key)),
        it if it == Prefix::Fork as u8 => Kind::Fork(owner(key)),
        it if it == Prefix::Task as u8 => Kind::Task(owner(key)),
        _ => Kind::Other,
    }
}

/// The part of `range` that sorts after `key`.
pub(crate) fn after(key: &Key, Range { start, end }: Range<Key>) -> Range<Key> {
    only(key.clone()).end.clamp(start, end.clone())..end
}

pub(crate) fn only(key: Key) -> Range<Key> {
    let mut next = key.clone();
    next.0.push(0);
    key..next
}

fn all(prefix: Prefix, numbers: &[u64]) -> Range<Key> {
    starting_with(key(prefix, numbers, &[]))
}

pub(crate) fn starting_with(start: Key) -> Range<Key> {
    let last = start.iter().rposition(|&byte| byte < u8::MAX).expect("no prefix is 0xff");
    let mut end = Key::from(&start[..=last]);
    end.0[last] += 1;
    start..end
}

#[inline]
fn key(prefix: Prefix, numbers: &[u64], rest: &[&[u8]]) -> Key {
    let mut start = [0; INLINE_BYTES];
    start[0] = prefix as u8;
    for (field, number) in start[1..].as_chunks_mut().0.iter_mut().zip(numbers) {
        *field = number.to_be_bytes();
    }
    let mut key = SmallVec::from_buf_and_len(start, 1 + size_of_val(numbers));
    rest.iter().for_each(|part| key.extend_from_slice(part));
    Key(key)
}
