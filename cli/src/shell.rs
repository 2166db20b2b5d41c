//! What every verb has at hand: a client in each role, and the output.

use std::{path::PathBuf, time::Duration};

use blackboard_client::{Case, Change, Client, Profile, Receipt, Result, Write};
use blackboard_proto::IssueTokenRequest;

use crate::{
    arguments::{
        Conversation,
        artifacts::{Changed, Viewed},
        hosts::Identity,
        tasks::Current,
    },
    identity,
    output::Output,
    reports::cases::Recorded,
};

pub struct Shell {
    pub profile: Option<PathBuf>,
    pub deadline: Duration,
    pub output: Output,
}

impl Shell {
    pub fn profile(&self) -> Result<Profile> {
        self.profile.as_deref().map_or_else(Profile::find, Profile::load)
    }

    pub fn connect(&self, role: fn(&Profile) -> Result<Client>) -> Result<Client> {
        Ok(self.client(role(&self.profile()?)?))
    }

    pub fn client(&self, client: Client) -> Client {
        client.with_deadline(self.deadline)
    }

    /// The profile, with the token of the agent that the flags name.
    pub async fn profile_of(
        &self,
        Identity { agent, application, tenant }: &Identity,
    ) -> Result<Profile> {
        let mut profile = self.profile()?;
        if let Some(name) = agent.clone() {
            // As under a runner, which hands on the agent's token alone.
            if profile.admin_token.is_none()
                && let Ok(holder) = profile.agent()
                && self.client(holder).identify().await?.member.is_some_and(|it| it.name == name)
            {
                return Ok(profile);
            }
            let (tenant, application) = (tenant.get().into(), application.clone());
            let wanted = IssueTokenRequest { tenant, application, name, ..Default::default() };
            profile.token = Some(identity::token(&profile, wanted, self.deadline).await?);
        }
        Ok(profile)
    }

    pub fn agent(&self, Conversation { conversation, deployment }: Conversation) -> Result<Client> {
        Ok(self.plain_agent()?.with_conversation(conversation.unwrap_or_default(), deployment))
    }

    pub fn plain_agent(&self) -> Result<Client> {
        self.connect(Profile::agent)
    }

    pub fn view(&self, Viewed { case, at, conversation }: Viewed) -> Result<Case> {
        Ok(at
            .into_iter()
            .fold(self.current(Current { case, conversation })?, |case, at| case.at(at)))
    }

    pub fn current(&self, Current { case, conversation }: Current) -> Result<Case> {
        Ok(self.agent(conversation)?.case(case))
    }

    pub async fn change(&self, case: Changed, change: Change) -> Result<()> {
        self.write(case, |case| case.write([change])).await
    }

    pub async fn write(&self, case: Changed, write: impl FnOnce(&Case) -> Write) -> Result<()> {
        self.output.print(&Recorded::new(self.write_quietly(case, write).await?));
        Ok(())
    }

    pub async fn write_quietly(
        &self,
        it: Changed,
        write: impl FnOnce(&Case) -> Write,
    ) -> Result<Receipt> {
        it.operation.name(it.fence.guard(write(&self.agent(it.conversation)?.case(it.case)))).await
    }

    pub async fn send(&self, write: Write) -> Result<()> {
        self.output.print(&Recorded::new(write.await?));
        Ok(())
    }

    pub fn administrator(&self) -> Result<Client> {
        self.connect(Profile::administrator)
    }
}
