//! The manual's examples. `clients/manual.py` says how those for a shell are run.

use std::{fs, path::Path};

use blackboard_harness::{Ports, remains::files};
use futures::{StreamExt, stream};
use itertools::Itertools;

use crate::{Board, outside::ROOT, printed};

/// `tests/kubernetes` runs that page's commands, on a cluster.
fn pages() -> Vec<String> {
    let docs = files(&Path::new(ROOT).join("docs")).into_iter();
    let names = docs.map(|it| format!("docs/{}", it.file_name().unwrap().display()));
    let pages = names.filter(|it| it.ends_with(".md") && it != "docs/kubernetes.md");
    pages.chain(["README.md".into()]).collect()
}

#[tokio::test]
#[ignore = "needs what `make test-clients` installs"]
async fn the_commands_do_what_it_says() {
    let run = async |page: String| {
        let (board, ports) = (Board::start(1).await, Ports::reserve().unwrap());
        let mut command =
            board.outside("python", &board.cluster.token("researcher").await.unwrap());
        command.env("BLACKBOARD_NODE_PORT", ports.first.to_string()).env("BROWSER", "true");
        let count = printed(command.arg(format!("{ROOT}/tests/clients/manual.py")).arg(page)).await;
        count.trim().parse::<usize>().unwrap()
    };
    let counts: Vec<_> = stream::iter(pages()).map(run).buffer_unordered(3).collect().await;
    assert!(counts.iter().sum::<usize>() > 80);
}

#[tokio::test]
async fn the_rust_is_that_of_a_program_which_runs() {
    let read = |path: &str| fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
    let program = read("examples/manual/main.rs").split_whitespace().join(" ");
    for page in pages() {
        for block in read(&page).split("```rust").skip(1) {
            let block = block.split_once("```").unwrap().0.split_whitespace().join(" ");
            assert!(program.contains(&block), "{page}: {block}");
        }
    }
    let board = Board::start(1).await;
    let application = board.cluster.administrator().tenant("").application("default");
    let mut command = board.outside("manual", &board.cluster.token("researcher").await.unwrap());
    command.env("BLACKBOARD_HOST_TOKEN", application.issue_host_token("h").await.unwrap().reveal());
    assert_eq!(printed(&mut command).await, "researcher wrote revision 1\n");
}
