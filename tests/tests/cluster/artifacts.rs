//! Many agents on the artifacts of one case, and on its forks.

use blackboard_client::{
    Case, Change, Client, Code, Cursor, Entry, Expect, Patch, Resolution, TryStreamExt, Value,
    proto::{ListArtifactsRequest, MergePlan, MergeStep, change::Intent},
};
use blackboard_harness::{Cluster, PATIENCE, Plan};
use futures::future::{join_all, try_join_all};

use crate::fixture::*;

/// Ten agents, spread over the nodes.
async fn agents(cluster: &Cluster) -> Vec<Client> {
    let connect = async |index: usize| {
        let token = cluster.token(&format!("agent{index}")).await.unwrap();
        cluster.client_of(index % cluster.nodes.len(), &token).with_deadline(PATIENCE)
    };
    join_all((0..10).map(connect)).await
}

async fn text(case: &Case, path: &str) -> String {
    String::from_utf8(case.artifact(path).read().await.unwrap().content).unwrap()
}

fn paths(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|it| &*it.artifact().unwrap().path).collect()
}

fn rows(row: impl Fn(usize) -> String) -> String {
    (0..10).map(|index| row(index) + "\n").collect()
}

async fn add(case: &Case, paths: impl Iterator<Item = String>) {
    for paths in Vec::from_iter(paths).chunks(100) {
        case.write(paths.iter().map(|path| Change::put(path, Expect::New, &**path))).await.unwrap();
    }
}

#[tokio::test]
async fn ten_agents_lose_no_edit_of_one_file_and_never_conflict_on_ten() {
    let (cluster, _, client) = start(Plan::default()).await;
    let case = client.case("A");
    case.artifact("ledger").write(Expect::New, rows(|it| format!("<{it}>"))).await.unwrap();
    let work = async |(index, agent): (usize, Client)| {
        let (case, mut expect) = (agent.case("A"), Expect::New);
        for round in 0..30 {
            case.artifact("ledger")
                .patch([Patch::insert_before(format!("<{index}>"), "x")])
                .await?;
            let own =
                case.artifact(format!("own/{index}")).write(expect, round.to_string()).await?;
            expect = Expect::Version(own.revision);
        }
        let count = |old: Option<Value>| Value::json(&(old.map_or(Ok(0), |it| it.parse())? + 1));
        case.artifact("count.json").update(count).await
    };
    try_join_all(agents(&cluster).await.into_iter().enumerate().map(work)).await.unwrap();
    assert_eq!(text(&case, "ledger").await, rows(|it| format!("{}<{it}>", "x".repeat(30))));
    assert_eq!(text(&case, "count.json").await, "10");
    let history: Vec<_> = case.artifact("ledger").history().try_collect().await.unwrap();
    assert!(history.len() == 301 && history.is_sorted_by(|a, b| a.revision > b.revision));
    assert!(cluster.administrator().compare_replicas().await.unwrap().identical);
}

#[tokio::test]
async fn a_write_wakes_only_those_who_follow_its_path_or_prefix() {
    let (cluster, _, client) = start(alone()).await;
    let case = client.case("A");
    case.artifact("notes/a").write(Expect::New, "1").await.unwrap();
    let (mut of_path, mut of_prefix) = (
        case.artifact("notes/a").subscribe(1),
        client.subscribe(Cursor::prefix("", 1).under_path("notes/")),
    );
    let write = async {
        wait_for_polls(&cluster, 0, 2.0).await;
        add(&case, (0..1500).map(|it| format!("other/{it}")).chain(["notes/ab".into()])).await;
        case.artifact("notes/a").delete(Expect::Version(1)).await.unwrap();
    };
    let (one, both, ()) = tokio::join!(take(&mut of_path, 1), take(&mut of_prefix, 2), write);
    assert_eq!((paths(&one), paths(&both)), (vec!["notes/a"], vec!["notes/ab", "notes/a"]));

    let saved = serde_json::to_string(of_prefix.cursor()).unwrap();
    add(&case, ["elsewhere".into(), "notes/c".into()].into_iter()).await;
    let mut resumed = client.subscribe(serde_json::from_str(&saved).unwrap());
    assert_eq!(paths(&take(&mut resumed, 1).await), ["notes/c"]);
}

#[tokio::test]
async fn a_long_listing_of_a_fork_shows_nothing_that_its_parent_gained_later() {
    let (_cluster, _, client) = start(alone()).await;
    let (parent, fork) = (client.case("P"), client.case("F"));
    let name = |number: usize| format!("{number:04}-path");
    add(&parent, (0..900).step_by(3).map(name)).await;
    parent.fork("F").await.unwrap();
    add(&parent, (1..900).step_by(3).map(name)).await;
    add(&fork, (2..900).step_by(3).map(name)).await;
    let expected = Vec::from_iter((0..900).filter(|it| it % 3 != 1).map(name));
    assert_eq!(paths(&fork.artifacts("").await.unwrap().entries), expected);
    assert_eq!(paths(&fork.artifacts("05").await.unwrap().entries).len(), 67);

    let list = |case: &str, page| {
        client.call(ListArtifactsRequest { case_id: case.into(), page, ..Default::default() })
    };
    let mut page = list("F", Vec::new()).await.unwrap().next_page.unwrap();
    assert!(!String::from_utf8_lossy(&page).contains("-path"));
    assert_eq!(code(list("P", page.clone()).await), Code::Invalid);
    page[7] ^= 1;
    assert_eq!(code(list("F", page).await), Code::Invalid);
}

