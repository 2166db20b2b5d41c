//! One application, and what its clients know of it between them.

use std::{collections::VecDeque, sync::Arc};

use anyhow::Result;
use blackboard_client::{Client, Limits, Token};
use parking_lot::Mutex;
use rand::{Rng, RngExt, seq::IteratorRandom};

use crate::history::{CaseKey, Operation, Refusal, Write};

/// Tenant, application, and the cap on a case. Short cases are cheap to check a second way.
const SPACES: [(&str, &str, u64); 3] = [("a", "one", 200), ("a", "two", 200), ("b", "one", 10)];
const AGENTS: usize = 2;
const REMEMBERED_APPENDS: usize = 2000;

pub struct Space {
    pub tokens: Vec<Token>,
    pub index: usize,
    /// An even case and an odd one, each with the highest revision that anyone has seen.
    busy: Mutex<[(u64, u64); 2]>,
    appends: Mutex<VecDeque<(CaseKey, Write, u64)>>,
}

impl Space {
    pub async fn create_all(administrator: &Client) -> Result<Vec<Arc<Self>>> {
        for tenant in ["a", "b"] {
            administrator.tenant(tenant).create().await?;
        }
        let mut spaces = Vec::new();
        for (index, (tenant, application, cap)) in SPACES.into_iter().enumerate() {
            let application = administrator.tenant(tenant).application(application);
            application
                .create(Limits { case_observations: Some(cap), ..Limits::default() })
                .await?;
            let mut tokens = Vec::new();
            for agent in 0..AGENTS {
                tokens.push(application.issue_token(agent.to_string()).await?);
            }
            let busy = Mutex::new([(0, 0), (1, 0)]);
            spaces.push(Arc::new(Self { tokens, index, busy, appends: Mutex::default() }));
        }
        Ok(spaces)
    }

    /// A case that is being written, and the revision that it is probably at.
    pub fn busy_case(&self, dice: &mut impl Rng) -> (CaseKey, u64) {
        let (number, revision) = self.busy.lock()[dice.random_range(0..2)];
        (CaseKey { space: self.index, number }, revision)
    }

    /// An append that `agent` has sent: one under way, a recent one, or one from seconds ago.
    pub fn earlier_append(
        &self,
        agent: usize,
        dice: &mut impl Rng,
    ) -> Option<(CaseKey, Write, u64)> {
        let reach = [2, 20, REMEMBERED_APPENDS][dice.random_range(0..3)];
        let appends = self.appends.lock();
        appends.iter().rev().filter(|it| it.1.agent == agent).take(reach).choose(dice).copied()
    }

    pub fn remember(&self, case: CaseKey, write: Write, expected: u64) {
        let mut appends = self.appends.lock();
        if appends.len() == REMEMBERED_APPENDS {
            appends.pop_front();
        }
        appends.push_back((case, write, expected));
    }

    pub fn learn_from(&self, operation: &Operation) {
        let (number, revision) = &mut self.busy.lock()[operation.case.number as usize % 2];
        if *number != operation.case.number {
            return;
        }
        let seen = operation.observed().or(operation.receipt().map(|it| it.revision));
        (*number, *revision) = match operation.refusal() {
            Some(Refusal::Full) => (*number + 2, 0),
            _ => (*number, seen.unwrap_or(0).max(*revision)),
        };
    }
}
