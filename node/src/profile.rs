//! The file of addresses and tokens that spares a local user from typing any.

use std::path::{Path, PathBuf};

use anyhow::Context;
use blackboard_client::{Client, Code, Error, Profile};
use blackboard_proto::{DEFAULT_APPLICATION, DEFAULT_TENANT, Token};

use crate::folder::replace_file;

/// The agent that the profile's token names.
const AGENT: &str = "local";

pub struct LocalProfile {
    file: PathBuf,
    profile: Profile,
    /// The token that the nodes must be started with.
    pub admin_token: Token,
}

impl LocalProfile {
    /// Keeps the tokens of the profile in `folder`. If it is gone, new ones take their place.
    pub fn load(folder: &Path, urls: &[String]) -> anyhow::Result<Self> {
        let file = folder.join(Profile::FILE);
        let old = if file.exists() { Profile::read(&file)? } else { Profile::default() };
        let admin_token = old.admin_token.unwrap_or_else(|| Token::from_random(rand::random()));
        let profile = Profile {
            urls: urls.join(","),
            token: old.token,
            admin_token: Some(admin_token.clone()),
            ..Profile::default()
        };
        Ok(Self { file, profile, admin_token })
    }

    /// Waits until every node serves the profile's agent, and then writes the file.
    pub async fn publish(mut self) -> anyhow::Result<()> {
        loop {
            match self.try_every_node().await {
                Ok(()) => break,
                Err(error) if error.code() == Code::Unauthenticated => {
                    if let Err(Error { message, .. }) = self.issue_token().await {
                        let remedy = "delete the file and restart to get new tokens";
                        tracing::warn!(profile = ?self.file, "the admin token fails ({message}); {remedy}");
                        break;
                    }
                }
                Err(error) if error.is_retryable() => tracing::info!("waiting: {}", error.message),
                Err(error) => return Err(error.into()),
            }
        }
        replace_file(&self.file, self.profile.to_file().as_bytes())
            .with_context(|| format!("cannot write {:?}", self.file))?;
        tracing::info!(url = self.profile.urls, profile = ?self.file, "ready");
        Ok(())
    }

    async fn try_every_node(&self) -> Result<(), Error> {
        for url in self.profile.urls.split(',') {
            let node = Profile { urls: url.to_owned(), ..self.profile.clone() };
            node.agent()?.identify().await?;
        }
        Ok(())
    }

    async fn issue_token(&mut self) -> Result<(), Error> {
        let administrator = Client::new(&self.profile.urls, self.admin_token.reveal())?;
        let application = administrator.tenant(DEFAULT_TENANT).application(DEFAULT_APPLICATION);
        match application.issue_token(AGENT).await {
            Ok(token) => self.profile.token = Some(token),
            Err(error) if error.is_retryable() => tracing::info!("waiting: {}", error.message),
            Err(error) => return Err(error),
        }
        Ok(())
    }
}
