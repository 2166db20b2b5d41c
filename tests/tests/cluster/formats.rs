//! What an earlier version stored must open, whole. `tests/fixtures` keeps a data folder and a backup
//! of each format, and no released one is ever written again.
//!
//! `WRITE_FIXTURE=format-N` has this test write a new one first.

use std::{env, fs, path::Path, process::Command, time::Duration};

use blackboard_client::{
    Change, Code, Cursor, Expect, Grants, Interest, Limits, Manifest, Member, NewFinding,
    NewMessage, NewTask, Opening, Patch, Role, StreamExt, Token, TryStreamExt,
    proto::IssueTokenRequest,
};
use blackboard_harness::{Cluster, PATIENCE};

use crate::fixture::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
/// The tokens in a fixture are the first bytes, repeated.
const TOKENS: [(&str, Role); 4] = [
    ("researcher", Role::Agent),
    ("writer", Role::Agent),
    ("host", Role::Host),
    ("researcher", Role::Agent),
];

fn token(index: usize) -> Token {
    Token::from_random([index as u8; 24])
}

fn tar(flags: &str, archive: &Path, folder: &Path) {
    let mut tar = Command::new("tar");
    tar.args([flags]).arg(archive).arg("-C").arg(folder);
    if flags.contains('c') {
        tar.args([
            "--exclude=LOG*",
            "--exclude=scratch",
            "--exclude=search",
            "--owner=0",
            "--group=0",
            "identity.json",
            "store",
        ]);
    }
    assert!(tar.status().unwrap().success());
}

/// Leaves some of it in tables, and some in the log alone.
async fn write_fixture(fixture: &Path) {
    let mut cluster = alone().start().await.unwrap();
    let (care, operator) =
        (tenant_with_application(&cluster, "acme").await, cluster.administrator());
    let writer =
        Member { grants: Some(Grants { read: true, ..Grants::default() }), ..member("writer") };
    let limits = Some(Limits { case_lifetime_ms: Some(0), ..Limits::default() });
    care.deploy(Manifest { limits, ..manifest([member("researcher"), writer]) }).await.unwrap();
    for (index, (name, role)) in TOKENS.into_iter().enumerate() {
        let [operation_id, tenant, application, name] =
            [&index.to_string(), "acme", "care", name].map(String::from);
        let (token_sha256, role) = (token(index).sha256().into(), role.into());
        let request = IssueTokenRequest {
            operation_id,
            tenant,
            application,
            name,
            token_sha256,
            role,
            lifetime_ms: 0,
        };
        operator.call(request).await.unwrap();
    }
    operator.revoke_token(token(3).id()).await.unwrap();
    let agent = cluster.client(&token(0));
    fill(&agent.case("erased"), [1]).await;
    care.erase_case("erased").await.unwrap();
    fill(&agent.case("A"), 1..=20).await;
    let (parent, fork) = (agent.case("P"), agent.case("F"));
    let opening = Opening { goal: "goal".into(), ..Opening::default() };
    parent.open(opening).and(Change::put("a", Expect::New, "1\n\n2\n")).await.unwrap();
    parent.checkpoint("start").and(Change::status("busy")).await.unwrap();
    parent.at("start").fork("F").await.unwrap();
    fork.artifact("a").patch([Patch::replace("2", "two")]).await.unwrap();
    cluster.nodes[0].stop().await.unwrap();
    cluster.start().await.unwrap();
    fill(&agent.case("A"), 21..=39).await;
    parent.artifact("a").patch([Patch::replace("1", "one")]).operation_id("patch").await.unwrap();
    parent.merge("F").await.unwrap();
    let work = agent.in_conversation("chat").case("T");
    agent.follower("own").follow([Interest::case("T")]).await.unwrap();
    work.create_task("first")
        .and(NewTask { depends_on: vec![1], .."second".into() })
        .await
        .unwrap();
    work.claim().await.unwrap().unwrap().complete("done").await.unwrap();
    work.add_finding(NewFinding { topic: "t".into(), title: "found".into(), ..Default::default() })
        .await
        .unwrap();
    work.send(NewMessage::ask("researcher", "asked")).await.unwrap();
    work.plan().set("why", ["step"]).await.unwrap();
    let handle =
        cluster.client(&token(2)).recorder("researcher", "chat").capture(note(40)).await.unwrap();
    agent
        .in_conversation("chat")
        .case("A")
        .publish(39, "40", Change::evidence(handle))
        .await
        .unwrap();
    fs::create_dir_all(fixture).unwrap();
    operator.back_up(fixture.join("backup"), |_, _| {}).await.unwrap();
    fill(&agent.case("in the log"), [1]).await;
    cluster.nodes[0].kill();
    tar("-czf", &fixture.join("folder.tar.gz"), &cluster.nodes[0].folder);
}

