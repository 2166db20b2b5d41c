//! Tokens for `--agent`.
//!
//! Each is derived from the admin token and registered once. So a hook that runs at every turn leaves
//! no trail of tokens, and no file holds one.

use std::time::Duration;

use blackboard_client::{Code, Error, Profile, Result, Role, Token, fresh_id};
use blackboard_proto::IssueTokenRequest;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A token that was revoked makes way for the next.
const GENERATIONS: u8 = 100;

/// The token for the role, name and application in `wanted`.
pub async fn token(
    profile: &Profile,
    wanted: IssueTokenRequest,
    deadline: Duration,
) -> Result<Token> {
    let Some(admin_token) = &profile.admin_token else {
        let (role, variable) = match wanted.role() {
            Role::Host => ("a host's", "BLACKBOARD_HOST_TOKEN"),
            _ => ("the agent's", "BLACKBOARD_TOKEN"),
        };
        let message =
            format!("there is no admin token to make a token with; put {role} own in {variable}");
        return Err(Error::new(Code::Unauthenticated, message));
    };
    let works = async |token: &Token| {
        let client = Profile { token: Some(token.clone()), ..profile.clone() }.agent()?;
        match client.with_deadline(deadline).identify().await {
            Err(error) if error.code() == Code::Unauthenticated => Ok(false),
            outcome => outcome.map(|_| true),
        }
    };
    let administrator = profile.administrator()?.with_deadline(deadline);
    for generation in 0..GENERATIONS {
        let token = derive(admin_token, &wanted, generation);
        if works(&token).await? {
            return Ok(token);
        }
        let (operation_id, token_sha256) = (fresh_id(), token.sha256().into());
        match administrator
            .call(IssueTokenRequest { operation_id, token_sha256, ..wanted.clone() })
            .await
        {
            // It has ended, unless another process has just registered it.
            Err(error) if error.code() == Code::Conflict && !works(&token).await? => {}
            Err(error) if error.code() != Code::Conflict => return Err(error),
            _ => return Ok(token),
        }
    }
    let message = "too many tokens of this name were revoked; issue one with `blackboard token`";
    Err(Error::new(Code::Conflict, message))
}

fn derive(admin_token: &Token, wanted: &IssueTokenRequest, generation: u8) -> Token {
    let IssueTokenRequest { tenant, application, name, role, .. } = wanted;
    let purpose = serde_json::json!([tenant, application, name, role, generation]).to_string();
    let mac =
        Hmac::<Sha256>::new_from_slice(admin_token.reveal().as_bytes()).expect("any key fits");
    let bytes = mac.chain_update(purpose).finalize().into_bytes();
    Token::from_random(*bytes.first_chunk().expect("SHA-256 is longer"))
}
