//! What each verb does.

use blackboard_client::{Client, Cursor, Profile, Result, StreamExt, TryStreamExt};
use clap::CommandFactory;

use crate::{
    arguments::{ApplicationVerb, Arguments, TenantVerb, Verb, Watch},
    input,
    output::{self, Output},
    reports::{CreatedTenant, Issued, LimitsInForce, Listed, Read, Recorded, Status, Watched},
};

pub async fn run(arguments: Arguments, output: Output) -> Result<()> {
    let Arguments { verb, profile, deadline, .. } = arguments;
    let connect = |role: fn(&Profile) -> Result<Client>| -> Result<Client> {
        let profile = profile.as_deref().map_or_else(Profile::find, Profile::load)?;
        Ok(role(&profile)?.with_deadline(deadline))
    };
    let (agent, administrator) = (|| connect(Profile::agent), || connect(Profile::administrator));
    match verb {
        Verb::Publish(publish) => {
            let observation = input::observation(&publish)?;
            let case = agent()?.case(publish.case);
            let receipt =
                case.publish(publish.expected_revision, publish.operation_id, observation);
            output.print(&Recorded::new(receipt.await?));
        }
        Verb::Read { case, after_revision, all } => {
            let case = agent()?.case(case);
            let mut page = case.read(after_revision).await?;
            while let Some(next) = page.next_after_revision.filter(|_| all) {
                let mut earlier = std::mem::replace(&mut page, case.read(next).await?).entries;
                earlier.append(&mut page.entries);
                page.entries = earlier;
            }
            output.print(&Read::new(&page));
        }
        Verb::Watch(watch) => follow(&agent()?, watch, output).await?,
        Verb::Cases { prefix } => {
            let mut cases = agent()?.cases(&prefix);
            while let Some(case) = cases.try_next().await? {
                output.print(&Listed::new(case));
            }
        }
        Verb::Status => output.print(&Status::new(administrator()?.status().await?)),
        Verb::Token { agent, application, tenant } => {
            let application = administrator()?.tenant(tenant.tenant).application(application);
            output.print(&Issued { token: application.issue_token(agent).await?.reveal() });
        }
        Verb::Tenant(TenantVerb::Create { name }) => {
            administrator()?.tenant(&name).create().await?;
            output.print(&CreatedTenant { tenant: name });
        }
        Verb::Application(verb) => {
            let (ApplicationVerb::Create(wanted) | ApplicationVerb::Limits(wanted)) = &verb;
            let application =
                administrator()?.tenant(&wanted.tenant.tenant).application(&wanted.name);
            output.print(&LimitsInForce::new(match verb {
                ApplicationVerb::Create(_) => application.create(wanted.limits()).await?,
                ApplicationVerb::Limits(_) => application.set_limits(wanted.limits()).await?,
            }));
        }
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "blackboard", &mut script);
            output::write(&script);
        }
    }
    Ok(())
}

async fn follow(client: &Client, watch: Watch, output: Output) -> Result<()> {
    let cursor = match watch.case {
        Some(case) => Cursor::case(case, watch.after_revision.unwrap_or(0)),
        None => Cursor::prefix(watch.prefix.unwrap_or_default(), watch.after_position.unwrap_or(0)),
    };
    let cursor = Cursor { history_id: watch.history.unwrap_or(0), ..cursor };
    let mut entries = client.subscribe(cursor).take(watch.count.unwrap_or(usize::MAX));
    while let Some(entry) = entries.try_next().await? {
        if let Some(watched) = Watched::new(entry, entries.get_ref().cursor().history_id) {
            output.print(&watched);
        }
    }
    Ok(())
}