#[tokio::test]
async fn ten_forks_edit_neighbouring_lines_and_all_merge_at_once_and_again() {
    let (cluster, _, client) = start(Plan::default()).await;
    let parent = client.case("P");
    parent.artifact("table").write(Expect::New, rows(|it| format!("{it}: open"))).await.unwrap();
    let work = async |(index, agent): (usize, Client)| {
        let (parent, fork) = (agent.case("P"), agent.case(format!("P/{index}")));
        let forked = parent.at(1).fork(fork.id()).await?;
        fork.publish(forked.revision, "look", note(index as u64)).await?;
        for (old, new) in [("open", "taken"), ("taken", "done")] {
            let patch = Patch::replace(format!("{index}: {old}"), format!("{index}: {new}"));
            fork.artifact("table").patch([patch]).await?;
            client.case("P").merge(fork.id()).await?;
        }
        parent.merge(fork.id()).await
    };
    try_join_all(agents(&cluster).await.into_iter().enumerate().map(work)).await.unwrap();
    assert_eq!(text(&parent, "table").await, rows(|it| format!("{it}: done")));
    let entries = parent.read_all().await.unwrap();
    let notes = Vec::from_iter(entries.iter().filter_map(|it| Some((it, it.observation()?))));
    assert_eq!(notes.len(), 10);
    for (entry, note) in notes {
        assert_eq!(entry.author, format!("agent{}", note.result_json));
        assert_eq!(entry.provenance.as_ref().unwrap().merged_by, "researcher");
    }
    assert!(cluster.administrator().compare_replicas().await.unwrap().identical);
}

#[tokio::test]
async fn a_merge_that_conflicts_changes_nothing_and_one_that_is_sent_again_gets_its_receipt() {
    let (_cluster, _, client) = start(alone()).await;
    let (parent, fork) = (client.case("P"), client.case("F"));
    add(&parent, ["a", "b"].map(String::from).into_iter()).await;
    parent.fork("F").await.unwrap();
    let edits = |side: &str| ["a", "b"].map(|path| Change::put(path, Expect::Anything, side));
    let revision = parent.write(edits("ours")).await.unwrap().revision;
    fork.write(edits("theirs")).and(Change::put("c", Expect::New, "new")).await.unwrap();

    let refusal = parent.merge("F").await.unwrap_err();
    let preview = parent.merge("F").dry_run().await.unwrap();
    assert_eq!((refusal.code(), &refusal.conflicts), (Code::Conflict, &preview.conflicts));
    assert_eq!(
        Vec::from_iter(refusal.conflicts.iter().map(|it| (&*it.path, it.current_version))),
        [("a", 3), ("b", 4)]
    );
    // A caller cannot bring a plan of its own.
    let forged = MergeStep {
        revision: 4,
        expected_version: 3,
        combined: Some("forged".into()),
        ..Default::default()
    };
    let plan =
        Some(MergePlan { after_revision: 2, through_revision: 6, steps: vec![forged] }.into());
    let merge = blackboard_client::proto::Merge { fork_id: "F".into(), plan, ..Default::default() };
    assert_eq!(code(parent.write([Intent::Merge(merge).into()]).await), Code::Conflict);
    assert_eq!(parent.read(0).await.unwrap().revision, revision);

    let merge = || parent.merge("F").resolution(Resolution::Theirs).operation_id("merge");
    let receipt = merge().await.unwrap();
    parent.write(edits("later")).await.unwrap();
    fork.write(edits("later still")).await.unwrap();
    assert_eq!(merge().await.unwrap(), receipt);
    assert_eq!(
        (text(&parent, "a").await, text(&parent.at(receipt.revision), "a").await),
        ("later".into(), "theirs".into())
    );
}

#[tokio::test]
async fn a_merge_too_large_for_one_write_says_how_far_one_would_go() {
    let (_cluster, _, client) = start(alone()).await;
    let (parent, fork) = (client.case("P"), client.case("F"));
    parent.set_status("open").await.unwrap();
    parent.fork("F").await.unwrap();
    add(&fork, (0..150).map(|it| format!("kept/{it}"))).await;
    let refusal = parent.merge("F").await.unwrap_err();
    assert!(
        refusal.code() == Code::TooLarge && refusal.message.contains("revision 102"),
        "{refusal}"
    );
    parent.merge("F").through(102).await.unwrap();

    // What the fork made and deleted again does not count.
    add(&fork, (0..100).map(|it| format!("scratch/{it}"))).await;
    fork.write((0..100).map(|it| Change::delete(format!("scratch/{it}"), Expect::Anything)))
        .await
        .unwrap();
    parent.merge("F").await.unwrap();
    assert_eq!(parent.artifacts("").await.unwrap().entries.len(), 150);

    for path in ["1", "2", "3", "4"] {
        fork.artifact(path).write(Expect::New, vec![0; 1 << 20]).await.unwrap();
    }
    let revision = fork.read(0).await.unwrap().revision;
    assert!(
        parent
            .merge("F")
            .await
            .unwrap_err()
            .message
            .contains(&format!("revision {}", revision - 1))
    );
    parent.merge("F").through(revision - 1).await.unwrap();
    assert_eq!(
        parent.artifact("3").read_range((1 << 20) - 2..u64::MAX).await.unwrap().content,
        [0, 0]
    );
}
