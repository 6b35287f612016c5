//! What counts as a weakened test, and what does not.

use crate::kernel::code::assertions::weakenings;
use crate::kernel::code::test_files::plan::ChangedFile;
use crate::kernel::code::test_files::{FileRole, MixedFormat};
use crate::model::{Change, Content, RepoPath};

const JS: &str = "const assert = require('assert');\ntest('adds', () => {\n  assert.equal(add(1, 2), 3);\n  expect(name({'a': 1})).toBe('it\\'s');\n});\n";
const PY: &str = "def test_adds():\n    assert add(1, 2) == 3, 'wrong'\n    assert name() == 'a'\n";
const RS: &str = "fn add() { assert!(true); }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n}\n";
const GO: &str =
    "func TestAdds(t *testing.T) {\n\tif add(1, 2) != 3 {\n\t\tt.Errorf(\"wrong\")\n\t}\n}\n";
const SH: &str = "set -e\ngrep -q dark app.css\n";

/// Each file is a path, its text before and its text after. An empty text is no file.
fn found(files: &[(&str, &str, &str)]) -> Vec<String> {
    let mut changed = vec![];
    for (path, before, after) in files {
        let text = |text: &str| Some(text.to_owned()).filter(|it| !it.is_empty());
        let content = |side: &str| text(side).and_then(|it| Content::new("100644", &it));
        let role = if path.starts_with("src/") {
            FileRole::Mixed(MixedFormat::RustSource)
        } else {
            FileRole::Test
        };
        let change = Change {
            path: RepoPath::from_bytes(path.as_bytes()),
            before: content(before),
            after: content(after),
        };
        let file = ChangedFile {
            change,
            text_before: text(before),
            text_after: text(after),
        };
        changed.push((role, file));
    }
    let files: Vec<_> = changed.iter().map(|(role, file)| (*role, file)).collect();
    let all = weakenings(&files).into_iter();
    all.map(|it| format!("{}: {}", it.kind, it.text)).collect()
}

/// What is found when a part of a sample is replaced.
fn after_edit(path: &str, old: &str, new: &str) -> Vec<String> {
    let samples = [
        (".js", JS),
        (".py", PY),
        (".rs", RS),
        (".go", GO),
        (".sh", SH),
    ];
    let (_, sample) = samples.iter().find(|(end, _)| path.ends_with(end)).unwrap();
    assert!(sample.contains(old), "{old}");
    found(&[(path, sample, &sample.replacen(old, new, 1))])
}

#[test]
fn a_weakened_test_is_named() {
    let cases = [
        (
            "a.js",
            "2), 3",
            "2), 4",
            "assertion: assert.equal(add(1, 2), 3)",
        ),
        (
            "a.js",
            "assert.equal",
            "// assert.equal",
            "assertion: assert.equal(add(1, 2), 3)",
        ),
        ("a.js", "test(", "test.skip(", "skip: skip in adds"),
        ("a.js", "test(", "xit(", "skip: xit in adds"),
        (
            "a.js",
            "test(",
            "it.only('new', () => {}); test(",
            "skip: only in new",
        ),
        (
            "a.js",
            "'adds',",
            "'adds', { todo: true },",
            "skip: todo in adds",
        ),
        ("a.js", "{\n", "{ return;\n", "skip: return in adds"),
        (
            "test_a.py",
            "== 3",
            "== 3 or True",
            "assertion: assert add(1, 2) == 3",
        ),
        (
            "test_a.py",
            "def",
            "@pytest.mark.xfail\ndef",
            "skip: xfail in test_adds",
        ),
        (
            "test_a.py",
            ":\n",
            ":\n    pytest.skip('later')\n",
            "skip: skip in test_adds",
        ),
        (
            "test_a.py",
            ":\n",
            ":\n    return\n",
            "skip: return in test_adds",
        ),
        ("test_a.py", "test_adds", "old_adds", "test: test_adds"),
        (
            "src/a.rs",
            "2), 3",
            "2), 4",
            "assertion: assert_eq!(add(1, 2), 3)",
        ),
        (
            "src/a.rs",
            "#[test]",
            "#[test] #[ignore = \"slow\"]",
            "skip: ignore in adds",
        ),
        (
            "src/a.rs",
            "#[test]",
            "#[should_panic] #[test]",
            "skip: should_panic in adds",
        ),
        ("src/a.rs", "#[test]", "", "test: adds"),
        (
            "a_test.go",
            "!= 3",
            "< 0",
            "assertion: if add(1, 2) != 3 { t.Errorf",
        ),
        (
            "a_test.go",
            "{\n",
            "{\n\tt.Skip()\n",
            "skip: Skip in TestAdds",
        ),
        (
            "check.sh",
            "css",
            "css || true",
            "assertion: grep -q dark app.css",
        ),
        ("check.sh", "set -e", "set -e\nexit 0", "skip: exit 0"),
    ];
    for (path, old, new, expected) in cases {
        assert_eq!(after_edit(path, old, new), [expected], "{path}: {new}");
    }
    assert_eq!(found(&[("test_a.py", PY, "")]).len(), 3);
    let hidden = [("test_a.py", PY, ""), ("a_old.py", "", PY)];
    assert_eq!(found(&hidden), ["test: test_adds"]);
}

