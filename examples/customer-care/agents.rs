//! The agents' host. Where a real one would ask a model what to do, this one follows a script.

use anyhow::{Context, Result};
use blackboard_client::{Change, Client, Receipt, Recorder};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize)]
struct Order {
    id: String,
    status: String,
}

/// The tool. It knows nothing of the board.
async fn get_order(id: &str) -> Result<Order> {
    Ok(Order { id: id.into(), status: "three days late".into() })
}

/// Only the host has `recorder`. A model sees the result and its handle, and can publish the handle.
pub async fn research(researcher: &Client, recorder: &Recorder, id: &str) -> Result<Receipt> {
    let order = recorder.wrap("get_order", &json!({ "id": id }), get_order(id)).await?;
    Ok(researcher.case(id).publish(0, "look-up", Change::evidence(order.evidence_id?)).await?)
}

/// Answers from what the tool really returned, or not at all.
pub async fn draft_reply(writer: &Client, id: &str) -> Result<Option<String>> {
    let entries = writer.case(id).read_all().await?;
    let Some(entry) = entries.iter().rfind(|entry| entry.evidence_id.is_some()) else {
        return Ok(None);
    };
    let Order { id, status } = entry.observation().context("not an observation")?.result()?;
    Ok(Some(format!("Your order {id} is {status}.")))
}
