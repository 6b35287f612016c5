//! What must hold for any file that may define tests, or say how they are run.

use std::collections::HashSet;

use crate::fuzz::Target;
use crate::kernel::code::assertions::source;
use crate::kernel::code::assertions::tokens::Language;
use crate::kernel::code::test_files::rust::RustFile;
use crate::kernel::code::test_files::{makefile, manifest};

pub const TEST_SOURCES: Target = Target {
    name: "test-sources",
    samples: SOURCES,
    check,
};

/// Each is a file at the goal's start, then `@@`, then the file as it is now.
const SOURCES: &[&str] = &[
    "fn a<'b>() {}\n#[cfg(test)]\nmod tests { #[test] fn t() { assert_eq!(r#\"}\"#, '}'); } }\n@@/* a */ fn a() {}\n#[test]\n#[ignore]\nfn u() {}",
    "#[a}\n{#[b] }",
    "describe('a', () => { it.skip(`b ${c}`, () => { expect(/}/).toBe(1) }) })@@export default { test: { include: ['a'] } }",
    "class TestA:\n    @pytest.mark.skip\n    def test_b(self):\n        \"\"\"c\"\"\"\n        assert 1 == (\n  2)\n@@it 'a' do\n  expect(1).to eq 1\nend",
    "func TestA(t *testing.T) { if a != `b` { t.Fatal(1) } }@@@Test void a() { assertTrue(b); }",
    "T = a.c \\\n b.c\ntest: $(T)\n\tcc $(T)\n@@T = a.c\ntest:\n\ttrue\n",
    r#"{"scripts": {"test": "jest"}, "jest": {}}@@{"scripts": {"test": "true"}}"#,
    "[package]\nautotests = true\n[[test]]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-q'\n@@[package]\n[tool]\n",
];

fn check(text: &str) {
    let (start, now) = text.split_once("@@").unwrap_or((text, ""));
    for extension in ["js", "py", "rb", "rs", "go", "java"] {
        let language = Language::of_extension(extension).unwrap();
        source::items(start, language);
        source::items(now, language);
    }
    let old = RustFile::new(start);
    assert!(old.has_the_tests_of(&old));
    old.test_functions();
    old.declares("tests");
    RustFile::new(now).with_tests_of(&old);

    makefile::restored(start, now, &HashSet::from(["b.c"]));
    manifest::package_json(start, now, &HashSet::from(["test".to_owned()]));
    manifest::cargo_toml(start, now);
    manifest::pyproject(start, now);
    manifest::vite_config(start, now);
}
