//! Other agents, and messages to and from them.

use blackboard_client::{Mail, MessageKind, NewMessage, Result, StreamExt};
use blackboard_proto::{MarkMailRequest, ReadInboxRequest};
use blackboard_reports::{cases::InCase, coordination, tasks::created};
use futures::stream;

use super::{Call, Target, Tool, always};
use crate::{
    answer::{Answer, ENTRY_BYTES, RESULT_BYTES, fitting},
    arguments::{arguments, invalid},
};

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reads(
            "agent_list",
            always,
            agents,
            "List the agents and people, what each can do, and who is working.",
        ),
        Tool::writes(
            "message_send",
            always,
            send,
            "Send a note or an ask to one agent or person, or reply to a message.",
        ),
        Tool::writes("inbox", always, inbox, "Read your unread mail. It stays until you mark it."),
    ]
}

arguments! {
    pub struct Agents {
        /// As left_out gives it
        after: Option<String>,
    }

    pub struct Send {
        text: String,
        to: Option<String>,
        /// In place of to: a message_id, in its case_id
        reply_to: Option<u64>,
        /// Expect a reply
        ask: bool,
        wait_seconds: Option<u64>,
        target: Target,
    }

    pub struct Inbox {
        /// The sequence of each that you have dealt with
        mark_read: Option<Vec<u64>>,
    }
}

async fn agents(call: Call, Agents { after }: Agents) -> Result<Answer> {
    let mut agents = call.board.client.agents().await?;
    agents.retain(|it| Some(&it.name) > after.as_ref());
    let agents = stream::iter(agents).map(Ok).boxed();
    Answer::of_listing("agents", agents, |it| it.name.clone().into(), coordination::agent).await
}

async fn send(call: Call, it: Send) -> Result<Answer> {
    let kind = if it.ask { MessageKind::Ask } else { MessageKind::Note };
    let message = match (it.to, it.reply_to) {
        (Some(to), None) => NewMessage { kind: kind.into(), ..NewMessage::note(to, it.text) },
        (None, Some(parent_id)) if !it.ask => NewMessage::reply(parent_id, it.text),
        _ => return Err(invalid("give either to, or reply_to without ask")),
    };
    let case = call.board.case(it.target.case_id.clone());
    let receipt = call.write(it.target, |case| case.send(message)).await?;
    let (message_id, sent) = (receipt.revision, created("message", receipt));
    let Some(seconds) = it.wait_seconds.filter(|&it| it > 0) else { return Ok(Answer::of(sent)) };
    // It is sent, so nothing from here on may pass for a refusal.
    let answer = match case.wait_for_reply(message_id, call.patience(seconds)).await {
        Ok(Some(reply)) => Answer::of_content(sent).with("reply", InCase::exported(reply)),
        _ => {
            Answer::of(sent).with("next", "There is no reply yet. Do not send it again: call wait.")
        }
    };
    Ok(answer.changing_affairs())
}

async fn inbox(call: Call, Inbox { mark_read }: Inbox) -> Result<Answer> {
    let client = &call.board.client;
    client.mark_read(mark_read.unwrap_or_default()).await?;
    let mut request = ReadInboxRequest::default();
    let mut page = client.call(request.clone()).await?;
    while let Some(after) = page.next_after_sequence.filter(|_| page.mail.is_empty()) {
        request.after_sequence = after;
        page = client.call(request.clone()).await?;
    }
    let kept = fitting_mail(&page.mail, RESULT_BYTES);
    let has_more = page.mail.drain(kept..).count() > 0 || page.next_after_sequence.is_some();
    let sequences = Vec::from_iter(
        page.mail.iter().filter(|it| it.delivered_at_ms.is_none()).map(Mail::sequence),
    );
    if !sequences.is_empty() {
        client.call(MarkMailRequest { sequences, read: false }).await?;
    }
    let more = has_more.then(|| "There is more: mark these as read, and it follows.".into());
    Ok(with_mail(Answer::of_content(()), page.mail).leaving_out(more).changing_affairs())
}

pub fn fitting_mail(mail: &[Mail], budget: usize) -> usize {
    fitting(mail.iter().cloned().map(coordination::mail), ENTRY_BYTES, budget)
}

pub fn with_mail(answer: Answer, mail: Vec<Mail>) -> Answer {
    answer
        .with("mail", Vec::from_iter(mail.into_iter().map(coordination::mail)))
        .cutting("mail", ENTRY_BYTES)
}
