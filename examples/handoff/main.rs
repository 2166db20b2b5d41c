//! `make demo`: a researcher hands an order over to a writer, while the leader dies.

mod agents;

use std::time::Instant;

use anyhow::{Context, ensure};
use blackboard_harness::Plan;

const ORDER: &str = "A1001";

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut cluster = Plan::default().start().await?;
    let leader = cluster.leader().await?;
    println!("cluster     three nodes are up, and {} leads", cluster.nodes[leader].name);
    let researcher = cluster.client(&cluster.token("researcher").await?);
    let writer_token = cluster.token("writer").await?;
    let writer = cluster.client(&writer_token);

    println!("writer      waits on case {ORDER}");
    let (woken_by, receipt) = tokio::try_join!(
        agents::writer_waits(&writer, ORDER),
        agents::researcher(&researcher, ORDER)
    )?;
    println!("researcher  published the order look-up as revision {}", receipt.revision);
    let woken_by = woken_by.context("the subscription ended")?;
    println!("writer      woke on revision {}, by {}", woken_by.revision, woken_by.author);

    cluster.nodes[leader].kill();
    let killed_at = Instant::now();
    println!("cluster     killed {} with SIGKILL", cluster.nodes[leader].name);
    let reply = agents::writer_replies(&writer, ORDER).await?.context("the look-up is lost")?;
    let pause_ms = killed_at.elapsed().as_millis();
    println!("writer      published its reply as revision {}, {pause_ms} ms later", reply.revision);
    ensure!(
        agents::researcher(&researcher, ORDER).await? == receipt,
        "the retry got a new receipt"
    );
    println!("researcher  sent its look-up again, and got the same receipt");

    cluster.start().await?;
    println!("cluster     {} is back\n", cluster.nodes[leader].name);
    let entries = writer.case(ORDER).read_all().await?;
    for entry in &entries {
        let it = entry.observation().context("not an observation")?;
        println!(
            "#{} {}: {} {} -> {}",
            entry.revision, entry.author, it.tool, it.arguments_json, it.result_json
        );
    }
    ensure!(entries.len() == 2 && entries[0] == woken_by, "something was lost or doubled");
    for node in 0..cluster.nodes.len() {
        let replica = cluster.client_of(node, &writer_token).case(ORDER).read_all().await?;
        ensure!(replica == entries, "{} differs", cluster.nodes[node].name);
    }
    println!("\nAll three nodes hold these two entries: nothing lost, nothing doubled.");
    Ok(())
}
