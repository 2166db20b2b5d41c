//! Another MCP server's tools, passed through, with evidence for those that only read.

use std::{collections::HashMap, sync::Arc, time::Duration};

use blackboard_client::{Code, Error, Observation, Profile, Recorder, Result, Role};
use blackboard_mcp::{Board, Setting};
use blackboard_proto::{IssueTokenRequest, json};
use rmcp::{
    ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
        ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerConfig, Tool,
    },
    service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService},
    transport::TokioChildProcess,
};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{arguments::hosts::Mcp, children, identity, shell::Shell};

const HANDLE: &str = "blackboard_evidence_id";
const REASON: &str = "blackboard_evidence_error";
/// Goes before a name that is one of the board's.
const RENAMED: &str = "wrapped_";
/// It covers an election. A cluster that is down holds a tool's result up no longer.
const CAPTURING: Duration = Duration::from_secs(5);

pub struct Wrapper {
    board: Option<Board>,
    server: Peer<RoleClient>,
    recorder: Result<Recorder>,
    /// By the application or by a flag.
    declared: Vec<String>,
    /// The server's tools as last listed, under the names that the client sees.
    routes: Mutex<HashMap<String, Route>>,
}

#[derive(Clone)]
struct Route {
    name: String,
    reads: bool,
}

impl Wrapper {
    pub async fn start(
        shell: &Shell,
        profile: &Profile,
        flags: &Mcp,
        setting: &Setting,
        board: Board,
    ) -> Result<(Self, RunningService<RoleClient, ()>)> {
        let agent = shell.client(profile.agent()?).identify().await?;
        let (member, token) = (agent.member.unwrap_or_default(), agent.token.unwrap_or_default());
        let recorder = async {
            let mut profile = profile.clone();
            if profile.host_token.is_none() {
                let (role, name) = (Role::Host.into(), "blackboard mcp".into());
                let wanted = IssueTokenRequest {
                    role,
                    name,
                    tenant: token.tenant,
                    application: token.application,
                    ..Default::default()
                };
                profile.host_token = Some(identity::token(&profile, wanted, shell.deadline).await?);
            }
            let (host, conversation) = (
                profile.host()?.with_deadline(CAPTURING),
                setting.conversation.clone().unwrap_or_default(),
            );
            Ok::<_, Error>(
                host.with_conversation("", setting.deployment).recorder(&member.name, conversation),
            )
        };
        let recorder =
            recorder.await.inspect_err(|it| eprintln!("warning: no result will be evidence: {it}"));

        let failed = |cause: &dyn std::fmt::Display| {
            Error::new(
                Code::Invalid,
                format!("{:?} does not serve MCP: {cause}; try it by itself", flags.server[0]),
            )
        };
        let mut command = children::command(&flags.server[0], profile);
        command.args(&flags.server[1..]).kill_on_drop(true);
        let process = TokioChildProcess::new(command).map_err(|it| failed(&it))?;
        let revisions = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        };
        let server = ().serve_with_lifecycle(process, revisions).await.map_err(|it| failed(&it))?;
        let wrapper = Self {
            board: (!flags.only_wrapped).then_some(board),
            server: server.peer().clone(),
            recorder,
            declared: [member.reading_tools, flags.reads.clone()].concat(),
            routes: Mutex::default(),
        };
        Ok((wrapper, server))
    }

    async fn tools(&self) -> std::result::Result<Vec<Tool>, ErrorData> {
        let (mut tools, mut routes) =
            (self.server.list_all_tools().await.map_err(passed_on)?, HashMap::new());
        for tool in &mut tools {
            let name = tool.name.to_string();
            let reads = self.declared.contains(&name)
                || tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true));
            if self.board_of(name.trim_start_matches(RENAMED)).is_some() {
                tool.name = format!("{RENAMED}{name}").into();
            }
            if reads {
                tool.output_schema = tool.output_schema.take().and_then(with_room_for_handle);
            }
            routes.insert(tool.name.to_string(), Route { name, reads });
        }
        *self.routes.lock().await = routes;
        Ok(tools)
    }

    fn board_of(&self, tool: &str) -> Option<&Board> {
        self.board.as_ref().filter(|_| blackboard_mcp::names().any(|it| it == tool))
    }

    /// A client need not list the tools first.
    async fn route(&self, tool: &str) -> std::result::Result<Route, ErrorData> {
        if !self.routes.lock().await.contains_key(tool) {
            self.tools().await?;
        }
        let unknown = || ErrorData::invalid_params("there is no such tool; list the tools", None);
        self.routes.lock().await.get(tool).cloned().ok_or_else(unknown)
    }

    async fn pass(
        &self,
        request: CallToolRequestParams,
    ) -> std::result::Result<CallToolResult, ErrorData> {
        let Route { name, reads } = self.route(&request.name).await?;
        let mut call = CallToolRequestParams::new(name.clone());
        call.arguments.clone_from(&request.arguments);
        let mut result = self.server.call_tool(call).await.map_err(passed_on)?;
        if reads && result.is_error != Some(true) {
            let observation = Observation {
                tool: name,
                arguments_json: Value::from(request.arguments.unwrap_or_default()).to_string(),
                result_json: substance(&result),
                ..Observation::default()
            };
            let handle = async { self.recorder.clone()?.capture(observation).await };
            add(&mut result, handle.await);
        }
        Ok(result)
    }
}

