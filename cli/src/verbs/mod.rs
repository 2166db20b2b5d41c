//! What each verb does.

mod administration;
mod artifacts;
mod coordination;
mod hosts;
mod operations;
mod search;
mod tasks;

use blackboard_client::{Change, Code, Cursor, Error, Profile, Result, StreamExt, TryStreamExt};
use clap::CommandFactory;
use itertools::Itertools;

use crate::{
    arguments::{Arguments, Conversation, Verb, Watch},
    input,
    output::{self, Output},
    reports::{
        application::Whoami,
        cases::{Captured, InCase, Listed, Read},
    },
    runners,
    shell::Shell,
};

pub async fn run(arguments: Arguments, output: Output) -> Result<()> {
    let Arguments { verb, profile, deadline, .. } = arguments;
    let shell = Shell { profile, deadline, output };
    match verb {
        Verb::Publish(it) => {
            let change = match (it.evidence_id, it.tool) {
                (Some(evidence_id), _) => Change::evidence(evidence_id),
                (None, tool) => input::observation(tool.unwrap_or_default(), &it.result)?.into(),
            };
            let write = it.fence.guard(shell.agent(it.conversation)?.case(it.case).write([change]));
            shell
                .send(write.operation_id(it.operation_id).expected_revision(it.expected_revision))
                .await?;
        }
        Verb::Read { case, after_revision, all } => {
            let case = shell.view(case)?;
            let mut page = case.read(after_revision).await?;
            while let Some(next) = page.next_after_revision.filter(|_| all) {
                let mut earlier = std::mem::replace(&mut page, case.read(next).await?).entries;
                earlier.append(&mut page.entries);
                page.entries = earlier;
            }
            output.print(&Read::new(page));
        }
        Verb::Watch(watch) => match &watch.reaction.exec {
            Some(line) => runners::watch::run(&shell, line, &watch).await?,
            None => follow(&shell, watch).await?,
        },
        Verb::Looking(verb) => search::run(verb, &shell).await?,
        Verb::Hosting(verb) => hosts::run(verb, &shell).await?,
        Verb::Cases { prefix, application, tenant } => {
            let cases = match application {
                Some(name) => {
                    shell.administrator()?.tenant(tenant.get()).application(name).cases(prefix)
                }
                None => shell.plain_agent()?.cases(&prefix),
            };
            output.print_each(cases, Listed::new).await?;
        }
        Verb::Capture(it) => {
            let observation = input::observation(it.tool, &it.result)?;
            let mut host = shell.connect(Profile::host)?;
            if let Some(deployment) = it.deployment {
                host = host.bound_to(&it.conversation, deployment);
            }
            let recorder = host.recorder(it.agent, it.conversation);
            output
                .print(&Captured { blackboard_evidence_id: recorder.capture(observation).await? });
        }
        Verb::Whoami { host, admin } => {
            let role = match (host, admin) {
                (true, _) => Profile::host,
                (_, true) => Profile::administrator,
                _ => Profile::agent,
            };
            output.print(&Whoami::new(shell.connect(role)?.identify().await?));
        }
        Verb::Sharing(verb) => artifacts::run(verb, &shell).await?,
        Verb::Coordination(verb) => coordination::run(verb, &shell).await?,
        Verb::Administration(verb) => administration::run(verb, &shell).await?,
        Verb::Operations(verb) => operations::run(verb, &shell).await?,
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "blackboard", &mut script);
            output::write(&script);
        }
    }
    Ok(())
}

async fn follow(shell: &Shell, watch: Watch) -> Result<()> {
    let cursor = match watch.case {
        Some(case) => Cursor::case(case, watch.after_revision.unwrap_or(0)),
        None => Cursor::prefix(watch.prefix.unwrap_or_default(), watch.after_position.unwrap_or(0)),
    };
    let several = |_| {
        Error::new(
            Code::Invalid,
            "watch takes one path, prefix or topic, or else kinds; `follow` takes several",
        )
    };
    let filter = watch.wanted.filters().into_iter().at_most_one().map_err(several)?.map(Box::new);
    let cursor = Cursor { history_id: watch.history.unwrap_or(0), filter, ..cursor };
    let Conversation { conversation, deployment } = watch.conversation;
    let agent = shell.client(shell.profile_of(&watch.identity).await?.agent()?);
    let entries =
        agent.with_conversation(conversation.unwrap_or_default(), deployment).subscribe(cursor);
    let mut entries = entries.take(watch.count.unwrap_or(usize::MAX));
    while let Some(entry) = entries.try_next().await? {
        shell.output.print(&InCase::watched(entry, entries.get_ref().cursor().history_id));
    }
    Ok(())
}
