//! The manual's examples in Rust, word for word. It needs a node, and the tokens of `researcher` and a host.

use std::time::Duration;

use anyhow::Result;
use blackboard_client::{Change, Client, Expect, NewTask, Observation, Profile, Task};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let client = Client::from_env()?;
    evidence(&client).await?;
    // These two wait for more for ever.
    let both = async { tokio::try_join!(readme(), tasks(&client)) };
    assert!(tokio::time::timeout(Duration::from_secs(3), both).await.is_err(), "one has failed");
    client.case("A1002").artifact("order.md").read().await?;
    Ok(())
}

#[rustfmt::skip]
async fn readme() -> Result<()> {
    use blackboard_client::{Client, Observation, TryStreamExt};
    use serde_json::json;

    let case = Client::from_env()?.case("A1001");

    let order = Observation::new("get_order", &json!({"id": "A1001"}), &json!({"status": "late"}))?;
    case.publish(0, "look-up", order).await?;

    let mut entries = case.subscribe(0); // resumes by itself after a failover
    while let Some(entry) = entries.try_next().await? {
        println!("{} wrote revision {}", entry.author, entry.revision);
    }
    Ok(())
}

#[rustfmt::skip]
async fn evidence(client: &Client) -> Result<()> {
    let chat = client.bind("chat-7").await?;
    chat.case("orders/A1001").read(0).await?;

    let arguments = json!({"id": "A1001"});
    let get_order = async |_: &Value| anyhow::Ok("late");
    let recorder = Profile::find()?.host()?.recorder("researcher", "chat-7");

    let order = recorder.wrap("get_order", &arguments, get_order(&arguments)).await?;
    // As JSON, for the model: {"result": {...}, "blackboard_evidence_id": "ev_..."}

    chat.case("orders/A1001").publish(0, "look-up", Change::evidence(order.evidence_id?)).await?;
    Ok(())
}

#[rustfmt::skip]
async fn tasks(client: &Client) -> Result<()> {
    let (case, order) = (client.case("A1002"), Observation::new("get_order", &(), "late")?);
    case.write([order.into(), NewTask::from("Draft the answer").into()]).expected_revision(0).await?;

    let work_on = async |task: &Task| format!("Task {} is done.", task.task_id);
    while let Some(claim) = case.claim().wait(Duration::MAX).await? {
        let result = work_on(claim.task()).await;
        claim.complete("Found it").and(Change::put("order.md", Expect::New, result)).await?;
    }
    Ok(())
}
