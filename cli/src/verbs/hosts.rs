//! What the verbs for those who run models do.

use blackboard_client::Result;
use blackboard_proto::BriefRequest;

use crate::{
    arguments::hosts::Hosting, mcp, reports::coordination::briefed, runners, shell::Shell,
};

pub async fn run(verb: Hosting, shell: &Shell) -> Result<()> {
    match verb {
        Hosting::Mcp(flags) => mcp::run(shell, flags).await,
        Hosting::Work(flags) => runners::work::run(shell, flags).await,
        Hosting::Brief { seat, max_bytes, plan } => {
            let (agent, setting) =
                (shell.profile_of(&seat.identity).await?.agent()?, seat.setting());
            let (case_id, cursor) = (setting.case_id().into(), setting.cursor());
            let request = BriefRequest {
                case_id,
                cursor,
                plan: plan.unwrap_or_default(),
                max_bytes,
                conversation: None,
            };
            let agent = shell
                .client(agent)
                .with_conversation(setting.conversation.unwrap_or_default(), setting.deployment);
            shell.output.print(&briefed(agent.call(request).await?.text));
            Ok(())
        }
    }
}
