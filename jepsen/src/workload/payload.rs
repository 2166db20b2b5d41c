//! Between the history's terms and the client crate's.

use blackboard_client::{self as client, Client, Code, Entry, Error, Observation, TryStreamExt};

use crate::history::{CaseKey, Fact, Outcome, Receipt, Refusal, Write};

/// The space, the value, and filler of a length that follows from the value.
type Payload = (usize, u64, String);

/// Up to 7 KB, so that a minute's log goes through several files.
fn filler(value: u64) -> String {
    format!("{:08x}", value as u32).repeat(value.wrapping_mul(7919) as usize % 900)
}

pub fn observation(space: usize, write: Write, call: u64) -> Observation {
    let payload: Payload = (space, write.value, filler(write.value));
    let observation = Observation::new("append", &(), &payload).expect("it is plain data");
    Observation { observed_at_epoch: call, ..observation }
}

/// An entry that no client could have written becomes a fact that matches none.
pub fn fact(entry: &Entry) -> Fact {
    let parse = || {
        let observation = entry.observation()?;
        let (space, value, _) =
            observation.result::<Payload>().ok().filter(|it| it.2 == filler(it.1))?;
        Some(Fact {
            case: CaseKey { space, number: entry.case_id.split_once('/')?.1.parse().ok()? },
            write: Write {
                agent: entry.author.parse().ok()?,
                operation_id: entry.operation_id.parse().ok()?,
                value,
            },
            receipt: Receipt {
                revision: entry.revision,
                position: entry.position,
                time_ms: entry.recorded_at_ms,
            },
            call: observation.observed_at_epoch,
        })
    };
    parse().unwrap_or_default()
}

pub fn recorded(receipt: client::Receipt) -> Outcome {
    let client::Receipt { revision, position, recorded_at_ms: time_ms, .. } = receipt;
    Outcome::Recorded(Receipt { revision, position, time_ms })
}

pub fn page(page: client::Page) -> Outcome {
    Outcome::Page { revision: page.revision, facts: page.entries.iter().map(fact).collect() }
}

pub fn failed(error: Error) -> Outcome {
    let code = match error.code() {
        Code::OutcomeUnknown => return Outcome::Unknown,
        Code::Stale => Refusal::Stale,
        Code::CaseFull => Refusal::Full,
        Code::OperationConflict => Refusal::Conflict,
        Code::Expired => Refusal::Expired,
        Code::Unavailable | Code::Overloaded => Refusal::Busy,
        _ => Refusal::Other(error.to_string()),
    };
    let missed = error.missed.iter().flat_map(|page| &page.entries).map(fact).collect();
    Outcome::Refused { code, current: error.current_revision, missed }
}

/// It reads case by case, which shares no path with subscriptions.
pub async fn read_all(client: Client) -> Result<Vec<Fact>, Error> {
    let cases = client.cases("").map_ok(|it| client.case(it.case_id));
    let entries = cases.map_ok(|case| async move { case.read_all().await }).try_buffered(64);
    let mut entries: Vec<Entry> = entries.try_concat().await?;
    entries.sort_by_key(|entry| entry.position);
    Ok(entries.iter().map(fact).collect())
}
