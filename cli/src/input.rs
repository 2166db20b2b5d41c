//! What a verb is given in files, or on standard input.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use blackboard_client::{Code, Error, Observation, Result};
use blackboard_proto::{json, limits::OBSERVATION_BYTES};

use crate::arguments::ToolResult;

/// Room for the largest observation with generous indentation.
const INPUT_BYTES: u64 = 16 * OBSERVATION_BYTES as u64;

pub fn observation(tool: String, given: &ToolResult) -> Result<Observation> {
    let result = match (given.result.as_deref(), given.result_file.as_deref()) {
        (None, None) if io::stdin().is_terminal() => {
            let message = "there is no result; give --result or --result-file, or pipe it in";
            return Err(Error::new(Code::Invalid, message));
        }
        (Some(text), _) if text != "-" => text.to_owned(),
        (_, Some(path)) if path != Path::new("-") => read(&format!("{path:?}"), File::open(path))?,
        _ => read("standard input", Ok(io::stdin()))?,
    };
    Ok(Observation {
        tool,
        arguments_json: compact("--arguments", &given.arguments)?,
        result_json: compact("the result", &result)?,
        ..Observation::default()
    })
}

pub fn read(name: &str, source: io::Result<impl Read>) -> Result<String> {
    let invalid = |cause: &dyn ToString| {
        Error::new(Code::Invalid, format!("cannot read {name}: {}", cause.to_string()))
    };
    let mut bytes = Vec::new();
    source
        .and_then(|it| it.take(INPUT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|it| invalid(&it))?;
    if bytes.len() as u64 > INPUT_BYTES {
        let message = format!("{name} holds over {INPUT_BYTES} bytes; make it smaller");
        return Err(Error::new(Code::TooLarge, message));
    }
    String::from_utf8(bytes).map_err(|_| invalid(&"it is not UTF-8; save it in that encoding"))
}

/// Layout is dropped, so that the same JSON is the same content however an editor saved it.
fn compact(what: &str, text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}');
    json::check(what, text)?;
    Ok(json::compact(text))
}
