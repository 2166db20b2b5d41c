//! Two teams run the application in this folder on one cluster, over TLS.

mod agents;

use std::{fmt::Debug, fs, path::Path, process::Command};

use anyhow::{Result, bail, ensure};
use blackboard_client::{Client, Code, Observation, Recorder, Token};
use blackboard_harness::{Cluster, Node, Plan, program};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/customer-care");
const FILES: [&str; 3] = ["application.yaml", "researcher/agent.yaml", "writer/agent.yaml"];

/// One tenant's administrator, and its agents in a conversation each.
struct Team {
    admin_token: Token,
    researcher: Client,
    recorder: Recorder,
    writer: Client,
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut cluster = Plan { tls: true, ..Plan::default() }.start().await?;
    let Team { admin_token, researcher, recorder, writer } = Team::new(&cluster, "north").await?;

    let receipt = agents::research(&researcher, &recorder, "A1001").await?;
    ensure!(receipt.revision == 1);
    println!("researcher  captured order A1001, and published it as revision {}", receipt.revision);
    let reply = agents::draft_reply(&writer, "A1001").await?;
    ensure!(reply.is_some());
    println!(
        "writer      read it in another conversation, and drafts {:?}",
        reply.as_deref().unwrap_or("")
    );

    let invented = || Observation::new("get_order", &(), "delivered");
    refused(
        "writer      publishes",
        Code::Denied,
        writer.case("A1001").publish(1, "own", invented()?).await,
    )?;
    let uncaptured = researcher.case("A1001").publish(1, "own", invented()?).await;
    refused("researcher  publishes a result of its own making", Code::Denied, uncaptured)?;
    let unknown = writer.case("A9999").read(0).await?;
    ensure!(unknown.revision == 0 && unknown.entries.is_empty());
    println!("writer      finds A9999 empty, at revision 0");

    cluster.nodes.iter_mut().for_each(Node::kill);
    cluster.start().await?;
    ensure!(agents::draft_reply(&writer, "A1001").await? == reply);
    println!("cluster     was killed and restarted, with its cases, grants and tokens");

    deploy(&cluster, &admin_token, Path::new(FOLDER))?;
    ensure!(agents::draft_reply(&writer, "A1001").await? == reply);
    let edited = cluster.folder().join("edited");
    for file in FILES {
        fs::create_dir_all(edited.join(file).with_file_name(""))?;
        let text = fs::read_to_string(Path::new(FOLDER).join(file))?;
        fs::write(edited.join(file), text.replace("case_lifetime: 30d", "case_lifetime: 90d"))?;
    }
    deploy(&cluster, &admin_token, &edited)?;
    refused(
        "writer      reads in its old conversation",
        Code::BindingStale,
        writer.case("A1001").read(0).await,
    )?;
    let writer = writer.bind("reply-1").await?;
    ensure!(agents::draft_reply(&writer, "A1001").await? == reply);
    println!("writer      reads again once its host has bound it again");

    let south = Team::new(&cluster, "south").await?;
    ensure!(agents::draft_reply(&south.writer, "A1001").await?.is_none());
    ensure!(agents::research(&south.researcher, &south.recorder, "A1001").await?.revision == 1);
    ensure!(writer.case("A1001").read(0).await?.revision == 1);
    println!("south       has an A1001 of its own, which was empty and is now at revision 1");
    Ok(())
}

impl Team {
    async fn new(cluster: &Cluster, name: &str) -> Result<Self> {
        let tenant = cluster.administrator().tenant(name);
        tenant.create().await?;
        let admin_token = tenant.issue_administrator_token("platform team").await?;
        println!("operator    created the tenant {name}");
        deploy(cluster, &admin_token, Path::new(FOLDER))?;
        let care = cluster.client(&admin_token).tenant(name).application("customer-care");
        let host = cluster.client(&care.issue_host_token("agent host").await?);
        Ok(Self {
            researcher: cluster
                .client(&care.issue_token("researcher").await?)
                .bind("research-1")
                .await?,
            recorder: host.recorder("researcher", "research-1"),
            writer: cluster.client(&care.issue_token("writer").await?).bind("reply-1").await?,
            admin_token,
        })
    }
}

fn deploy(cluster: &Cluster, admin_token: &Token, folder: &Path) -> Result<()> {
    let output = Command::new(program("blackboard")?)
        .env("BLACKBOARD_URL", cluster.urls())
        .env("BLACKBOARD_ADMIN_TOKEN", admin_token.reveal())
        .envs(cluster.tls.iter().map(|tls| ("BLACKBOARD_CA_FILE", tls.join("ca.crt"))))
        .arg("deploy")
        .arg(folder)
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)?.lines().for_each(|line| println!("deploy      {line}"));
    Ok(())
}

fn refused(
    attempt: &str,
    code: Code,
    outcome: blackboard_client::Result<impl Debug>,
) -> Result<()> {
    match outcome {
        Err(error) if error.code() == code => println!("{attempt}, and gets {code}"),
        other => bail!("{attempt}, and gets {other:?}"),
    }
    Ok(())
}
