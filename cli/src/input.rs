//! What a verb is given in files, or on standard input.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use blackboard_client::{Code, Error, Format, NewStep, Observation, Patch, Result, Value};
use blackboard_proto::{PatchAction, Word, json, limits::OBSERVATION_BYTES};
use serde::{Deserialize, de::DeserializeOwned};

use crate::arguments::{
    ToolResult,
    artifacts::{FormatName, Patches},
};

/// Room for the largest observation with generous indentation.
const INPUT_BYTES: u64 = 16 * OBSERVATION_BYTES as u64;

pub fn observation(tool: String, given: &ToolResult) -> Result<Observation> {
    let result = match (given.result.as_deref(), given.result_file.as_deref()) {
        (None, None) if io::stdin().is_terminal() => {
            let message = "there is no result; give --result or --result-file, or pipe it in";
            return Err(Error::new(Code::Invalid, message));
        }
        (Some(text), _) if text != "-" => text.to_owned(),
        (_, file) => file_or_input(file, read)?,
    };
    Ok(Observation {
        tool,
        arguments_json: compact("--arguments", &given.arguments)?,
        result_json: compact("the result", &result)?,
        ..Observation::default()
    })
}

/// An artifact's content is kept byte for byte, but for a byte order mark before JSON.
pub fn value(
    path: &str,
    text: Option<String>,
    file: Option<&Path>,
    format: Option<FormatName>,
) -> Result<Value> {
    let content = match (text, file) {
        (None, None) if io::stdin().is_terminal() => {
            let message = "there is no content; give --text or --file, or pipe it in";
            return Err(Error::new(Code::Invalid, message));
        }
        (Some(text), _) => text.into(),
        (None, file) => file_or_input(file, read_bytes)?,
    };
    // A mistake in JSON should not turn it into text.
    Ok(match format.or(is_json_path(path).then_some(FormatName::Json)) {
        None => guess(path, content, false),
        Some(FormatName::Text) => Value { format: Format::Text, content },
        Some(FormatName::Bytes) => Value { format: Format::Bytes, content },
        Some(FormatName::Json) => {
            let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content).into();
            Value { format: Format::Json, content }
        }
    })
}

/// The strictest format that the content fits. JSON is tried only where there is a reason to.
pub fn guess(path: &str, content: Vec<u8>, was_json: bool) -> Value {
    let may_be_json = was_json || is_json_path(path);
    let mut formats = [Format::Json, Format::Text].into_iter().skip((!may_be_json).into());
    let format = formats.find(|it| it.check("", &content).is_ok()).unwrap_or(Format::Bytes);
    Value { format, content }
}

fn is_json_path(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".json")
}

pub fn patches(flags: &Patches) -> Result<Vec<Patch>> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Listed {
        action: String,
        #[serde(default)]
        search: String,
        #[serde(default)]
        text: String,
        occurrence: Option<u32>,
        #[serde(default)]
        all: bool,
    }
    let patch = match (&*flags.replace, &*flags.insert_before, &*flags.insert_after) {
        ([search, text], ..) => Some(Patch::replace(search, text)),
        (_, [search, text], _) => Some(Patch::insert_before(search, text)),
        (.., [search, text]) => Some(Patch::insert_after(search, text)),
        _ => flags.delete.as_ref().map(Patch::delete),
    };
    let at_an_end =
        || flags.append.as_ref().map(Patch::append).or(flags.prepend.as_ref().map(Patch::prepend));
    if let Some(patch) = patch.or_else(at_an_end) {
        return Ok(vec![Patch {
            occurrence: flags.occurrence.map(Into::into),
            all: flags.all,
            ..patch
        }]);
    }
    let invalid = |cause: String| Error::new(Code::Invalid, format!("--patches: {cause}"));
    let listed = json_list("--patches", flags.patches.as_deref())?;
    let patch = |Listed { action, search, text, occurrence, all }| {
        let actions = "replace, delete, insert_before, insert_after, append or prepend";
        let action = PatchAction::from_word(&action.replace('-', "_"))
            .ok_or_else(|| invalid(format!("{action:?} is not {actions}")))?;
        Ok(Patch { occurrence, all, ..Patch::new(action, search, text) })
    };
    listed.into_iter().map(patch).collect()
}

/// `-` stands for standard input.
pub fn text(given: String) -> Result<String> {
    if given == "-" {
        Ok(file_or_input(None, read)?.trim_start_matches('\u{feff}').into())
    } else {
        Ok(given)
    }
}

pub fn steps(file: &Path) -> Result<Vec<NewStep>> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        deny_unknown_fields,
        expecting = "a step is a title, or has `title` and `requires`"
    )]
    enum Listed {
        Title(String),
        Step {
            title: String,
            #[serde(default)]
            requires: Vec<String>,
        },
    }
    let step = |listed| match listed {
        Listed::Title(title) => NewStep { title, requires: Vec::new() },
        Listed::Step { title, requires } => NewStep { title, requires },
    };
    Ok(json_list("--file", Some(file))?.into_iter().map(step).collect())
}

fn json_list<T: DeserializeOwned>(flag: &str, file: Option<&Path>) -> Result<Vec<T>> {
    let text = file_or_input(file, read)?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| Error::new(Code::Invalid, format!("{flag}: {cause}")))
}

/// No file, or `-`, is standard input.
fn file_or_input<T>(
    file: Option<&Path>,
    read: impl Fn(&str, io::Result<Box<dyn Read>>) -> Result<T>,
) -> Result<T> {
    match file.filter(|it| *it != Path::new("-")) {
        Some(path) => read(&format!("{path:?}"), File::open(path).map(|it| Box::new(it) as _)),
        None => read("standard input", Ok(Box::new(io::stdin()))),
    }
}

pub fn read(name: &str, source: io::Result<impl Read>) -> Result<String> {
    let message = format!("cannot read {name}: it is not UTF-8; save it in that encoding");
    String::from_utf8(read_bytes(name, source)?).map_err(|_| Error::new(Code::Invalid, message))
}

fn read_bytes(name: &str, source: io::Result<impl Read>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source
        .and_then(|it| it.take(INPUT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::new(Code::Invalid, format!("cannot read {name}: {cause}")))?;
    if bytes.len() as u64 > INPUT_BYTES {
        let message = format!("{name} holds over {INPUT_BYTES} bytes; make it smaller");
        return Err(Error::new(Code::TooLarge, message));
    }
    Ok(bytes)
}

/// Layout is dropped, so that the same JSON is the same content however an editor saved it.
pub fn compact(what: &str, text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}');
    json::check(what, text)?;
    Ok(json::compact(text))
}
