//! `blackboard sync`, on real folders.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use blackboard_client::{Case, Change, Expect, Patch};
use blackboard_harness::eventually;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::*;

/// A node, its case `A`, and the folder `work`.
async fn start() -> (Shell, Case, PathBuf) {
    let shell = Shell::start().await;
    let (case, folder) =
        (shell.cluster.client(&shell.token).case("A"), shell.cluster.folder().join("work"));
    (shell, case, folder)
}

fn save(file: PathBuf, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let all = blackboard_harness::remains::files(folder).into_iter();
    let named = all.map(|it| (it.strip_prefix(folder).unwrap().to_str().unwrap().to_owned(), it));
    let own =
        named.filter(|it| !it.0.starts_with(".git/") && !it.0.starts_with(".blackboard-sync/"));
    own.map(|(name, file)| (name, fs::read(file).unwrap())).collect()
}

async fn artifacts(case: &Case) -> BTreeMap<String, Vec<u8>> {
    let (listed, mut all) = (case.artifacts("").await.unwrap(), BTreeMap::new());
    for artifact in listed.entries.iter().filter_map(|it| it.artifact()) {
        let read = case.at(listed.cursor.after).artifact(&artifact.path).read().await.unwrap();
        all.insert(artifact.path.clone(), read.content);
    }
    all
}

async fn put(case: &Case, path: &str, text: &str) {
    case.artifact(path).write(Expect::Anything, text).await.unwrap();
}

async fn becomes(case: &Case, path: &str, text: Option<&str>) {
    let found = || async { Some(case.artifact(path).find().await.ok()?.map(|it| it.content)) };
    eventually(path, || async {
        found().await.filter(|it| it.as_deref() == text.map(str::as_bytes))
    })
    .await
    .unwrap();
}

