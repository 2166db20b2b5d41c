//! Agents that send each other numbered messages, and wait for their own through a named cursor. Now
//! and then one crashes before it has dealt with what it got.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use blackboard_client::{Client, Limits, NewMessage, Token};
use blackboard_harness::Cluster;
use parking_lot::Mutex;
use rand::{RngExt, rngs::StdRng};
use tokio::time::sleep;

use super::{DEADLINE, Recorder};
use crate::history::{Post, Sent};

const AGENTS: usize = 3;

pub struct Mailers {
    pub tokens: Vec<Token>,
    pub post: Mutex<Post>,
}

impl Mailers {
    pub async fn new(cluster: &Cluster) -> Result<Arc<Self>> {
        let (application, mut tokens) =
            (cluster.administrator().tenant("").application("mailing"), Vec::new());
        application.create(Limits::default()).await?;
        for agent in 0..AGENTS {
            tokens.push(application.issue_token(agent.to_string()).await?);
        }
        Ok(Arc::new(Self { tokens, post: Mutex::default() }))
    }

    pub async fn keep_sending(
        self: Arc<Self>,
        recorder: Arc<Recorder>,
        client: Client,
        mut dice: StdRng,
    ) {
        while recorder.goes_on() {
            let (number, to) = (recorder.fresh(), dice.random_range(0..AGENTS));
            let sent = client
                .case("post")
                .send(NewMessage::note(to.to_string(), number.to_string()))
                .await;
            let recorded = sent
                .map_or_else(|error| (!error.may_have_applied()).then_some(false), |_| Some(true));
            self.post.lock().sent.push(Sent { number, to, recorded });
            sleep(Duration::from_millis(dice.random_range(0..200))).await;
        }
    }

    pub async fn keep_receiving(self: Arc<Self>, client: Client, agent: usize, mut dice: StdRng) {
        let follower = client.follower("default");
        loop {
            let Ok(Some(news)) = follower.wait(DEADLINE).await else { continue };
            let numbers = Vec::from_iter(
                news.mail.iter().filter_map(|it| it.message()?.text.parse::<u64>().ok()),
            );
            {
                let post = &mut *self.post.lock();
                post.repeated.extend(numbers.iter().filter(|it| post.acknowledged.contains(it)));
                if dice.random_ratio(1, 5) {
                    continue;
                }
                post.handled.extend(
                    news.mail
                        .iter()
                        .zip(&numbers)
                        .map(|(mail, &number)| (agent, number, mail.sequence())),
                );
            }
            if follower.acknowledge(&news).await.is_ok() {
                self.post.lock().acknowledged.extend(numbers);
            }
        }
    }

    pub fn have_all(&self) -> bool {
        self.post.lock().missed().is_empty()
    }
}
