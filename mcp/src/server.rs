//! The protocol, and what is done around each call.

use std::time::Duration;

use blackboard_client::{Code, Error};
use blackboard_reports::UNTRUSTED;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};
use tokio::time::{Instant, timeout_at};

use crate::{
    Board,
    answer::Answer,
    tools::{self, Call, Tool},
};

/// Clients commonly give up on a call after a minute.
const WAITING: Duration = Duration::from_secs(45);
const ANSWERING: Duration = Duration::from_secs(49);
/// After a longer call, the count of mail is taken again.
const FRESH: Duration = Duration::from_secs(1);

/// What a server of tools says of itself, without its instructions.
pub fn info() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("blackboard", env!("CARGO_PKG_VERSION")))
}

impl ServerHandler for Board {
    fn get_info(&self) -> ServerConfig {
        let instructions = format!(
            "A board shared with other agents. Call brief first, and whenever you have lost track. \
             case_id defaults to {:?}. A write with the same operation_id is applied only once. One with \
             a claim passes only while you hold that task. {UNTRUSTED}",
            self.setting.case_id()
        );
        info().with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let identity = self.client.identify().await;
        let member = identity.map_err(|it| ErrorData::internal_error(it.to_string(), None))?.member;
        let no_agent =
            || ErrorData::invalid_request("only an agent has tools; use an agent's token", None);
        Ok(ListToolsResult::with_all_items(tools::allowed(&*member.ok_or_else(no_agent)?)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params("there is no such tool; list the tools", None);
        let tool = tools::find(&request.name).ok_or_else(unknown)?;
        let call = self.call(tool, request.arguments.unwrap_or_default());
        let cancelled = || ErrorData::internal_error("the call was cancelled", None);
        Ok(context.ct.run_until_cancelled(call).await.ok_or_else(cancelled)?.into())
    }
}

impl Board {
    async fn call(&self, tool: &Tool, arguments: JsonObject) -> CallToolResult {
        let (started, mut affairs) = (Instant::now(), None);
        let call = Call::new(self.clone(), started + WAITING);
        let operation_id = call.operation_id.clone();
        let run = async {
            let affairs = affairs.insert(self.check_in().await?);
            tokio::select! {
                biased;
                outcome = tool.run(call, arguments) => outcome,
                never = self.keep(affairs) => match never {},
            }
        };
        let late = |_| {
            let code = if tool.reads { Code::Unavailable } else { Code::OutcomeUnknown };
            Err(Error::new(code, "the cluster did not answer in time; call again"))
        };
        let outcome = timeout_at(started + ANSWERING, run).await.unwrap_or_else(late);
        if outcome.as_ref().is_ok_and(|it| it.changes_affairs || started.elapsed() > FRESH)
            && let Ok(Ok(now)) = timeout_at(started + ANSWERING, self.look()).await
        {
            affairs = Some(now);
        }
        let content = |answer: Answer| vec![ContentBlock::text(answer.text(affairs.as_ref()))];
        match outcome {
            Ok(answer) => CallToolResult::success(content(answer)),
            Err(error) => {
                let operation_id = operation_id.get().filter(|_| tool.takes("operation_id"));
                CallToolResult::error(content(refusal(error, operation_id)))
            }
        }
    }
}

/// The cluster's messages speak to any caller. This adds what only a model's tools can say.
fn refusal(error: Error, operation_id: Option<&String>) -> Answer {
    let next = match (error.code(), operation_id) {
        (Code::OutcomeUnknown, Some(id)) => format!("Repeat the call with operation_id {id:?}."),
        (Code::OutcomeUnknown, None) => "Call brief to see whether it took effect.".into(),
        (Code::Stale, _) => {
            "Read what you missed, then publish with current_revision as expected_revision.".into()
        }
        (Code::ClaimLost, _) => "Stop work on that task. Another may have it by now.".into(),
        (Code::BindingStale | Code::Unauthenticated, _) => {
            "Stop, and tell your user: only the host can mend this.".into()
        }
        _ => return Answer::of_refusal(error),
    };
    Answer::of_refusal(error).with("next", next)
}
