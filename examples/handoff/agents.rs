//! Two agent hosts. They use the client crate alone, and know nothing of nodes or failures.

use blackboard_client::{Client, Entry, Observation, Receipt, Result, TryStreamExt};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Serialize, Deserialize)]
struct Order {
    id: String,
    status: String,
    days_late: u32,
}

/// Publishes an order look-up. Running it again records nothing new.
pub async fn researcher(client: &Client, order_id: &str) -> Result<Receipt> {
    let order = Order { id: order_id.into(), status: "in transit".into(), days_late: 3 };
    let look_up = Observation::new("get_order", &json!({ "id": order_id }), &order)?;
    client.case(order_id).publish(0, "look-up", look_up).await
}

/// Sleeps until the case holds a look-up.
pub async fn writer_waits(client: &Client, order_id: &str) -> Result<Option<Entry>> {
    let entries = client.case(order_id).subscribe(0);
    entries.try_filter(|entry| std::future::ready(look_up(entry).is_some())).try_next().await
}

/// Drafts a reply that cites the newest look-up. If the case moves on meanwhile, it drafts again.
pub async fn writer_replies(client: &Client, order_id: &str) -> Result<Option<Receipt>> {
    let draft = |entries: &[Entry]| {
        let newest = entries.iter().rev().find_map(|entry| Some((entry.revision, look_up(entry)?)));
        let reply = newest.map(|(revision, look_up)| {
            let Order { id, status, days_late } = look_up.result()?;
            let text = format!("Your order {id} is {status}, {days_late} days late. Sorry!");
            Observation::new("draft_reply", &json!({ "cites_revision": revision }), &text)
        });
        std::future::ready(reply.transpose())
    };
    client.case(order_id).decide("reply", draft).await
}

fn look_up(entry: &Entry) -> Option<&Observation> {
    entry.observation().filter(|observation| observation.tool == "get_order")
}
