//! One worker. It knows nothing of the others, and needs no care when it dies.

use std::time::Duration;

use blackboard_client::{Case, Change, Claim, Client, Code, Expect, Result};
use tokio::time::sleep;

/// Short, so that the example need not wait long for a dead worker's task.
const LEASE: Duration = Duration::from_secs(2);

pub async fn run(case_id: &str) -> Result<()> {
    let case = Client::from_env()?.case(case_id);
    while let Some(claim) = case.claim().lease(LEASE).wait(Duration::MAX).await? {
        println!("claimed {}", claim.task().task_id);
        let outcome = tokio::select! {
            done = add_up(&case, &claim) => done,
            lost = claim.lost() => Err(lost),
        };
        match outcome {
            Err(error) if error.code() == Code::ClaimLost => {
                println!("lost {}", claim.task().task_id);
            }
            // Dropping the claim hands the task to another worker.
            Err(error) => eprintln!("{error}"),
            Ok(()) => {}
        }
    }
    Ok(())
}

/// A task's result is its own number, and the results of those that it depends on.
async fn add_up(case: &Case, claim: &Claim) -> Result<()> {
    let (task_id, terms) = (claim.task().task_id, claim.task().terms.clone().unwrap_or_default());
    let mut sum: u64 = terms.description.parse().unwrap_or(0);
    for other in terms.depends_on {
        sum += case.artifact(result_of(other)).read().await?.into_value().parse::<u64>()?;
    }
    sleep(Duration::from_millis(200)).await;
    // The result and the completion are one write, which only the holder can make.
    let result = Change::put(result_of(task_id), Expect::New, sum.to_string());
    claim.complete(format!("the sum is {sum}")).and(result).await.map(drop)
}

pub fn result_of(task_id: u64) -> String {
    format!("results/{task_id}")
}
