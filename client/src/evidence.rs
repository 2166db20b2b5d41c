//! A host's side of evidence: recording what a tool returned.

use std::time::{SystemTime, UNIX_EPOCH};

use blackboard_proto::CaptureRequest;
use serde::{Serialize, Serializer, ser::SerializeMap};

use crate::{Client, Observation, Result};

/// Captures the results of one agent's tools in one conversation. Made by [`Client::recorder`].
///
/// ```no_run
/// # use blackboard_client::{Change, Client, Profile};
/// # async fn get_order(id: &str) -> blackboard_client::Result<String> { Ok(id.into()) }
/// # async fn run(agent: Client) -> blackboard_client::Result<()> {
/// let recorder = Profile::find()?.host()?.recorder("researcher", "chat-7");
///
/// let order = recorder.wrap("get_order", &["A1001"], get_order("A1001")).await?;
///
/// // The model sees `order` as JSON, and may ask for its handle to be published.
/// let case = agent.in_conversation("chat-7").case("A1001");
/// case.publish(0, "look-up", Change::evidence(order.evidence_id?)).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Recorder {
    client: Client,
    agent: String,
}

/// A tool's result, with its handle or the reason that it has none.
///
/// It serializes as `result` beside `blackboard_evidence_id` or `blackboard_evidence_error`, so that
/// nothing in a result can pass for a handle.
#[derive(Clone, Debug)]
pub struct Captured<T> {
    /// What the tool returned.
    pub result: T,
    /// What the agent can publish, within the hour.
    pub evidence_id: Result<String>,
}

impl Client {
    /// For a client with a host's token. If the client is bound to a deployment, so is the recorder.
    pub fn recorder(
        &self,
        agent: impl Into<String>,
        conversation_id: impl Into<String>,
    ) -> Recorder {
        Recorder {
            client: self.with_conversation(conversation_id, self.deployment()),
            agent: agent.into(),
        }
    }
}

impl Recorder {
    /// Runs a tool's `call`, and captures its result if it succeeds. The error is the tool's own: a
    /// result that cannot be captured still comes back.
    pub async fn wrap<T: Serialize, E>(
        &self,
        tool: &str,
        arguments: &(impl Serialize + ?Sized),
        call: impl IntoFuture<Output = std::result::Result<T, E>>,
    ) -> std::result::Result<Captured<T>, E> {
        let result = call.await?;
        let evidence_id = match Observation::new(tool, arguments, &result) {
            Ok(observation) => self.capture(observation).await,
            Err(error) => Err(error),
        };
        Ok(Captured { result, evidence_id })
    }

    /// Records a result that the tool has already returned, and gives its handle.
    pub async fn capture(&self, mut observation: Observation) -> Result<String> {
        if observation.observed_at_epoch == 0 {
            let now = SystemTime::now().duration_since(UNIX_EPOCH);
            observation.observed_at_epoch = now.unwrap_or_default().as_secs();
        }
        let (agent, observation) = (self.agent.clone(), Some(observation.into()));
        let request = CaptureRequest { agent, observation, conversation: None };
        Ok(self.client.call(request).await?.evidence_id)
    }
}

impl<T: Serialize> Serialize for Captured<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(Some(2))?;
        fields.serialize_entry("result", &self.result)?;
        match &self.evidence_id {
            Ok(evidence_id) => fields.serialize_entry("blackboard_evidence_id", evidence_id)?,
            Err(error) => {
                fields.serialize_entry("blackboard_evidence_error", &error.to_string())?;
            }
        }
        fields.end()
    }
}
