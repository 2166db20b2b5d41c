//! The promises *Durable*, *Linearizable* and *One winner*, while nodes die.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    process::Command,
};

use blackboard_client::{Client, Code, Limits, Observation, Receipt};
use blackboard_harness::{PATIENCE, Plan, Signal, eventually};
use futures::future::join_all;
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use crate::fixture::*;

/// Agents that append to a case each until told to stop. Any failed call fails the test.
#[derive(Default)]
struct Load {
    acknowledged: RefCell<Vec<(String, Receipt)>>,
    stopped: Cell<bool>,
}

impl Load {
    async fn run(&self, clients: &[Client]) {
        let agents = clients.iter().cycle().take(16).enumerate().map(async |(agent, client)| {
            let case = client.case(format!("load/{agent}"));
            for revision in (1..).take_while(|_| !self.stopped.get()) {
                let receipt = publish(&case, revision).await.unwrap();
                self.acknowledged.borrow_mut().push((case.id().into(), receipt));
            }
        });
        join_all(agents).await;
    }

    async fn progress(&self) {
        let goal = self.acknowledged.borrow().len() + 100;
        let reached = || async { (self.acknowledged.borrow().len() >= goal).then_some(()) };
        eventually("writes", reached).await.unwrap();
    }

    fn assert_recorded(self, entries: &[blackboard_client::Entry]) {
        let acknowledged = self.acknowledged.into_inner();
        assert_eq!(entries.len(), acknowledged.len());
        for (case_id, receipt) in acknowledged {
            let entry = &entries[receipt.position as usize - 1];
            assert_eq!((&entry.case_id, entry.revision), (&case_id, receipt.revision));
        }
    }
}

#[tokio::test]
async fn a_read_just_after_the_leader_dies_sees_the_last_append() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    for revision in 1..=4 {
        let leader = cluster.leader().await.unwrap();
        let survivor = cluster.client_of((leader + 1) % 3, &token).with_deadline(PATIENCE);
        survivor.case("A").read(0).await.unwrap();
        fill(&client.case("A"), [revision]).await;
        cluster.nodes[leader].kill();
        assert_eq!(survivor.case("A").read(0).await.unwrap().revision, revision);
        cluster.start().await.unwrap();
    }
}

#[tokio::test]
async fn one_of_64_racing_writers_wins_during_a_failover() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    for expected in 0..3 {
        let leader = cluster.leader().await.unwrap();
        let race =
            join_all(
                (0..64).map(|writer| {
                    let case = client.case("A");
                    async move {
                        case.publish(expected, format!("{expected}-{writer}"), note(writer)).await
                    }
                }),
            );
        let (outcomes, ()) = tokio::join!(biased; race, async {
            // Lets the writes leave, so that the leader dies with them in hand.
            tokio::time::sleep(std::time::Duration::from_millis(expected)).await;
            cluster.nodes[leader].kill();
        });
        let winners: Vec<_> = (0..).zip(&outcomes).filter(|(_, it)| it.is_ok()).collect();
        let mut refusals = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        assert_eq!(winners.len(), 1);
        assert!(refusals.all(|error| error.code() == Code::Stale));
        cluster.start().await.unwrap();
        let entries = agreed_entries(&cluster, &token).await;
        assert_eq!(entries.len() as u64, expected + 1);
        assert_eq!(entries.last().unwrap().operation_id, format!("{expected}-{}", winners[0].0));
    }
}

#[tokio::test]
async fn replicas_stay_identical_through_kills_under_load() {
    let (mut cluster, token, client) = start(snapshotting()).await;
    lift_cap(&cluster).await;
    let (load, clients) = (Load::default(), [client]);
    tokio::join!(load.run(&clients), async {
        for victims in [&[0][..], &[1], &[2], &[0, 1], &[1, 2], &[0, 1, 2], &[2, 0]] {
            load.progress().await;
            victims.iter().for_each(|&node| cluster.nodes[node].kill());
            cluster.start().await.unwrap();
        }
        load.stopped.set(true);
    });
    load.assert_recorded(&agreed_entries(&cluster, &token).await);
}

