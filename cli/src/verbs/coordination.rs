//! What the verbs for findings, messages and cursors do.

use std::time::Duration;

use blackboard_client::{
    Code, Error, FindingQuery, FindingState, Interest, Mail, MessageKind, NewFinding, NewMessage,
    Result,
};
use itertools::Itertools;

use super::tasks;
use crate::{
    arguments::coordination::{
        Add, Coordination, FindingVerb, Follow, List, MessageVerb, Move, Send,
    },
    input,
    reports::{artifacts::Row, coordination as report, tasks::created},
    shell::Shell,
};

pub async fn run(verb: Coordination, shell: &Shell) -> Result<()> {
    let (agent, output) = (|| shell.plain_agent(), shell.output);
    match verb {
        Coordination::Agents => {
            agent()?.agents().await?.into_iter().for_each(|it| output.print(&report::agent(it)));
        }
        Coordination::Task(verb) => tasks::task(verb, shell).await?,
        Coordination::Plan(verb) => tasks::plan(verb, shell).await?,
        Coordination::Finding(verb) => finding(verb, shell).await?,
        Coordination::Message(verb) => message(verb, shell).await?,
        Coordination::Inbox { all: true, .. } => {
            output.print_each(agent()?.all_mail(), report::mail).await?;
        }
        Coordination::Inbox { mark_read, .. } => {
            let (agent, mut printed) = (agent()?, Vec::new());
            for mail in agent.inbox().await? {
                printed.extend(mark_read.then(|| Mail::sequence(&mail)));
                output.print(&report::mail(mail));
            }
            agent.mark_read(printed).await?;
        }
        Coordination::Follow(it) => follow(shell, it).await?,
        Coordination::Wait { cursor, timeout, acknowledge, conversation } => {
            let follower = shell.agent(conversation)?.follower(cursor.cursor);
            let news = follower.wait(timeout.unwrap_or(Duration::MAX)).await?.unwrap_or_default();
            output.print(&report::news(news.clone(), acknowledge));
            if acknowledge && news.progress.is_some() {
                follower.acknowledge(&news).await?;
            }
        }
        Coordination::Acknowledge { progress, cursor } => {
            agent()?.follower(cursor.cursor).move_to(progress).await?;
            output.print(&report::done("acknowledged"));
        }
    }
    Ok(())
}

/// Each filter applies to each case and prefix.
async fn follow(
    shell: &Shell,
    Follow { cases, prefix, wanted, forget, cursor }: Follow,
) -> Result<()> {
    let follower = shell.plain_agent()?.follower(cursor.cursor);
    let mut scopes = cases
        .into_iter()
        .map(Interest::case)
        .chain(prefix.into_iter().map(Interest::prefix))
        .collect_vec();
    if scopes.is_empty() {
        scopes.push(Interest::prefix(""));
    }
    match forget {
        true => follower.forget().await?,
        false => follower.follow(Interest::each(scopes, &wanted.filters())).await?,
    }
    shell.output.print(&report::done(if forget { "forgotten" } else { "following" }));
    Ok(())
}

async fn finding(verb: FindingVerb, shell: &Shell) -> Result<()> {
    let move_to = async |state, Move { case, finding, reason }| {
        shell
            .write(case, |case| case.move_finding(finding, state, reason.unwrap_or_default()))
            .await
    };
    match verb {
        FindingVerb::Add(Add {
            case,
            title,
            topic,
            content,
            confidence,
            severity,
            lifetime,
            reference,
            draft,
        }) => {
            let (content, lifetime_ms) =
                (input::text(content.unwrap_or_default())?, lifetime.unwrap_or(0));
            let (severity, references) = (severity.into(), reference);
            let finding = NewFinding {
                topic,
                title,
                content,
                confidence,
                severity,
                lifetime_ms,
                references,
                draft,
            };
            let receipt = shell.write_quietly(case, |case| case.add_finding(finding)).await?;
            shell.output.print(&created("finding", receipt));
        }
        FindingVerb::List(it) => list(shell, it).await?,
        FindingVerb::Show { case, finding } => {
            shell.output.print(&report::finding(shell.view(case)?.finding(finding).await?));
        }
        FindingVerb::Publish(it) => move_to(FindingState::Published, it).await?,
        FindingVerb::Acknowledge(it) => move_to(FindingState::Acknowledged, it).await?,
        FindingVerb::Resolve(it) => move_to(FindingState::Resolved, it).await?,
        FindingVerb::Reject(it) => move_to(FindingState::Rejected, it).await?,
    }
    Ok(())
}

async fn list(shell: &Shell, it: List) -> Result<()> {
    let query = FindingQuery {
        topic: it.topic.unwrap_or_default(),
        author: it.author.unwrap_or_default(),
        severities: it.severity.into_iter().map(Into::into).collect(),
        states: it.state.into_iter().map(Into::into).collect(),
        with_expired: it.with_expired,
    };
    let agent = shell.agent(it.conversation)?;
    let findings = match it.case.map(|case| agent.case(case)) {
        Some(case) => it.at.into_iter().fold(case, |case, at| case.at(at)).findings(query),
        None => agent.findings(&it.prefix.unwrap_or_default(), query),
    };
    shell.output.print_each(findings, |it| report::finding(it).first_line()).await
}

async fn message(verb: MessageVerb, shell: &Shell) -> Result<()> {
    let compose = |Send { case, to, text, under }, kind: MessageKind| {
        let (text, parent_id) = (input::text(text)?, under.unwrap_or(0));
        Ok::<_, Error>((case, NewMessage { kind: kind.into(), to, text, parent_id }))
    };
    let ((case, message), wait) = match verb {
        MessageVerb::Send(it) => (compose(it, MessageKind::Note)?, None),
        MessageVerb::Ask { ask, wait } => (compose(ask, MessageKind::Ask)?, wait),
        MessageVerb::Reply { case, message, text } => {
            ((case, NewMessage::reply(message, input::text(text)?)), None)
        }
        MessageVerb::Show { case, message } => {
            shell.output.print(&report::mail(shell.current(case)?.message(message).await?));
            return Ok(());
        }
        MessageVerb::MarkRead { numbers } => {
            shell.plain_agent()?.mark_read(numbers).await?;
            shell.output.print(&report::done("marked"));
            return Ok(());
        }
    };
    let asked_in = shell.plain_agent()?.case(&case.case);
    let receipt = shell.write_quietly(case, |case| case.send(message)).await?;
    let message_id = receipt.revision;
    shell.output.print(&created("message", receipt));
    if let Some(patience) = wait {
        let silence = format!(
            "message {message_id} was sent, and has no reply yet; see `blackboard inbox` later"
        );
        let reply = asked_in.wait_for_reply(message_id, patience).await?;
        shell.output.print(&Row::new(reply.ok_or_else(|| Error::new(Code::NotFound, silence))?));
    }
    Ok(())
}