impl ServerHandler for Wrapper {
    fn get_info(&self) -> ServerConfig {
        let theirs = self.server.peer_info().and_then(|it| it.instructions.clone());
        let mut info = blackboard_mcp::info();
        let ours = self.board.as_ref().and_then(|it| it.get_info().instructions);
        info.instructions =
            ours.into_iter().chain(theirs).reduce(|ours, theirs| format!("{ours}\n\n{theirs}"));
        info
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let mut tools =
            if self.server.is_transport_closed() { Vec::new() } else { self.tools().await? };
        if let Some(board) = &self.board {
            tools.extend(board.list_tools(page, context).await?.tools);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        if let Some(board) = self.board_of(&request.name) {
            return board.call_tool(request, context).await;
        }
        let cancelled = || Err(ErrorData::internal_error("the call was cancelled", None));
        Ok(context
            .ct
            .run_until_cancelled(self.pass(request))
            .await
            .unwrap_or_else(cancelled)?
            .into())
    }
}

/// What a result says, as JSON, without the protocol's envelope if nothing is lost by that.
fn substance(result: &CallToolResult) -> String {
    let text = match &result.content[..] {
        [only] => only.as_text().map(|it| &it.text),
        _ => None,
    };
    match (text, &result.structured_content) {
        // The text has its numbers exactly as the tool wrote them.
        (Some(text), structured)
            if json::check("", text).is_ok()
                && structured.as_ref().is_none_or(|it| {
                    serde_json::from_str::<Value>(text).is_ok_and(|text| text == *it)
                }) =>
        {
            json::compact(text)
        }
        (_, Some(structured)) => structured.to_string(),
        (Some(text), None) => json!(text).to_string(),
        (None, None) => json!(result.content).to_string(),
    }
}

/// Some clients show a model the text, and some only the structured content, so both get it.
fn add(result: &mut CallToolResult, handle: Result<String>) {
    let (key, value) = handle.map_or_else(|error| (REASON, error.to_string()), |it| (HANDLE, it));
    result.content.push(ContentBlock::text(json!({key: value}).to_string()));
    if let Some(Value::Object(fields)) = &mut result.structured_content {
        fields.retain(|name, _| name != HANDLE && name != REASON);
        fields.insert(key.into(), value.into());
    }
}

/// Clients check a result against its schema. One that is not a plain list of properties is dropped.
fn with_room_for_handle(schema: Arc<JsonObject>) -> Option<Arc<JsonObject>> {
    let limiting = [
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "if",
        "maxProperties",
        "propertyNames",
        "patternProperties",
        "const",
        "enum",
    ];
    let mut schema = Some(Arc::unwrap_or_clone(schema))
        .filter(|it| !limiting.iter().any(|&key| it.contains_key(key)))?;
    let properties = schema.entry("properties").or_insert(json!({})).as_object_mut()?;
    properties.extend([HANDLE, REASON].map(|it| (it.into(), json!({"type": "string"}))));
    Some(schema.into())
}

fn passed_on(error: ServiceError) -> ErrorData {
    match error {
        ServiceError::McpError(error) => error,
        other => ErrorData::internal_error(
            format!("the wrapped server failed ({other}); tell your user, who must restart it"),
            None,
        ),
    }
}