#[tokio::test]
async fn a_rolling_restart_fails_no_call() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    lift_cap(&cluster).await;
    let (load, clients) = (Load::default(), [client]);
    tokio::join!(load.run(&clients), async {
        for _ in 0..3 {
            load.progress().await;
            let leader = cluster.leader().await.unwrap();
            assert!(cluster.nodes[leader].stop().await.unwrap().success());
            assert!(cluster.current_leader().await.is_some(), "it left before it handed over");
            cluster.start().await.unwrap();
        }
        load.stopped.set(true);
    });
    load.assert_recorded(&agreed_entries(&cluster, &token).await);
}

#[tokio::test]
async fn everything_is_back_after_a_full_restart() {
    let (mut cluster, token, client) = start(Plan::default()).await;
    for (round, graceful) in [false, true].into_iter().enumerate() {
        traffic(&client, &format!("round{round}")).await;
        let before = agreed_entries(&cluster, &token).await;
        if graceful {
            let exits = join_all(cluster.nodes.iter_mut().map(|node| node.stop())).await;
            assert!(exits.into_iter().all(|exit| exit.unwrap().success()));
        }
        cluster.nodes.iter_mut().for_each(|node| node.kill());
        cluster.start().await.unwrap();
        assert_eq!(agreed_entries(&cluster, &token).await, before);
    }
}

#[tokio::test]
async fn real_tool_output_survives_the_leaders_death_unchanged() {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Box<RawValue>>,
    }
    let arguments = ["metadata", "--format-version=1", "--filter-platform=host-tuple", "--locked"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let Metadata { packages } = serde_json::from_slice(&output.stdout).unwrap();
    assert!(packages.len() > 128);

    let (mut cluster, token, _) = start(Plan::default()).await;
    let limits = Limits { observation_bytes: Some(1 << 20), ..Limits::default() };
    cluster.set_limits(limits).await.unwrap();
    let mut agents = Vec::new();
    for agent in 0..64 {
        let token = cluster.token(&format!("agent-{agent}")).await.unwrap();
        agents.push(cluster.client(&token).with_deadline(PATIENCE));
    }
    let leader = cluster.leader().await.unwrap();
    let (nodes, published) = (RefCell::new(&mut cluster.nodes), Cell::new(0));
    let work = agents.iter().enumerate().map(async |(agent, client)| {
        let case = client.case(format!("packages/{agent}"));
        for (revision, (index, package)) in
            (0..).zip(packages.iter().enumerate().skip(agent).step_by(64))
        {
            let observation = Observation::new("cargo_metadata", &json!({}), package).unwrap();
            case.publish(revision, index.to_string(), observation).await.unwrap();
            if published.replace(published.get() + 1) == packages.len() / 3 {
                nodes.borrow_mut()[leader].kill();
            }
        }
    });
    join_all(work).await;
    assert!(!cluster.nodes[leader].is_running());
    cluster.start().await.unwrap();

    let entries = agreed_entries(&cluster, &token).await;
    assert_eq!(entries.len(), packages.len());
    let read_back: BTreeMap<usize, &str> = (entries.iter())
        .map(|it| (it.operation_id.parse().unwrap(), &*it.observation().unwrap().result_json))
        .collect();
    assert!(read_back.into_iter().eq(packages.iter().map(|package| package.get()).enumerate()));
}

#[tokio::test]
async fn writes_go_on_whichever_follower_stalls() {
    let (mut cluster, token, _) = start(Plan::default()).await;
    let leader = cluster.leader().await.unwrap();
    let client = cluster.client_of(leader, &token).with_deadline(PATIENCE);
    for follower in [(leader + 1) % 3, (leader + 2) % 3] {
        cluster.nodes[follower].signal(Signal::STOP);
        fill(&client.case(follower.to_string()), 1..=20).await;
        cluster.nodes[follower].signal(Signal::CONT);
    }
    assert_eq!(agreed_entries(&cluster, &token).await.len(), 40);
}
