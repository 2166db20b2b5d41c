//! An administrator who, in an application of its own, keeps erasing cases and revoking tokens.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use blackboard_client::{Application, Change, Client, Code, Limits, Observation, Token};
use blackboard_harness::{Cluster, Dialer, remains};
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::{DEADLINE, Recorder};

const PAUSE: Duration = Duration::from_millis(500);

pub struct Administrator {
    operator: Client,
    application: Application,
    host: Client,
    /// The nodes, as clients reach them.
    urls: Vec<String>,
    dialer: Dialer,
    /// What was in the cases whose erasure was acknowledged.
    markers: Mutex<Vec<String>>,
    /// What still worked after its end was acknowledged.
    pub survivals: Mutex<Vec<String>>,
}

impl Administrator {
    pub async fn new(cluster: &Cluster, urls: Vec<String>) -> Result<Arc<Self>> {
        let scratch = cluster.administrator().tenant("").application("scratch");
        scratch.create(Limits::default()).await?;
        let client = |token| cluster.client_at(&urls.join(","), token).with_deadline(DEADLINE);
        let (operator, host) =
            (client(&cluster.admin_token), scratch.issue_host_token("host").await?);
        Ok(Arc::new(Self {
            application: operator.tenant("").application("scratch"),
            operator,
            host: client(&host).without_retries(),
            urls,
            dialer: cluster.dialer(),
            markers: Mutex::default(),
            survivals: Mutex::default(),
        }))
    }

    pub async fn keep_acting(self: Arc<Self>, recorder: Arc<Recorder>) {
        while recorder.goes_on() {
            // A round that a fault breaks off proves nothing.
            let _ = self.round(recorder.fresh()).await;
            sleep(PAUSE).await;
        }
    }

    /// The marker is sent without retries, so that no late attempt can follow its erasure.
    async fn round(&self, number: u64) -> Result<()> {
        let (case_id, marker) = (number.to_string(), format!("marker-{number}."));
        let token = self.application.issue_token("agent").await?;
        let agent = self.dialer.client(&self.urls.join(","), &token).with_deadline(DEADLINE);
        let handle = self
            .host
            .recorder("agent", "chat")
            .capture(Observation::new("tool", &(), &marker)?)
            .await?;
        agent
            .in_conversation("chat")
            .case(&case_id)
            .publish(0, "1", Change::evidence(handle))
            .await?;

        self.application.erase_case(&case_id).await?;
        self.markers.lock().push(marker);
        self.expect(Code::Expired, &token, &case_id).await;
        self.operator.revoke_token(token.id()).await?;
        self.expect(Code::Unauthenticated, &token, "main").await;
        Ok(())
    }

    /// Each node must refuse the read so, or else say that it cannot answer.
    async fn expect(&self, refusal: Code, token: &Token, case_id: &str) {
        let clients = self.urls.iter().map(|url| self.dialer.client(url, token));
        let read = async |client: Client| {
            client.with_deadline(DEADLINE / 6).without_retries().case(case_id).read(0).await
        };
        for (node, outcome) in (1..).zip(join_all(clients.map(read)).await) {
            if !outcome.as_ref().is_err_and(|it| it.code() == refusal || it.is_retryable()) {
                self.survivals
                    .lock()
                    .push(format!("node{node} gave {outcome:?}, and not {refusal}"));
            }
        }
    }

    pub fn erasures(&self) -> usize {
        self.markers.lock().len()
    }

    /// The files that still hold something that was erased.
    pub fn remains(&self, cluster: &Cluster) -> Vec<String> {
        let markers = self.markers.lock();
        let files = cluster.nodes.iter().flat_map(|node| remains::files(&node.folder));
        let found = |file: PathBuf| {
            let content = remains::content(&file);
            let marker = markers.iter().find(|marker| remains::holds(&content, marker))?;
            Some(format!("{file:?} holds {marker}"))
        };
        files.filter_map(found).collect()
    }
}
