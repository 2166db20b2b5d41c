//! What the verbs that look after the nodes do.

use blackboard_client::{Client, Code, Error, Result, verify_backup};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    arguments::operations::{MemberVerb, Operations},
    bench,
    reports::{
        operations::{Changed, Compared, Saved},
        status::Status,
    },
    shell::Shell,
    signals::interruptible,
};

const LOSS: &str = "any write that only the lost nodes had is gone, though it was acknowledged, and so \
                    is any revocation or erasure among them; writes of unknown outcome may be kept";

pub async fn run(verb: Operations, shell: &Shell) -> Result<()> {
    let (operator, output) = (|| shell.administrator(), shell.output);
    match verb {
        Operations::Status => output.print(&Status::new(operator()?.status().await?)),
        Operations::Member(verb) => output.print(&change(&operator()?, verb).await?),
        Operations::Bench(load) => {
            bench::run(shell.profile()?, shell.deadline, load, output).await?;
        }
        Operations::Compare => {
            let compared = operator()?.compare_replicas().await?;
            let identical = compared.identical;
            let advice = match compared.replicas.iter().all(|it| it.failure.is_empty()) {
                true => "the replicas differ; empty the folder of the odd one, and it rejoins",
                false => {
                    "not every member could be compared; see `blackboard status`, and try again"
                }
            };
            output.print(&Compared::new(compared));
            if !identical {
                return Err(Error::new(Code::Conflict, advice));
            }
        }
        Operations::Backup { file } => {
            let backup = interruptible(operator()?.back_up(file, progress())).await?;
            output.print(&Saved::new("written", backup, None));
        }
        Operations::Restore { file, check: true } => {
            output.print(&Saved::whole(verify_backup(file).await?));
        }
        Operations::Restore { file, check: false } => {
            let backup = operator()?.restore(file, progress()).await?;
            let warning = "revocations and erasures made after that time are undone, so make them \
                           again; subscribers must start from new cursors";
            output.print(&Saved::new("restored", backup, Some(warning)));
            if operator()?.identify().await.is_err_and(|it| it.code() == Code::Unauthenticated) {
                eprintln!(
                    "warning: your token had ended before the backup, so it has here too; use the one that replaced it, or start a node with a new --admin-token"
                );
            }
        }
        Operations::Recover { accept_loss: false, .. } => {
            let message = format!(
                "recover only if the lost disks cannot come back, since {LOSS}. Start every node \
                 that still has data, and add --accept-loss"
            );
            return Err(Error::new(Code::Invalid, message));
        }
        Operations::Recover { file, accept_loss: true } => {
            let backup = interruptible(operator()?.recover(file, progress())).await?;
            let warning = format!(
                "{LOSS}. Next, empty every node's folder, start them, and restore this file"
            );
            output.print(&Saved::new("recovered", backup, Some(&warning)));
        }
    }
    Ok(())
}

async fn change(operator: &Client, verb: MemberVerb) -> Result<Changed> {
    let (changed, name, [done, needless]) = match verb {
        MemberVerb::Add { name, address } => {
            let added = operator.member(&name).add(address.as_deref()).await?;
            (added, name, ["is now a member", "was a member already"])
        }
        MemberVerb::Promote { name } => (
            operator.member(&name).promote().await?,
            name,
            ["is now a voter", "was a voter already"],
        ),
        MemberVerb::Remove { name } => {
            let needless =
                "is not the name of a member, so nothing was removed; see `blackboard status`";
            (operator.member(&name).remove().await?, name, ["is removed", needless])
        }
        MemberVerb::Lead { name } => (
            operator.member(&name).lead().await?,
            name,
            ["is now the leader", "was the leader already"],
        ),
    };
    Ok(Changed { name, standing: if changed { done } else { needless }, changed })
}

/// A bar on standard error, if that is a terminal.
fn progress() -> impl Fn(u64, u64) + Clone + Send + 'static {
    let style =
        ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left").expect("it is fixed");
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    }
}
