//! What the verbs for finding things do.

use blackboard_client::Result;
use blackboard_reports::search;

use crate::{arguments::search::Looking, console, shell::Shell};

pub async fn run(verb: Looking, shell: &Shell) -> Result<()> {
    let output = shell.output;
    match verb {
        Looking::Search(it) => {
            let agent = shell.agent(it.conversation)?;
            let search = match it.case {
                Some(case) => agent.case(case).search(it.query),
                None => agent.search(it.query).under(it.prefix.unwrap_or_default()),
            };
            let search = search
                .kinds(it.kind)
                .author(it.author.unwrap_or_default())
                .between(it.since, it.until);
            output.print(&search::hits(
                search.page(it.skip, it.limit).words_only(it.words_only).await?,
            ));
        }
        Looking::Connections { case, revision } => {
            output.print(&search::connections(shell.current(case)?.connections(revision).await?));
        }
        Looking::Activity { prefix } => {
            output.print(&search::activity(shell.plain_agent()?.activity(&prefix).await?));
        }
        Looking::Console { identity, no_browser } => {
            console::open(shell, &identity, !no_browser).await?;
        }
    }
    Ok(())
}
