//! Search by words: what it sees, what it hides, and how its index comes back.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
};

use blackboard_client::proto::{
    GetActivityRequest, Grants, Member, Reference, ReferenceKind, Relation,
};
use blackboard_client::{
    Client, Code, EntryKind, Expect, Hits, Limits, Manifest, NewFinding, NewMessage, NewTask,
    Observation, TaskAction,
};
use blackboard_harness::{PATIENCE, Plan, eventually, remains::files};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Board, printed};

/// Each hit as `case#revision`, in order of rank.
pub fn places(hits: Hits) -> Vec<String> {
    let items = hits.hits.into_iter().filter_map(|it| it.item);
    items.map(|it| format!("{}#{}", it.case_id, it.revision)).collect()
}

async fn found(client: &Client, query: &str) -> String {
    places(client.search(query).await.unwrap()).into_iter().sorted().join(" ")
}

pub async fn save(client: &Client, case: &str, path: &str, text: &str) {
    client.case(case).artifact(path).write(Expect::Anything, text).await.unwrap();
}

fn observation(text: &str) -> Observation {
    Observation::new("look", &(), &text).unwrap()
}

#[tokio::test]
async fn every_noun_is_found_through_every_surface_and_filters_narrow_it() {
    let board = Board::start(1).await;
    let (ann, bob) = (board.client(), board.other("bob").await);
    let case = ann.case("ops/a");
    case.publish(0, "1", observation("the parcel is late")).await.unwrap();
    save(&ann, "ops/a", "src/auth.ts", "a late parcel").await;
    case.create_task("Chase the parcel").await.unwrap();
    let finding = NewFinding { topic: "t".into(), title: "Parcels".into(), ..Default::default() };
    case.add_finding(finding).await.unwrap();
    bob.case("b").write([NewMessage::note("ann", "my parcel?").into()]).await.unwrap();

    assert_eq!(found(&ann, "parcel").await, "b#1 ops/a#1 ops/a#2 ops/a#3 ops/a#4");
    assert_eq!(found(&ann, "\"late parcel\"").await, "ops/a#2");
    assert_eq!(found(&ann, "(auth.ts AND \" [*").await, "ops/a#2");
    let search = || ann.search("parcel");
    assert_eq!(places(search().kinds([EntryKind::Task]).await.unwrap()), ["ops/a#3"]);
    assert_eq!(places(search().author("bob").await.unwrap()), ["b#1"]);
    assert_eq!(places(search().under("ops/").await.unwrap()).len(), 4);
    assert_eq!(places(ann.case("b").search("parcel").await.unwrap()), ["b#1"]);
    assert_eq!(places(search().between(None, Some(std::time::UNIX_EPOCH)).await.unwrap()), [""; 0]);
    let (all, page) = (places(search().await.unwrap()), search().page(1, 2).await.unwrap());
    assert!(page.more);
    assert_eq!(places(page), all[1..3]);
    assert_eq!(ann.search("a".repeat(1025)).await.unwrap_err().code(), Code::TooLarge);

    let by_command = printed(&mut board.command("search chase --json")).await;
    let by_command: Value = serde_json::from_str(&by_command).unwrap();
    assert_eq!(by_command["hits"][0]["title"], "Chase the parcel");
    assert_eq!(by_command["hits"][0]["state"], "pending");
    let by_http = board.http(0).post("/v1/search", r#"{"query": "chase"}"#).await.unwrap().json();
    assert_eq!(by_http["hits"][0]["item"]["revision"], 3);
    let by_tool = board.mcp(0).call("search", json!({"query": "chase"})).await.unwrap();
    assert_eq!(by_tool["hits"], by_command["hits"]);
}

#[tokio::test]
async fn a_search_through_any_node_sees_the_write_before_it_and_no_replaced_version() {
    let board = Board::start(3).await;
    for round in 1..=12 {
        save(&board.client(), "A", "notes", &format!("draft {round}")).await;
        let node = board.cluster.client_of(round % 3, &board.token).with_deadline(PATIENCE);
        assert_eq!(found(&node, "draft").await, format!("A#{round}"));
    }
}

#[tokio::test]
async fn a_version_that_only_a_fork_still_has_is_found_there() {
    let board = Board::start(1).await;
    let ann = board.client();
    save(&ann, "A", "x", "walrus").await;
    ann.case("A").fork("B").await.unwrap();
    ann.case("B").fork("C").await.unwrap();
    assert_eq!(found(&ann, "walrus").await, "A#1");
    for (case, left) in [("A", "B#1"), ("B", "C#1"), ("C", "")] {
        save(&ann, case, "x", "seal").await;
        assert_eq!(found(&ann, "walrus").await, left);
    }
}

#[tokio::test]
async fn damage_to_an_open_index_does_not_stop_the_node() {
    let board = Board::start(1).await;
    let (ann, node) = (board.client(), &board.cluster.nodes[0]);
    for (extension, byte) in itertools::iproduct!(["idx", "pos", "fast", "fieldnorm"], [0xff, 0x7f])
    {
        for path in 0..20 {
            save(&ann, "A", &path.to_string(), &"grey walrus ".repeat(path + 200)).await;
        }
        found(&ann, "walrus").await;
        let all = files(&node.folder.join("store/search"));
        for path in all.iter().filter(|it| it.extension().is_some_and(|it| it == extension)) {
            // A merge may have taken it away.
            let Ok(file) = File::options().write(true).open(path) else { continue };
            let length = file.metadata().unwrap().len() as usize;
            file.write_all_at(&vec![byte; length / 2], 0).unwrap();
        }
        ann.search("\"grey walrus\" walrus").await.unwrap();
    }
    assert!(node.metric("blackboard_search_indexes_discarded_total").await > Some(0.0));
}

#[tokio::test]
async fn nothing_shows_from_beyond_a_grant_an_application_or_a_lifetime() {
    let board = Board::start(1).await;
    let application = board.cluster.administrator().tenant("").application("other");
    let member = |name: &str, read, prefixes: &[&str]| {
        let case_prefixes = prefixes.iter().map(|it| it.to_string()).collect();
        let grants =
            Grants { read, artifacts: true, manage: true, case_prefixes, ..Default::default() };
        Member { name: name.into(), grants: Some(grants), ..Default::default() }
    };
    let members = vec![
        member("all", true, &[]),
        member("some", true, &["own/"]),
        member("blind", false, &[]),
    ];
    application.deploy(Manifest { members, ..Default::default() }).await.unwrap();
    let client = async |name| board.cluster.client(&application.issue_token(name).await.unwrap());
    let (all, some, blind) = (client("all").await, client("some").await, client("blind").await);
    save(&all, "own/a", "x", "walrus").await;
    save(&all, "secret", "x", "walrus").await;
    assert_eq!(found(&all, "walrus").await, "own/a#1 secret#1");
    assert_eq!(found(&some, "walrus").await, "own/a#1");
    assert_eq!(some.case("secret").search("walrus").await.unwrap_err().code(), Code::Denied);
    assert_eq!(blind.search("walrus").await.unwrap_err().code(), Code::Denied);
    let activity = some.activity("").await.unwrap();
    assert_eq!((activity.entries.len(), activity.cases.len(), activity.statistics), (1, 1, None));
    assert_eq!(found(&board.client(), "walrus").await, "");

    // A fork shows what it inherited, under its own name, and nothing later of its parent's.
    all.case("secret").fork("own/fork").await.unwrap();
    save(&all, "secret", "y", "walrus").await;
    assert_eq!(places(some.case("own/fork").search("walrus").await.unwrap()), ["own/fork#1"]);
    for number in 0..300 {
        save(&all, &format!("own/b{number}"), "x", "").await;
    }
    assert_eq!(found(&some, "walrus").await, "own/a#1 own/fork#1");

    board
        .cluster
        .set_limits(Limits { case_lifetime_ms: Some(3000), ..Default::default() })
        .await
        .unwrap();
    let ann = board.client();
    ann.case("brief").publish(0, "1", observation("walrus")).await.unwrap();
    let before = found(&ann, "walrus").await;
    assert!(before == "brief#1" || ann.case("brief").read(0).await.is_err(), "{before}");
    eventually("the expiry", || async { ann.case("brief").read(0).await.err() }).await.unwrap();
    assert_eq!(found(&ann, "walrus").await, "");
}

/// In the terms of every segment, whether or not its entries count as deleted.
fn is_indexed(node: &Path, word: &str) -> bool {
    fs::read_dir(node.join("store/search")).unwrap().any(|folder| {
        let index = tantivy::Index::open_in_dir(folder.unwrap().path()).unwrap();
        let body = index.schema().get_field("body").unwrap();
        let term = tantivy::Term::from_field_text(body, word);
        index.reader().unwrap().searcher().doc_freq(&term).unwrap() > 0
    })
}

#[tokio::test]
async fn erasure_takes_the_words_out_of_the_index() {
    let board = Board::start(1).await;
    let (ann, node) = (board.client(), &board.cluster.nodes[0]);
    save(&ann, "gone", "x", "narwhal dolphin").await;
    save(&ann, "kept", "x", "dolphin").await;
    assert_eq!(found(&ann, "dolphin").await, "gone#1 kept#1");
    assert!(is_indexed(&node.folder, "narwhal"));
    let application = board.cluster.administrator().tenant("").application("default");
    application.erase_case("gone").await.unwrap();
    assert_eq!(found(&ann, "dolphin").await, "kept#1");
    let done = || async { node.metric("blackboard_erasing").await.filter(|&it| it == 0.0) };
    eventually("the scrub", done).await.unwrap();
    assert!(!is_indexed(&node.folder, "narwhal") && is_indexed(&node.folder, "dolphin"));
}

#[tokio::test]
async fn the_index_comes_back_after_damage_and_after_a_snapshot() {
    let cluster = Plan { snapshot_every: Some("4KiB"), ..Plan::default() }.start().await.unwrap();
    let mut board = Board { token: cluster.token("ann").await.unwrap(), cluster };
    let follower = board.cluster.follower().await.unwrap();
    let there = board.cluster.client_of(follower, &board.token).with_deadline(PATIENCE);
    save(&board.client(), "A", "x", "walrus").await;
    assert_eq!(found(&there, "walrus").await, "A#1");

    board.cluster.nodes[follower].kill();
    let index = board.cluster.nodes[follower].folder.join("store/search");
    let terms =
        files(&index).into_iter().filter(|it| it.extension().is_some_and(|it| it == "term"));
    let damage = |path: &Path| {
        let mut bytes = fs::read(path).unwrap();
        bytes[..16].fill(0x55);
        fs::write(path, bytes).unwrap();
    };
    assert!(terms.inspect(|it| damage(it)).count() > 0);
    board.cluster.start().await.unwrap();
    assert_eq!(found(&there, "walrus").await, "A#1");
    let discarded = "blackboard_search_indexes_discarded_total";
    assert_eq!(board.cluster.nodes[follower].metric(discarded).await, Some(1.0));

    board.cluster.nodes[follower].kill();
    for _ in 0..100 {
        save(&board.client(), "B", "x", &"walrus ".repeat(300)).await;
    }
    board.cluster.nodes[follower].wipe().unwrap();
    board.cluster.start().await.unwrap();
    assert_eq!(found(&there, "walrus").await, "A#1 B#100");
    let installed = board.cluster.nodes[follower].metric("blackboard_snapshots_installed_total");
    assert!(installed.await >= Some(1.0));
}

#[tokio::test]
async fn connections_go_both_ways_and_activity_counts_what_was_recorded() {
    let board = Board::start(1).await;
    let (ann, case) = (board.client(), board.main());
    let first = case.create_task("first").await.unwrap().revision;
    case.create_task(NewTask { depends_on: vec![first], ..NewTask::from("second") }).await.unwrap();
    let kind = ReferenceKind::Task.into();
    let references =
        vec![Reference { kind, case_id: "main".into(), revision: first, ..Default::default() }];
    let finding =
        NewFinding { topic: "t".into(), title: "slow".into(), references, ..Default::default() };
    ann.case("B").add_finding(finding).await.unwrap();
    let told = |all: Vec<blackboard_client::proto::Connection>| {
        all.into_iter().map(|it| (it.relation(), it.item.unwrap().title)).collect_vec()
    };
    let incoming = told(case.connections(first).await.unwrap().incoming);
    assert_eq!(
        incoming,
        [(Relation::Cites, "slow".into()), (Relation::DependsOn, "second".into())]
    );
    let outgoing = told(ann.case("B").connections(1).await.unwrap().outgoing);
    assert_eq!(outgoing, [(Relation::Cites, "first".into())]);

    let activity = ann.activity("").await.unwrap();
    let recorded = activity.statistics.unwrap().recorded.unwrap();
    assert_eq!((recorded.tasks, recorded.findings, &*activity.entries[0].case_id), (2, 1, "B"));
    let page = |before_position| {
        ann.call(GetActivityRequest { before_position, limit: 2, ..Default::default() })
    };
    let older = page(page(None).await.unwrap().next_before_position).await.unwrap();
    assert_eq!(
        (older.entries.len(), older.entries[0].revision, older.next_before_position),
        (1, first, None)
    );
    assert_eq!(activity.authors[0].last_at_ms, activity.entries[0].recorded_at_ms);
}

#[tokio::test]
async fn a_revoked_claim_frees_its_task_and_fences_its_holder() {
    let board = Board::start(1).await;
    let task = board.main().create_task("stuck").await.unwrap().revision;
    let bob = board.other("bob").await.case("main");
    let claim = bob.claim().await.unwrap().unwrap();
    board.main().update_task(task, TaskAction::Revoke, "").await.unwrap();
    assert_eq!(board.main().task(task).await.unwrap().not_ready, "");
    assert_eq!(claim.complete("done").await.unwrap_err().code(), Code::ClaimLost);
}
