//! The processes that this program starts. None inherits a token that it was not meant to have.

use std::{env, ffi::OsStr};

use blackboard_client::{Profile, Token};
use tokio::process::Command;

/// Without any variable of Blackboard's, and any other that holds one of the profile's tokens.
pub fn command(program: impl AsRef<OsStr>, profile: &Profile) -> Command {
    let tokens = [&profile.token, &profile.host_token, &profile.admin_token];
    let is_secret =
        |value: &str| tokens.into_iter().flatten().map(Token::reveal).any(|it| value.contains(it));
    let mut command = Command::new(program);
    for (name, value) in env::vars_os() {
        if name.to_string_lossy().to_uppercase().starts_with("BLACKBOARD_")
            || is_secret(&value.to_string_lossy())
        {
            command.env_remove(name);
        }
    }
    command
}
