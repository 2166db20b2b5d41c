//! `work`: a command for each task that the agent can claim. Its exit status decides the attempt.

use std::{convert::Infallible, future::pending, process::Stdio, time::Duration};

use blackboard_client::{
    Claim, Client, Code, Follower, Profile, Result, Task, TaskAction, TaskState, fresh_id,
};
use blackboard_proto::{UpdateTask, limits::NOTE_BYTES};
use blackboard_reports::tasks;
use futures::FutureExt;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStdout, Command},
    task::JoinSet,
    time::timeout,
};
use tokio_util::sync::CancellationToken;

use super::{Running, persistently, shell_command};
use crate::{arguments::hosts::Work, output::Output, shell::Shell, signals};

/// The end of a command's output, with room for a few words before it.
const KEPT_BYTES: usize = NOTE_BYTES - 1000;
/// A process that has left the command's group may hold its output open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);
/// The shortest wait for a task while commands run, whose ends may make one ready.
const BUSY_WAIT: Duration = Duration::from_millis(200);

struct Job {
    client: Client,
    /// The command's tools may make it.
    cursor: Follower,
    claim: Claim,
    command: Command,
    profile: Profile,
    stop: CancellationToken,
    output: Output,
}

pub async fn run(shell: &Shell, flags: Work) -> Result<()> {
    let profile = shell.profile_of(&flags.identity).await?;
    let (agent, stop) = (shell.client(profile.agent()?), CancellationToken::new());
    // A wait for a task goes through any outage, and would hide a wrong address.
    agent.identify().await?;
    let (asked, stopping) = (signals::stop_request(), stop.clone());
    tokio::spawn(async move {
        asked.await;
        stopping.cancel();
    });
    let (mut jobs, mut left, mut failure) =
        (JoinSet::new(), flags.count.unwrap_or(usize::MAX), None);
    while left > 0 && !stop.is_cancelled() {
        while let Some(ended) = match jobs.len() < flags.jobs.get() {
            true => jobs.try_join_next(),
            false => jobs.join_next().await,
        } {
            failure = failure.or(ended.ok().and_then(Result::err));
        }
        // Each attempt is a conversation of its own, and so has its own plan.
        let (conversation, was_idle) = (fresh_id(), jobs.is_empty());
        let client = agent.in_conversation(&conversation);
        let claiming =
            client.case(&flags.case).claim().lease(flags.lease).capabilities(&flags.capability);
        let claiming = claiming.wait(
            flags.idle.map_or(Duration::MAX, |it| if was_idle { it } else { it.max(BUSY_WAIT) }),
        );
        match stop.run_until_cancelled(claiming.into_future()).await {
            Some(Ok(Some(claim))) => {
                let mut command = shell_command(&flags.exec, &profile, &conversation);
                command
                    .env("BLACKBOARD_CASE", &flags.case)
                    .env("BLACKBOARD_CURSOR", &conversation)
                    .env("BLACKBOARD_CLAIM", claim.token().to_string());
                let (profile, stop, output) = (profile.clone(), stop.clone(), shell.output);
                jobs.spawn(
                    Job {
                        cursor: client.follower(conversation),
                        client,
                        claim,
                        command,
                        profile,
                        stop,
                        output,
                    }
                    .run(),
                );
                left -= 1;
            }
            Some(Ok(None)) if !was_idle => {}
            Some(Err(error)) => {
                failure = Some(error);
                break;
            }
            _ => break,
        }
    }
    jobs.join_all().await.into_iter().chain(failure.map(Err)).collect()
}

impl Job {
    /// An error stops the whole runner.
    async fn run(mut self) -> Result<()> {
        let (task_id, stop) = (self.claim.task().task_id, self.stop.clone());
        let (ending, result) = match self.attempt().await {
            Ok(ending) => (ending, Ok(())),
            Err(error) => {
                stop.cancel();
                (Some((TaskAction::Release, error.message.clone())), Err(error))
            }
        };
        let outcome = match ending {
            Some((action, text)) => self.report(action, text).await,
            None => "lost",
        };
        self.output.print(&tasks::worked(task_id, outcome));
        self.claim.detach();
        let _ = self.cursor.forget().await;
        result
    }

