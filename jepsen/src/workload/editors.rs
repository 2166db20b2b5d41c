//! Ten agents who patch one file at once, each on its own line, in an application of their own. Two
//! more read the file and write it back whole.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::Result;
use blackboard_client::{Artifact, Client, Code, Expect, Limits, Patch, Receipt, Token};
use blackboard_harness::Cluster;
use parking_lot::Mutex;
use rand::{RngExt, rngs::StdRng};
use tokio::time::sleep;

use super::{DEADLINE, Recorder};
use crate::history::{Edit, Edited, Files};

const PATCHERS: usize = 10;
const EDITORS: usize = PATCHERS + 2;
/// They then move on to a new file, which keeps each one small.
const EDITS_PER_FILE: u64 = 300;
const CASE: &str = "files";

pub struct Editors {
    pub tokens: Vec<Token>,
    count: AtomicU64,
    pub edits: Mutex<Vec<Edit>>,
}

impl Editors {
    pub async fn new(cluster: &Cluster) -> Result<Arc<Self>> {
        let (application, mut tokens) =
            (cluster.administrator().tenant("").application("editing"), Vec::new());
        application.create(Limits::default()).await?;
        for agent in 0..EDITORS {
            tokens.push(application.issue_token(agent.to_string()).await?);
        }
        Ok(Arc::new(Self { tokens, count: AtomicU64::default(), edits: Mutex::default() }))
    }

    pub async fn keep_editing(
        self: Arc<Self>,
        recorder: Arc<Recorder>,
        client: Client,
        agent: usize,
        mut dice: StdRng,
    ) {
        while recorder.goes_on() {
            let number = self.count.fetch_add(1, Ordering::Relaxed);
            let (path, line) = ((number / EDITS_PER_FILE).to_string(), agent % PATCHERS);
            let file = client.case(CASE).artifact(&path);
            let (end, mark) = (format!("<{line}>"), format!("{number} "));
            let sent = match agent < PATCHERS {
                true => Some(file.patch([Patch::insert_before(end, mark)]).await),
                false => rewrite(&file, &end, &mark).await,
            };
            let outcome = match sent {
                Some(Ok(receipt)) => Edited::Recorded { version: receipt.revision },
                Some(Err(error)) if error.may_have_applied() => Edited::Unknown,
                Some(Err(error)) if error.code() == Code::Conflict && agent < PATCHERS => {
                    Edited::InConflict
                }
                Some(Err(error)) if error.code() == Code::NotFound => {
                    let lines: String = (0..PATCHERS).map(|line| format!("<{line}>\n")).collect();
                    let _ = file.write(Expect::New, lines).await;
                    Edited::Refused
                }
                Some(Err(_)) | None => Edited::Refused,
            };
            self.edits.lock().push(Edit { number, path, agent, outcome });
            sleep(Duration::from_millis(dice.random_range(0..200))).await;
        }
    }

    /// The edits that each file holds, as one node has it.
    pub async fn read_replica(&self, cluster: &Cluster, node: usize) -> Result<Files> {
        let (case, mut files) = (
            cluster.client_of(node, &self.tokens[0]).with_deadline(DEADLINE).case(CASE),
            Files::new(),
        );
        for artifact in case.artifacts("").await?.entries.iter().filter_map(|it| it.artifact()) {
            let text = String::from_utf8(case.artifact(&artifact.path).read().await?.content)?;
            files.insert(
                artifact.path.clone(),
                text.split_whitespace().filter_map(|it| it.parse().ok()).collect(),
            );
        }
        Ok(files)
    }
}

/// `None` if it got no further than reading.
async fn rewrite(
    file: &Artifact,
    end: &str,
    mark: &str,
) -> Option<blackboard_client::Result<Receipt>> {
    let read = file.read().await.ok()?;
    let text = String::from_utf8_lossy(&read.content).replace(end, &format!("{mark}{end}"));
    Some(file.write(Expect::Version(read.version()), text).await)
}
