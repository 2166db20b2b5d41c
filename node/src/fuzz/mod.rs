//! Seeded mutations of everything that a node decodes: from clients, from peers and from its disk.
//! `PROPTEST_CASES` makes the search longer.

mod samples;

use std::{fs, sync::LazyLock};

use blackboard_json::{from_json, spelling, to_json};
use blackboard_machine::{Batch, Caller, Command, CredentialId, Fault, Memory, apply, query};
use blackboard_proto::{Checked, Request};
use openraft::{
    EntryPayload, RaftLogReader,
    raft::{AppendEntriesRequest, AppendResult, VoteRequest, VoteResponse},
    storage::{RaftLogStorage, RaftLogStorageExt},
};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
use prost::Message;
use tempfile::TempDir;

use self::samples::{STATE, command, requests};
use crate::{
    grpc::codec,
    halt::Halt,
    raft::{EncodedBatch, Entry, Member, Membership, SnapshotMeta, Types, Vote, wire},
    storage::Log,
};

#[derive(Clone, Debug)]
enum Edit {
    Set(Index, u8),
    Flip(Index, u8),
    Remove(Index),
    Insert(Index, Vec<u8>),
    Truncate(Index),
}

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let largest_number = [&[0xff; 9][..], &[1]].concat();
    let inserted = prop_oneof![vec(any::<u8>(), 1..8), Just(largest_number)];
    let edit = prop_oneof![
        4 => any::<(Index, u8)>().prop_map(|(at, byte)| Edit::Set(at, byte)),
        4 => (any::<Index>(), 0..8u8).prop_map(|(at, bit)| Edit::Flip(at, bit)),
        1 => any::<Index>().prop_map(Edit::Remove),
        1 => (any::<Index>(), inserted).prop_map(|(at, bytes)| Edit::Insert(at, bytes)),
        1 => any::<Index>().prop_map(Edit::Truncate),
    ];
    vec(edit, 1..4)
}

fn mutate(mut bytes: Vec<u8>, edits: &[Edit]) -> Vec<u8> {
    for edit in edits {
        let length = bytes.len();
        match edit {
            _ if length == 0 => {}
            Edit::Set(at, byte) => bytes[at.index(length)] = *byte,
            Edit::Flip(at, bit) => bytes[at.index(length)] ^= 1 << bit,
            Edit::Remove(at) => drop(bytes.remove(at.index(length))),
            Edit::Insert(at, more) => {
                drop(bytes.splice(at.index(length)..at.index(length), more.clone()));
            }
            Edit::Truncate(at) => bytes.truncate(at.index(length)),
        }
    }
    bytes
}

/// `message`, mutated and decoded as an `M`, if it still is one.
fn garble<M: Message + Default>(message: &impl Message, edits: &[Edit]) -> Option<M> {
    M::decode(&*mutate(message.encode_to_vec(), edits)).ok()
}

fn run(state: &Memory, caller: CredentialId, checked: Checked) -> Result<(), Fault> {
    match checked.operation().writes() {
        true => apply(
            state,
            Batch::new(2, vec![Command::request(caller, checked), Command::tick(u64::MAX)]),
        )
        .map(drop),
        false => query(state, &Caller::founder(caller), &checked).map(drop),
    }
}

fn entries() -> [Entry; 3] {
    let members = std::collections::BTreeMap::from(
        [1, 2].map(|id| (id, Member { name: id.to_string(), address: "a:1".into() })),
    );
    let payloads = [
        EntryPayload::Membership(
            Membership::new(vec![[1, 2].into(), [2].into()], members).unwrap(),
        ),
        EntryPayload::Blank,
        EntryPayload::Normal(EncodedBatch(vec![7; 40].into())),
    ];
    let mut indexes = 0..;
    let mut log_id =
        || wire::LogId { term: 1, leader_id: 1, index: indexes.next().unwrap() }.into();
    payloads.map(|payload| Entry { log_id: log_id(), payload })
}

/// The files of a small log, without the zeros at their end.
static LOG: LazyLock<[(&str, Vec<u8>); 2]> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    Log::create(folder.path()).unwrap();
    block_on(async {
        let mut log = Log::open(folder.path(), Halt::default()).unwrap();
        log.save_vote(&Vote::new(1, 1)).await.unwrap();
        log.blocking_append(entries()).await.unwrap();
    });
    ["log/mark", "log/segment-0"].map(|file| {
        let bytes = fs::read(folder.path().join(file)).unwrap();
        (file, bytes[..bytes.len().min(400)].into())
    })
});

fn block_on<T>(work: impl Future<Output = T> + Send) -> T
where
    T: Send,
{
    let run = || tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work);
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
}

