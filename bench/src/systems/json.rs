//! The same conditional appends in JSON: through Blackboard's `/v1`, and through etcd's gateway.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use blackboard_harness::Http;
use tonic::async_trait;

use super::{Appended, Connection, Deliveries};

pub enum Json {
    Blackboard(Http),
    Etcd(Http),
}

#[async_trait]
impl Connection for Json {
    /// Each agent has its own case, so none is refused.
    async fn append(
        &self,
        case: &str,
        expected: u64,
        id: u64,
        payload: String,
    ) -> Result<Appended> {
        let version = match self {
            Self::Blackboard(http) => {
                let write = format!(
                    r#"{{"case_id":"{case}","operation_id":"{id}","expected_revision":{expected},"changes":[{{"publish":{{"tool":"bench","result":{payload}}}}}]}}"#
                );
                let reply = http.post("/v1/write", write).await?;
                reply.json()["revision"].as_u64().with_context(|| reply.text())?
            }
            Self::Etcd(http) => {
                let [key, value] = [case, &payload].map(|it| BASE64_STANDARD.encode(it));
                let transaction = format!(
                    r#"{{"compare":[{{"key":"{key}","target":"VERSION","version":"{expected}"}}],"success":[{{"request_put":{{"key":"{key}","value":"{value}"}}}}]}}"#
                );
                let reply = http.post("/v3/kv/txn", transaction).await?;
                ensure!(reply.json()["succeeded"] == true, reply.text());
                expected + 1
            }
        };
        Ok(Appended::Recorded { version })
    }

    async fn newest(&self, _: &str) -> Result<u64> {
        bail!("the JSON workload only appends")
    }

    async fn subscribe(&self, _: &[String]) -> Result<Vec<Deliveries>> {
        bail!("the JSON workload only appends")
    }
}
