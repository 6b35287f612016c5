use crate::kernel::code::blame::{Edit, Origin, Versions, origins};
use crate::model::Content;

/// A version's content is its text, with a comma for each line's end. One that is `missing` is not
/// in the clone.
struct Kept<'a> {
    missing: &'a [&'a str],
}

impl Versions for Kept<'_> {
    fn has(&self, content: &Content) -> bool {
        !self.missing.contains(&content.mode_and_object().1)
    }

    fn text(&self, content: &Content) -> Option<Vec<u8>> {
        assert!(self.has(content));
        Some(content.mode_and_object().1.replace(',', "\n").into_bytes())
    }
}

/// The origin of each line: `-` for no turn, a turn's number, or the numbers of those that it may
/// be, joined by `|` if it is one of them and else followed by `?`.
fn blame(present: &str, edits: &[(&str, &str)], missing: &[&str]) -> String {
    let content = |text| Content::new("100644", text).unwrap();
    let mut numbered = vec![];
    for (turn, (before, after)) in edits.iter().enumerate() {
        numbered.push(Edit {
            turns: vec![turn],
            before: (!before.is_empty()).then(|| content(before)),
            after: content(after),
        });
    }
    let text = present.replace(',', "\r\n");
    let all = 0..present.split(',').count();
    let mut words = vec![];
    for origin in origins(text.as_bytes(), all, &numbered, &Kept { missing }) {
        words.push(match origin {
            Origin::NoTurn => "-".to_owned(),
            Origin::Turn(turn) => turn.to_string(),
            Origin::NotKept { turns, only_turns } => {
                let turns: Vec<String> = turns.iter().map(usize::to_string).collect();
                turns.join("|") + if only_turns { "" } else { "?" }
            }
        });
    }
    words.join(" ")
}

#[test]
fn a_line_is_the_last_turns_that_added_it() {
    let edits = [("a,}", "a,},b,}"), ("a,},b,}", "c,},a,},B,}")];
    assert_eq!(blame("c,},a,},B,}", &edits, &[]), "1 1 - - 1 0");
    assert_eq!(blame("x,y", &[("", "x"), ("x", "x,y")], &[]), "0 1");
    assert_eq!(blame("x", &[], &[]), "-");
}

#[test]
fn lines_are_found_again_after_what_people_and_other_branches_did() {
    // A person edits between two turns, and after them.
    let edits = [("a", "a,b,c"), ("p,a,b,c", "p,a,b,c,d")];
    assert_eq!(blame("p,a,b,q,d,r", &edits, &[]), "- - 0 - 1 -");
    // Two turns start from one version, and are merged.
    let edits = [("a,b", "x,a,b"), ("a,b", "a,b,y")];
    assert_eq!(blame("x,a,b,y", &edits, &[]), "0 - - 1");
    // A turn replaces a line, and is undone.
    let edits = [("a", "a,x"), ("a,x", "a,y")];
    assert_eq!(blame("a,x", &edits, &[]), "- 0");
    // A turn's work is thrown away, and a person writes a block of their own.
    assert_eq!(blame("a,p,}", &[("a", "a,x,}")], &[]), "- - -");
}

#[test]
fn without_snapshots_it_says_what_the_other_versions_show() {
    let edits = [("a", "a,b"), ("a,b", "a,b,c"), ("a,b,c", "a,b,c,d")];
    assert_eq!(blame("a,b,c,d", &edits, &["a,b"]), "- 0|1 0|1 2");
    assert_eq!(blame("a,b,c,d,p", &edits, &["a,b,c,d"]), "- 0 1 2? 2?");
    let with_a_person = [("a", "a,b"), ("a,b,p", "a,b,p,c")];
    let unsure = blame("a,b,p,c", &with_a_person, &["a,b", "a,b,p"]);
    assert_eq!(unsure, "- 0|1? 0|1? 0|1?");
}
