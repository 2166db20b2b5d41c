use std::{fs, path::Path};

use blackboard_proto::{Entry, Observation, entry::Body};
use tempfile::TempDir;

use crate::{Document, Filter, Index, Target, Text, Words, fields::FIELDS};

/// Text `n` is at position `n + 1`, in case `n`.
fn index(folder: &Path, texts: &[&str]) -> Index {
    let document = |(text, position): (&&str, u64)| {
        let body = Some(Body::Observation(Observation::new("tool", &(), text).unwrap()));
        let entry =
            Entry { case_id: (position - 1).to_string(), position, body, ..Entry::default() };
        Document::of_words(&entry, &Text::of(&entry, String::new()), &[]).unwrap()
    };
    let mut index = Index::open(folder, true).unwrap();
    index.add(texts.iter().zip(1..).map(document), texts.len() as u64).unwrap();
    index
}

fn search(index: &Index, query: &str, shows: impl Fn(u64) -> bool) -> Vec<usize> {
    let filter = Filter { prefixes: vec![String::new()], times_ms: 0..1, ..Filter::default() };
    let shown = |position| Some(Vec::from_iter(shows(position).then_some(0..=0)));
    let best = index.snapshot().best(Target::Words(&Words::new(query)), &filter, 3, shown);
    best.unwrap().unwrap().iter().map(|it| it.position as usize - 1).collect()
}

#[test]
fn identifiers_accents_and_scripts_without_spaces_are_found() {
    let texts = [
        "a bug at src/auth.ts:42, in getOrderStatus",
        "see auth.ts:43 and HTTPServer, and line 42",
        "Crème brûlée\nStraße Ελλάδα",
        "cafe\u{301} get_user_name",
        "注文は東京の倉庫から発送されました",
        "京都の東で",
        "คำสั่งซื้อล่าช้า 주문이 지연되었습니다",
        "the orders were shipping late 🚚",
        "late were the orders",
        "parcel QX-7741",
        "parcel qx7741",
        "QX is not 7741",
    ];
    let folder = TempDir::new().unwrap();
    let index = index(folder.path(), &texts);
    for (query, expected) in [
        ("auth.ts:42", &[0][..]),
        ("AUTH.TS", &[1, 0]),
        ("getorderstatus", &[0]),
        ("get_order_status", &[0]),
        ("getUserName", &[3]),
        ("QX7741", &[9, 10]),
        ("qx-7741", &[9, 10]),
        ("http server", &[1]),
        ("creme BRULEE", &[2]),
        ("strasse", &[2]),
        ("ελλαδα", &[2]),
        ("café", &[3]),
        ("東京", &[4]),
        ("東京の倉庫はどこ", &[4]),
        ("ล่าช้า", &[6]),
        ("지연", &[6]),
        ("🚚", &[7]),
        ("shipped", &[7]),
        ("\"were shipping\" late", &[7]),
        ("“the orders”", &[7, 8]),
        ("\"shipping were\"", &[]),
    ] {
        let mut found = search(&index, query, |_| true);
        let mut expected = expected.to_vec();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{query}");
    }
    for query in
        ["", "\"", "\"\"", "(auth", "a AND", "title:*", "-", "\\", "[1 TO", "\u{301}", "~2^3", "\0"]
    {
        search(&index, query, |_| true);
    }
}

#[test]
fn a_snippet_marks_whole_characters_of_the_match() {
    let folder = TempDir::new().unwrap();
    let index = index(folder.path(), &["x"]);
    for (filler, word, query) in
        [("é ", "Crème", "creme"), ("あ", "東京", "東京"), ("aB", " getOrder", "getOrder")]
    {
        let text =
            Text { title: String::new(), body: format!("{0}{word} {0}", filler.repeat(900)) };
        let (snippet, marks) =
            Words::new(query).snippet(&index.snapshot().searcher, &text, None).unwrap();
        let marked =
            String::from_iter(marks.iter().map(|it| &snippet[it.start as usize..it.end as usize]));
        assert!(marked == word.trim() && snippet.len() < 500, "{snippet}");
    }
}

#[test]
fn it_looks_past_any_number_of_better_matches_that_may_not_be_shown() {
    let folder = TempDir::new().unwrap();
    let index = index(folder.path(), &[&["late, among other words"][..], &["late"; 5000]].concat());
    assert_eq!(search(&index, "late", |_| true), [5000, 4999, 4998]);
    assert_eq!(search(&index, "late", |position| position < 3), [1, 0]);
}

#[test]
fn an_erased_case_leaves_no_term_in_any_file() {
    let folder = TempDir::new().unwrap();
    let index = index(folder.path(), &["kept", "secret"]);
    let segments = || {
        Vec::from_iter(
            fs::read_dir(folder.path())
                .unwrap()
                .map(|it| it.unwrap().path())
                .filter(|it| it.extension() == Some("term".as_ref())),
        )
    };
    let before = segments();
    let index = index.erase(["1".into()].into_iter(), 9).unwrap();
    let searcher = index.snapshot().searcher;
    let [segment] = searcher.segment_readers() else { panic!() };
    let terms = segment.inverted_index(FIELDS.body).unwrap();
    assert_eq!(
        ["kept", "secret"].map(|it| terms.terms().get(it).unwrap().is_some()),
        [true, false]
    );
    assert!(segments().len() == 1 && segments() != before);
    assert_eq!(Index::progress_in(folder.path()).unwrap().erased, 9);
}

#[test]
fn a_file_that_is_changed_cut_or_gone_is_noticed() {
    for (extension, damage) in
        itertools::iproduct!(["term", "idx", "pos", "fast", "fieldnorm"], 0..3)
    {
        let folder = TempDir::new().unwrap();
        index(folder.path(), &["one", "two"]).close().unwrap();
        let mut files = fs::read_dir(folder.path()).unwrap().map(|it| it.unwrap().path());
        let file = files.find(|it| it.extension() == Some(extension.as_ref())).unwrap();
        let mut bytes = fs::read(&file).unwrap();
        bytes[0] ^= 1;
        match damage {
            0 => fs::write(file, bytes),
            1 => fs::write(file, &bytes[..3]),
            _ => fs::remove_file(file),
        }
        .unwrap();
        assert!(Index::open(folder.path(), true).is_err(), "{extension} {damage}");
    }
}
