//! What the verbs that look after the nodes do.

use blackboard_client::{Client, Code, Error, Result, verify_backup};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Shell;
use crate::{
    arguments::operations::{MemberVerb, Operations},
    bench,
    reports::{
        operations::{Changed, Compared, Saved},
        status::Status,
    },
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
            output.print(&Compared::new(compared));
            if !identical {
                let message = "the replicas were not found identical; empty the folder of one that \
                               differs from the majority, and it rejoins";
                return Err(Error::new(Code::Conflict, message));
            }
        }
        Operations::Backup { file } => {
            let backup = operator()?.back_up(file, progress()).await?;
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
        }
        Operations::Recover { accept_loss: false, .. } => {
            let message = format!(
                "recover only if the lost disks cannot come back, since {LOSS}. Start every node \
                 that still has data, and add --accept-loss"
            );
            return Err(Error::new(Code::Invalid, message));
        }
        Operations::Recover { file, accept_loss: true } => {
            let backup = operator()?.recover(file, progress()).await?;
            let warning = format!(
                "{LOSS}. Next, empty every node's folder, start them, and restore this file"
            );
            output.print(&Saved::new("recovered", backup, Some(&warning)));
        }
    }
    Ok(())
}

async fn change(operator: &Client, verb: MemberVerb) -> Result<Changed> {
    let (changed, name, standing) = match verb {
        MemberVerb::Add { name, address } => {
            (operator.member(&name).add(address.as_deref()).await?, name, "a member")
        }
        MemberVerb::Promote { name } => (operator.member(&name).promote().await?, name, "a voter"),
        MemberVerb::Remove { name } => (operator.member(&name).remove().await?, name, "no member"),
        MemberVerb::Lead { name } => (operator.member(&name).lead().await?, name, "the leader"),
    };
    Ok(Changed { name, standing, changed })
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
