//! The tools that language models see, written once for `blackboard mcp` and for a node's `/mcp`.
//!
//! A [`Board`] is an MCP server over a client. It holds no rule: the cluster checks each call as it
//! would any other. It keeps nothing between calls either, so one may be made for each request.
//!
//! | Module | Job |
//! |---|---|
//! | `setting` | What the host fixes, and no model can change |
//! | `tools` | The table of tools, and a module for each noun |
//! | `arguments` | A tool's flat schema, and reading what a model sent |
//! | `answer` | Results of a bounded size, which say what they leave out |
//! | `affairs` | What goes with every call: renewing claims, and counting mail |
//! | `server` | The protocol |

mod affairs;
mod answer;
mod arguments;
mod server;
mod setting;
mod tools;

use std::sync::Arc;

use blackboard_client::{Case, Client};
pub use server::info;
pub use setting::Setting;
use tokio::sync::Notify;
pub use tools::names;

/// One agent's tools, in one conversation.
#[derive(Clone)]
pub struct Board {
    client: Client,
    /// The client in whose conversation claims are made.
    holder: Client,
    setting: Arc<Setting>,
    claimed: Arc<Notify>,
}

impl Board {
    /// `client` has an agent's token.
    pub fn new(client: &Client, setting: Setting) -> Self {
        let within =
            |conversation: &str| client.with_conversation(conversation, setting.deployment);
        Self {
            client: within(setting.conversation.as_deref().unwrap_or_default()),
            holder: within(&setting.holder()),
            setting: Arc::new(setting),
            claimed: Arc::default(),
        }
    }

    fn case(&self, case_id: Option<String>) -> Case {
        self.client.case(case_id.unwrap_or_else(|| self.setting.case_id().into()))
    }
}