async fn assert_whole(cluster: &Cluster) {
    let [researcher, writer, _, revoked] =
        [0, 1, 2, 3].map(|it| cluster.client(&token(it)).with_deadline(PATIENCE));
    let entries = writer.case("A").read_all().await.unwrap();
    let results = entries.iter().map(|it| it.observation().unwrap().result::<u64>().unwrap());
    assert_eq!(results.collect::<Vec<_>>(), Vec::from_iter(1..=40));
    assert!(entries[38].evidence_id.is_none() && entries[39].evidence_id.is_some());
    assert_eq!(publish(&researcher.case("A"), 7).await.unwrap().position, entries[6].position);
    assert_eq!(code(publish(&writer.case("A"), 41).await), Code::Denied);
    assert_eq!(code(revoked.identify().await), Code::Unauthenticated);
    assert!(writer.case("erased").read(0).await.unwrap_err().erased);
    assert!(writer.subscribe(Cursor::prefix("", 0)).next().await.unwrap().unwrap().is_erasure());
    fill(&researcher.bound_to("", 2).case("A"), [41]).await;
    let (parent, patch) = (researcher.case("P"), [Patch::replace("1", "one")]);
    assert_eq!(parent.artifact("a").patch(patch).operation_id("patch").await.unwrap().revision, 5);
    assert!(parent.merge("F").dry_run().await.unwrap().plan.unwrap().steps.is_empty());
    assert_eq!(parent.describe().await.unwrap().status, "busy");
    for (case, text) in [
        (parent.at("start"), "1\n\n2\n"),
        (writer.case("F"), "1\n\ntwo\n"),
        (parent, "one\n\ntwo\n"),
    ] {
        assert_eq!(case.artifact("a").read().await.unwrap().content, text.as_bytes());
    }
    let work = researcher.in_conversation("chat").case("T");
    assert_eq!(work.task(1).await.unwrap().result.unwrap().text, "done");
    assert_eq!(work.claim().await.unwrap().unwrap().detach().task_id, 2);
    assert_eq!(work.plan().get().await.unwrap().tasks[0].title, "step");
    assert_eq!(
        writer.findings("", Default::default()).next().await.unwrap().unwrap().finding_id,
        5
    );
    let news = researcher.follower("own").wait(Duration::ZERO).await.unwrap().unwrap();
    assert_eq!((news.entries.len(), news.mail.len()), (8, 1));
    let events: Vec<_> =
        cluster.administrator().tenant("acme").audit(0).try_collect().await.unwrap();
    assert_eq!(events.len(), 8);
}

#[tokio::test]
async fn the_folder_and_the_backup_of_every_format_open_whole() {
    if let Some(name) = env::var_os("WRITE_FIXTURE") {
        write_fixture(&Path::new(FIXTURES).join(name)).await;
    }
    let fixtures: Vec<_> = fs::read_dir(FIXTURES).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!fixtures.is_empty());
    for fixture in fixtures {
        let mut opened = alone().prepare().await.unwrap();
        fs::create_dir(&opened.nodes[0].folder).unwrap();
        tar("-xzf", &fixture.join("folder.tar.gz"), &opened.nodes[0].folder);
        opened.start().await.unwrap();
        assert_whole(&opened).await;
        assert_eq!(opened.client(&token(1)).case("in the log").read(0).await.unwrap().revision, 1);

        let restored = alone().start().await.unwrap();
        restored.administrator().restore(fixture.join("backup"), |_, _| {}).await.unwrap();
        assert_whole(&restored).await;
    }
}