    /// Nothing is left to report if the claim is gone.
    async fn attempt(&mut self) -> Result<Option<(TaskAction, String)>> {
        let input = tasks::whole(self.claim.task().clone(), Some(self.claim.token().clone()));
        let mut running = Running::start(self.command.stdout(Stdio::piped()), &input)?;
        let (mut stdout, mut printed) =
            (running.child.stdout.take().expect("it is piped"), Vec::new());
        let ended = tokio::select! {
            status = running.status() => Ok(status?),
            never = keep_end(&mut stdout, &mut printed).then(|()| pending::<Infallible>()) => match never {},
            () = self.stop.cancelled() => Err(Some((TaskAction::Release, "its runner was stopped".into()))),
            () = self.is_lost() => Err(None),
        };
        let status = match ended {
            Ok(status) => status,
            Err(ending) => {
                running.stop().await;
                return Ok(ending);
            }
        };
        // What it has left running must not overlap the next attempt.
        running.stop().await;
        let _ = timeout(LAST_OUTPUT, keep_end(&mut stdout, &mut printed)).await;
        Ok(Some(match (status.success(), self.text_of(&printed)) {
            (true, text) if text.is_empty() => {
                (TaskAction::Complete, "the command succeeded".into())
            }
            (true, text) => (TaskAction::Complete, text),
            (false, text) => (
                TaskAction::Fail,
                format!("the command failed ({status})\n{text}").trim_end().into(),
            ),
        }))
    }

    /// A runner that is cut off cannot learn of the loss, and others may have the task by now. A
    /// command that has completed the task itself may run to its end.
    async fn is_lost(&self) {
        tokio::select! {
            _ = self.claim.lost() => {}
            () = self.claim.overdue() => return,
        }
        if self.has_completed().await {
            pending::<()>().await;
        }
    }

    async fn has_completed(&self) -> bool {
        let (claimed, case) = (self.claim.task(), self.client.case(&self.claim.token().case_id));
        // A release costs no attempt, so only its note tells a later claim from this one.
        let attempt = |it: &Task| {
            let released = it.notes.iter().rfind(|it| it.action() == TaskAction::Release);
            (it.holder.clone(), it.attempts, released.map(|it| it.revision))
        };
        case.task(claimed.task_id).await.is_ok_and(|now| {
            matches!(now.state(), TaskState::Completed | TaskState::Review)
                && attempt(&now) == attempt(claimed)
        })
    }

    /// Returns a word for what came of it.
    async fn report(&self, action: TaskAction, text: String) -> &'static str {
        let send = async |action, text: String| {
            let (update, operation_id) = (UpdateTask::new(0, action, text), fresh_id());
            let write = || self.claim.apply(update.clone()).operation_id(&operation_id);
            tokio::select! {
                sent = persistently(write) => sent,
                () = self.stop.cancelled() => write().await,
            }
        };
        let sent = match send(action, text).await {
            // As when the task requires a fact that the command did not record.
            Err(error)
                if action == TaskAction::Complete
                    && error.code() != Code::ClaimLost
                    && !error.is_retryable() =>
            {
                send(TaskAction::Fail, format!("the command succeeded, but {}", error.message))
                    .await
                    .map(|_| TaskAction::Fail)
            }
            sent => sent.map(|_| action),
        };
        match sent {
            Ok(TaskAction::Complete) => "completed",
            Ok(TaskAction::Fail) => "failed",
            Ok(_) => "released",
            Err(error) if error.may_have_applied() => "unknown",
            Err(_) if self.has_completed().await => "completed",
            Err(_) => "lost",
        }
    }

    /// Other agents will read it, so it must not hold this one's token.
    fn text_of(&self, printed: &[u8]) -> String {
        let text = String::from_utf8_lossy(printed);
        let text = self
            .profile
            .token
            .iter()
            .fold(text.trim().to_owned(), |text, it| text.replace(it.reveal(), "(a token)"));
        match text.len().checked_sub(KEPT_BYTES) {
            Some(excess) => format!("…{}", &text[text.ceil_char_boundary(excess)..]),
            None => text,
        }
    }
}

/// Reads to the end, and keeps somewhat more than a note can hold.
async fn keep_end(stdout: &mut ChildStdout, printed: &mut Vec<u8>) {
    while stdout.take(NOTE_BYTES as u64).read_buf(printed).await.is_ok_and(|read| read > 0) {
        printed.drain(..printed.len().saturating_sub(2 * NOTE_BYTES));
    }
}
