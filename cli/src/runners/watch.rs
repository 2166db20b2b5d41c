//! `watch --exec`: a command for each burst of news, which comes again until the command succeeds.

use std::{pin::pin, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use blackboard_client::{Client, Follower, Interest, News, Result, fresh_id};
use blackboard_proto::{DEFAULT_CURSOR, WaitRequest};
use blackboard_reports::coordination::news;
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, sleep_until};

use super::{Running, persistently, shell_command};
use crate::{arguments::Watch, shell::Shell, signals};

/// One run takes no further page at this size. The rest goes to the next.
const RUN_BYTES: usize = 1 << 20;
/// With one more page, it is still no more than an acknowledgement marks as delivered.
const RUN_MAIL: usize = 900;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub async fn run(shell: &Shell, line: &str, flags: &Watch) -> Result<()> {
    let profile = shell.profile_of(&flags.identity).await?;
    // The command's own writes are then no news to it.
    let conversation = flags.conversation.conversation.clone().unwrap_or_else(fresh_id);
    let client = shell
        .client(profile.agent()?)
        .with_conversation(&conversation, flags.conversation.deployment);
    let (interests, reaction) = (flags.interests(), &flags.reaction);
    let cursor = reaction.cursor.clone().unwrap_or_else(|| cursor_for(&interests));
    let follower = client.follower(&cursor);
    match interests.is_empty() {
        true => {
            drop(client.call(WaitRequest { cursor: cursor.clone(), ..Default::default() }).await?);
        }
        false => follower.follow(interests).await?,
    }
    eprintln!("watching, with the cursor {cursor:?}");

    let mut command = shell_command(line, &profile, &conversation);
    command.envs(flags.case.iter().map(|it| ("BLACKBOARD_CASE", it)));
    command.envs(flags.conversation.deployment.map(|it| ("BLACKBOARD_DEPLOYMENT", it.to_string())));
    let pauses = ExponentialBuilder::new()
        .with_min_delay(reaction.interval.max(Duration::from_millis(100)))
        .with_max_delay(reaction.interval.max(LONGEST_PAUSE))
        .without_max_times();
    let (mut stop, mut after_failures) = (pin!(signals::stop_request()), pauses.build());
    let (mut runs_left, mut earliest) = (flags.count.unwrap_or(usize::MAX), Instant::now());
    while runs_left > 0 {
        let next = async {
            sleep_until(earliest).await;
            gather(&client, (&follower, &cursor), reaction.settle).await
        };
        let gathered = tokio::select! {
            gathered = next => gathered?,
            () = &mut stop => break,
        };
        earliest = Instant::now() + reaction.interval;
        let mut running = Running::start(&mut command, &news(gathered.clone(), false))?;
        let status = tokio::select! {
                   status = running.status() => status?,
                   () = &mut stop => {
        running.stop().await;
        break;
        }
               };
        if status.success() {
            tokio::select! {
                moved = persistently(|| follower.acknowledge(&gathered)) => moved?,
                () = &mut stop => return follower.acknowledge(&gathered).await,
            }
            (runs_left, after_failures) = (runs_left - 1, pauses.build());
        } else {
            let pause = after_failures.next().unwrap_or(LONGEST_PAUSE);
            eprintln!(
                "the command failed ({status}); it gets the same news again in {}",
                humantime::format_duration(pause)
            );
            earliest = Instant::now() + pause;
        }
    }
    Ok(())
}

/// Waits for news, and adds what follows it within `settle`.
async fn gather(
    client: &Client,
    (follower, cursor): (&Follower, &str),
    settle: Duration,
) -> Result<News> {
    let mut news = follower.wait(Duration::MAX).await?.unwrap_or_default();
    sleep(settle).await;
    let (mut gathered_bytes, started) = (news.encoded_len(), Instant::now());
    while gathered_bytes < RUN_BYTES && news.mail.len() < RUN_MAIL {
        let request =
            WaitRequest { cursor: cursor.into(), after: news.progress, ..Default::default() };
        let page = persistently(|| client.call(request.clone())).await?;
        gathered_bytes += page.encoded_len();
        (news.progress, news.more) = (page.progress, page.more);
        news.entries.extend(page.entries);
        news.mail.extend(page.mail);
        // Other cases' entries can keep `more` set for good.
        if !news.more || started.elapsed() > Duration::from_secs(1) {
            break;
        }
    }
    Ok(news)
}

/// The same cases and filters find their place again, whatever the command.
fn cursor_for(interests: &[Interest]) -> String {
    if interests.is_empty() {
        return DEFAULT_CURSOR.into();
    }
    let digest = Sha256::digest(
        interests.iter().flat_map(Message::encode_length_delimited_to_vec).collect::<Vec<_>>(),
    );
    format!("watch-{}", hex::encode(&digest[..6]))
}