fn config(cases: u32) -> ProptestConfig {
    let cases = ProptestConfig::default().cases.max(cases);
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn no_request_that_passes_the_checks_stops_the_machine(edits in edits()) {
        for (caller, operation) in requests() {
            let garbled = garble::<Request>(&Request::from(operation), &edits);
            if let Some(checked) = garbled.and_then(|it| Checked::new(it.operation?).ok()) {
                run(&STATE, caller, checked)?;
            }
        }
    }

    #[test]
    fn a_request_survives_json_and_no_garbled_text_stops_the_reader(edits in edits(), which in any::<Index>()) {
        let (request, message) = (Request::from(which.get(&requests()).1.clone()), spelling::message("Request"));
        let text = to_json::encode(message.clone(), &request.encode_to_vec());
        prop_assert_eq!(from_json::decode("", message.clone(), text.as_bytes()), Ok(request));
        let _ = from_json::decode::<Request>("", message, &mutate(text.into(), &edits));
    }

    #[test]
    fn decoding_may_run_out_of_steps_at_any_point(edits in edits(), which in any::<Index>()) {
        let bytes = mutate(Request::from(which.get(&requests()).1.clone()).encode_to_vec(), &edits);
        for steps in 1..40 {
            if let Ok(request) = codec::decode::<Request>(&bytes, steps) {
                prop_assert_eq!(Ok(request), Request::decode(&*bytes));
            }
        }
    }

    #[test]
    fn no_batch_that_a_leader_accepts_stops_the_machine(edits in edits(), late in any::<bool>()) {
        let writes = requests().into_iter().filter(|it| it.1.writes()).map(command);
        let batch = Batch::new(if late { u64::MAX } else { 2 }, writes.chain([Command::tick(u64::MAX)]).collect());
        if let Some(batch) = garble::<Batch>(&batch, &edits).filter(Batch::is_well_formed) {
            apply(&*STATE, batch)?;
        }
    }

    #[test]
    fn a_peers_message_is_refused_or_survives_a_round_trip(edits in edits()) {
        let (vote, last) = (Some(Vote::new(1, 1).into()), Some(entries()[2].log_id.into()));
        let entries = entries().iter().map(wire::LogEntry::from).collect();
        let append = wire::AppendRequest { vote, previous: last, entries, leader_commit: last };
        let convert = |it: wire::AppendRequest| AppendEntriesRequest::<Types>::try_from(it).ok().map(wire::AppendRequest::from);
        if let Some(once) = garble(&append, &edits).and_then(convert) {
            prop_assert_eq!(convert(once.clone()), Some(once));
        }
        // These need only not panic.
        let conflict = wire::AppendResponse { conflict: last, conflict_hint: last.into_iter().collect(), ..Default::default() };
        let ballot = wire::VoteRequest { vote, last, transfer_from: vote, pre_vote: true };
        let membership = Some(wire::Membership::from(&Membership::default()));
        let progress = wire::Progress { applied: last, membership_log_id: last, membership };
        garble::<wire::AppendResponse>(&conflict, &edits).map(AppendResult::<Types>::from);
        garble::<wire::VoteRequest>(&ballot, &edits).map(VoteRequest::<Types>::try_from);
        garble::<wire::VoteResponse>(&ballot, &edits).map(VoteResponse::<Types>::try_from);
        garble::<wire::Progress>(&progress, &edits).map(SnapshotMeta::try_from);
    }

    /// A fault is the right answer here. A panic or an endless loop is not.
    #[test]
    fn a_garbled_record_of_the_state_causes_no_panic(key in any::<Index>(), edits in edits()) {
        let mut state = STATE.clone();
        let value = state.0.values_mut().nth(key.index(STATE.0.len())).unwrap();
        *value = mutate(value.to_vec(), &edits).into();
        for (caller, operation) in requests() {
            let _ = run(&state, caller, Checked::new(operation).unwrap());
        }
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn a_garbled_log_is_whole_or_known_to_be_damaged(file in 0..2usize, edits in edits()) {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("log")).unwrap();
        for (index, (name, bytes)) in LOG.iter().enumerate() {
            let edits = if index == file { &edits[..] } else { &[] };
            fs::write(folder.path().join(name), mutate(bytes.clone(), edits)).unwrap();
        }
        match Log::open(folder.path(), Halt::default()) {
            Err(fault) => prop_assert!(matches!(fault, Fault::Damaged(_)), "{fault}"),
            Ok(mut log) => {
                let found = block_on(log.try_get_log_entries(..)).unwrap();
                prop_assert!(found.iter().map(wire::LogEntry::from).eq(entries().iter().map(Into::into)));
                prop_assert_eq!(block_on(log.read_vote()).unwrap(), Some(Vote::new(1, 1)));
            }
        }
    }
}