fn git(folder: &Path, line: &str) -> String {
    let mut git = std::process::Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(line.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "git {line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn edits_travel_both_ways_as_they_happen_a_save_by_rename_too() {
    let (shell, case, folder) = start().await;
    save(folder.join("run.sh"), "one");
    save(folder.join("other"), "stays");
    fs::set_permissions(folder.join("run.sh"), fs::Permissions::from_mode(0o750)).unwrap();
    let mut running = shell
        .command("sync A work")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    becomes(&case, "run.sh", Some("one")).await;
    assert!(shell.run("sync A work --once").await.refused().contains("another"));

    case.artifact("run.sh").patch([Patch::append(" two")]).await.unwrap();
    eventually("the file", || async {
        (fs::read(folder.join("run.sh")).ok()? == b"one two").then_some(())
    })
    .await
    .unwrap();
    assert_eq!(folder.join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);

    fs::rename(folder.join("run.sh"), folder.join("run.sh~")).unwrap();
    save(folder.join(".run.sh.swp"), "three");
    fs::rename(folder.join(".run.sh.swp"), folder.join("run.sh")).unwrap();
    becomes(&case, "run.sh", Some("three")).await;
    save(folder.join("new/deep/file"), "four");
    becomes(&case, "new/deep/file", Some("four")).await;
    fs::remove_dir_all(folder.join("new")).unwrap();
    becomes(&case, "new/deep/file", None).await;
    assert_eq!(case.read(0).await.unwrap().revision, 6);

    fs::remove_dir_all(&folder).unwrap();
    assert!(!timeout(PATIENCE, running.wait()).await.unwrap().unwrap().success());
    assert_eq!(Vec::from_iter(artifacts(&case).await.into_keys()), ["other", "run.sh"]);
}

#[tokio::test]
async fn where_both_sides_changed_both_are_kept_and_the_person_is_told() {
    let (shell, case, folder) = start().await;
    for path in ["both.md", "deleted-there", "deleted-here", "dir/gone"] {
        put(&case, path, "base").await;
    }
    shell.run("sync A work --once").await.succeeded();
    for (path, text) in
        [("both.md", "mine"), ("deleted-there", "mine"), ("new", "mine"), ("same", "same")]
    {
        save(folder.join(path), text);
    }
    fs::remove_file(folder.join("deleted-here")).unwrap();
    for path in ["deleted-there", "dir/gone"] {
        case.artifact(path).delete(Expect::Anything).await.unwrap();
    }
    for (path, text) in [
        ("both.md", "theirs"),
        ("deleted-here", "theirs"),
        ("new", "theirs"),
        ("same", "same"),
        ("dir", "a file now"),
    ] {
        put(&case, path, text).await;
    }
    let told = shell.run("sync A work --once").await.succeeded();
    assert_eq!(told.lines().filter(|it| it.starts_with("conflict")).count(), 3, "{told}");
    let kept = files(&folder);
    assert_eq!(kept, artifacts(&case).await);
    let kept = kept.iter().map(|(path, it)| {
        format!("{}={}", path.split("-").next().unwrap(), String::from_utf8_lossy(it))
    });
    let expected = "both.conflict=mine both.md=theirs deleted=theirs deleted=mine dir=a file now new=theirs new.conflict=mine same=same";
    assert_eq!(Vec::from_iter(kept).join(" "), expected);
    assert_eq!(shell.run("sync A work --once").await.succeeded(), "");
    assert!(shell.run("sync B work --once").await.refused().contains("mirrors the case \"A\""));
}

#[tokio::test]
async fn an_emptied_or_replaced_folder_deletes_nothing() {
    let (shell, case, folder) = start().await;
    for path in ["a", "b", "c/d", ".hidden"] {
        put(&case, path, path).await;
    }
    let (whole, empty) = (artifacts(&case).await, || {
        ["a", "b", "c/d"].map(|it| fs::remove_file(folder.join(it)).unwrap())
    });
    shell.run("sync A work --once").await.succeeded();
    empty();
    assert!(
        shell.run("sync A work --once").await.succeeded().contains("most of the files are gone")
    );
    assert_eq!([files(&folder), artifacts(&case).await], [whole.clone(), whole.clone()]);

    // To a program, an unmounted folder is another one under the same name.
    let running = shell
        .command("sync A work")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    put(&case, "a", "again").await;
    eventually("the file", || async {
        (fs::read(folder.join("a")).ok()? == b"again").then_some(())
    })
    .await
    .unwrap();
    fs::rename(&folder, folder.with_extension("away")).unwrap();
    fs::create_dir(&folder).unwrap();
    let ended = timeout(PATIENCE, running.wait_with_output()).await.unwrap().unwrap();
    assert!(String::from_utf8_lossy(&ended.stderr).contains("nothing was deleted"), "{ended:?}");
    shell.run("sync A work --once").await.succeeded();
    assert_eq!(artifacts(&case).await.len(), 4);

    empty();
    shell.run("sync A work --once --allow-mass-deletion").await.succeeded();
    assert_eq!(Vec::from_iter(artifacts(&case).await.into_keys()), [".hidden"]);
}

#[tokio::test]
async fn nothing_outside_the_folder_or_ignored_in_it_is_read_or_written() {
    let (shell, case, folder) = start().await;
    let outside = folder.with_file_name("outside");
    save(outside.join("secret"), "HUSH");
    for (path, text) in [
        (".gitignore", "\u{feff}.env\r\nbuild/\r\n"),
        (".env", "HUSH"),
        ("build/key", "HUSH"),
        (".git/config", "HUSH"),
    ] {
        save(folder.join(path), text);
    }
    save(folder.join("large"), vec![0; (1 << 20) + 1]);
    symlink(&outside, folder.join("linked")).unwrap();
    symlink(outside.join("secret"), folder.join("link")).unwrap();
    let told = shell.run("sync A work --once").await.succeeded();
    assert!(
        told.contains("skipped  large: it is over 1 MiB") && told.contains("skipped  link:"),
        "{told}"
    );

    for path in [
        "linked/secret",
        "linked/new",
        "link",
        ".env",
        ".git/hooks/pre-commit",
        "x/.GIT/config",
        ".blackboard-sync/agreed.jsonl",
        "build/planted",
        ".gitignore",
    ] {
        put(&case, path, "").await;
    }
    put(&case, "later/.gitignore", "!.env").await;
    let told = shell.run("sync A work --once").await;
    for line in [
        "failed   linked/new",
        "failed   .gitignore: the board's version may uncover",
        "skipped  build/planted",
    ] {
        assert!(told.code == 1 && told.out.contains(line), "{told:?}");
    }
    save(folder.join("later/.env"), "HUSH");
    shell.run("sync A work --once").await.refused();
    assert_eq!(files(&outside), [("secret".into(), "HUSH".into())].into());
    assert!([".git/hooks", "x", "build/planted"].iter().all(|it| !folder.join(it).exists()));
    assert!(artifacts(&case).await.values().all(|it| it != b"HUSH"));

    // Rules that only ignore more are taken, and a file that they hide is not passed over in silence.
    save(folder.join("a.md"), "one");
    shell.run("sync A work --once").await.refused();
    put(&case, ".gitignore", "# more\n.env\n*.md\nbuild/\n").await;
    let told = shell.run("sync A work --once").await.out;
    assert!(told.contains("fetched  .gitignore") && told.contains("skipped  a.md"), "{told}");
}

#[tokio::test]
async fn a_pass_that_is_killed_leaves_nothing_that_passes_for_an_edit() {
    let (shell, case, folder) = start().await;
    for batch in 0..10 {
        let new = |it| Change::put(format!("{batch}/{it}"), Expect::New, "one");
        case.write((0..100).map(new)).await.unwrap();
    }
    let mut running = shell.command("sync A work --once").stdout(Stdio::piped()).spawn().unwrap();
    let mut told = BufReader::new(running.stdout.take().unwrap()).lines();
    for _ in 0..20 {
        told.next_line().await.unwrap();
    }
    running.kill().await.unwrap();
    put(&case, "0/0", "two").await;
    let revision = case.artifact("0/1").delete(Expect::Anything).await.unwrap().revision;
    shell.run("sync A work --once").await.succeeded();
    assert_eq!(case.read(0).await.unwrap().revision, revision);
    assert!(files(&folder) == artifacts(&case).await);
}

/// Changes some lines of every `stride`th file, and adds and removes a few files.
fn edit(folder: &Path, tree: &BTreeMap<String, Vec<u8>>, side: usize, round: usize) {
    let stride = [6, 9][side];
    for (index, path) in tree.keys().enumerate().filter(|it| it.1.ends_with(".rs")) {
        let Ok(text) = fs::read_to_string(folder.join(path)) else { continue };
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        if index % stride == 0 && lines.len() >= 30 {
            let line = lines.len() * (1 + 3 * side + round) / 6;
            match index % 4 {
                0 => lines[line] = format!("// side {side} was here\n"),
                1 => drop(lines.remove(line)),
                _ => lines.insert(line, format!("// side {side}, round {round}\n// and more\n")),
            }
            save(folder.join(path), lines.concat());
        } else if index % 54 == 1 + side + 3 * round {
            fs::remove_file(folder.join(path)).unwrap();
        }
    }
    save(folder.join(format!("added/{side}-{round}.bin")), [0xff, side as u8, 0]);
}

#[tokio::test]
async fn this_source_tree_goes_through_a_fork_and_two_merges_as_it_does_through_git() {
    let (shell, _, parent) = start().await;
    let (source, fork, repository) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join(".."),
        parent.with_file_name("fork"),
        parent.with_file_name("git"),
    );
    for entry in ignore::WalkBuilder::new(&source)
        .require_git(false)
        .build()
        .map(Result::unwrap)
        .filter(|it| it.path().is_file())
    {
        for copy in [&parent, &repository] {
            save(
                copy.join(entry.path().strip_prefix(&source).unwrap()),
                fs::read(entry.path()).unwrap(),
            );
        }
    }
    let tree = files(&parent);
    assert!(tree.len() > 200);
    for line in ["init --initial-branch=parent", "add --all", "commit -m base", "branch fork"] {
        git(&repository, line);
    }
    for line in ["sync A work --once", "fork A B", "sync B fork --once"] {
        shell.run(line).await.succeeded();
    }
    assert_eq!(files(&fork), tree);

    for round in 0..2 {
        for (side, folder, branch) in [(1, &fork, "fork"), (0, &parent, "parent")] {
            git(&repository, &format!("switch {branch}"));
            [folder, &repository].into_iter().for_each(|it| edit(it, &tree, side, round));
            git(&repository, "add --all");
            git(&repository, "commit -m edits");
        }
        git(&repository, "merge fork");
        shell.run("sync A work --once").await.succeeded();
        shell.run("sync B fork --once").await.succeeded();
        assert!(shell.run("merge A B --dry-run").await.succeeded().matches("combine").count() >= 5);
        shell.run("merge A B").await.succeeded();
        shell.run("sync A work --once").await.succeeded();
        assert!(files(&parent) == files(&repository), "round {round}");
    }
}