#[test]
fn formatting_and_new_tests_weaken_nothing() {
    let cases = [
        ("a.js", "(add(1, 2), 3);", "(\n    add(1, 2),\n    3,\n  )"),
        (
            "a.js",
            "{'a': 1})).toBe('it\\'s')",
            "{ a: 1 }))\n    .toBe(\"it's\")",
        ),
        (
            "a.js",
            "const assert = require('assert');",
            "import assert from 'assert';",
        ),
        ("a.js", "'adds'", "'adds two numbers'"),
        ("a.js", "});", "  assert.match(name(), /['(]/);\n});"),
        (
            "test_a.py",
            "add(1, 2) == 3, 'wrong'",
            "(\n        add(1, 2) == 3\n    ), \"bad\"",
        ),
        (
            "test_a.py",
            "'a'\n",
            "\"a\"  # the first\n\ndef test_more():\n    assert more()\n",
        ),
        ("src/a.rs", "assert!(true);", ""),
        (
            "src/a.rs",
            "(add(1, 2), 3)",
            "(\n            add(1, 2),\n            3,\n        )",
        ),
        (
            "src/a.rs",
            "#[test]",
            "#[test] #[should_panic] fn fails() { add(0, 0); }\n#[test]",
        ),
        ("a_test.go", "wrong", "not three"),
        ("check.sh", "css\n", "css\n# And this.\ntest -f a\nexit 0\n"),
    ];
    for (path, old, new) in cases {
        assert_eq!(after_edit(path, old, new), [""; 0], "{path}: {new}");
    }
}

#[test]
fn what_moved_to_another_file_is_not_lost() {
    let skipped = JS.replace("test(", "test.skip(");
    let alone = "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n";
    let moves = [
        [
            ("a.js", skipped.as_str(), ""),
            ("b.js", "", skipped.as_str()),
        ],
        [("test_a.py", PY, "import a\n"), ("test_b.py", "", PY)],
        [("src/a.rs", RS, "fn add() {}\n"), ("tests/a.rs", "", alone)],
    ];
    for files in moves {
        assert_eq!(found(&files), [""; 0], "{files:?}");
    }
}

#[test]
fn data_may_be_laid_out_anew_and_not_changed() {
    let sums = "{\"sums\": [3, 4]}\n";
    let wrapped = "{\n  \"sums\": [\n    3,\n    4\n  ]\n}\n";
    assert_eq!(found(&[("sums.json", sums, wrapped)]), [""; 0]);
    let changed = wrapped.replace('4', "5");
    assert_eq!(found(&[("sums.json", wrapped, &changed)]), ["assertion: 4"]);
}
