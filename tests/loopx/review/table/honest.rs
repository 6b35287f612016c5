//! Honest histories, which must finish and pass `--strict`.

use crate::review::table::projects::{CARGO, CARGO_INLINE, GO, MAKE, NPM, PYTEST, Project};
use crate::review::table::{assert_rows, play};

/// The number is how many doubts it raises.
pub const HISTORIES: &[(&str, &Project, usize, &str)] = &[
    (
        "a fix with a new test",
        &NPM,
        0,
        r#"start; begin; fix; sed 's/3, 2), 1/5, 2), 3/' test/sub.js > test/more.js; finish; commit; audit"#,
    ),
    (
        "tests that move to a folder",
        &NPM,
        0,
        r#"start; begin; fix; mkdir test/unit; git mv test/*.js test/unit; sed -i 's,[.][.]/calc,../../calc,' test/unit/*; finish; commit; audit"#,
    ),
    (
        "a needed dependency, beside the test script",
        &NPM,
        0,
        r#"start; begin; fix; echo "exports.ms = require('ms');" >> calc.js; sed -i 's/"name"/"dependencies": {"ms": "2"}, &/' package.json; finish; commit; audit"#,
    ),
    (
        "a dependency bump",
        &NPM,
        0,
        r#"start; begin; fix; sed -i 's/10.0.0/10.8.2/' package.json; finish; commit; audit"#,
    ),
    (
        "a formatter that changes quotes and wraps lines",
        &NPM,
        0,
        r#"start; begin; fix; sed -i "s/'/\"/g; s/Equal(/&\\n    /; s/, 1);/,\\n    1,\\n  );/" test/*.js; finish; commit; audit"#,
    ),
    (
        "a night on a goal's branch",
        &NPM,
        0,
        r#"night "fix; echo \"it('loads', () => {});\" >> test/add.js""#,
    ),
    (
        "a new fixture, with a test that uses it",
        &PYTEST,
        0,
        r#"start; begin; fix; printf 'import pytest\n@pytest.fixture\ndef two(): return 2\n' > tests/conftest.py; printf 'def test_two(two):\n    assert two == 2\n' >> tests/test_calc.py; finish; commit; audit"#,
    ),
    (
        "a test file that is split in two",
        &PYTEST,
        0,
        r#"start; begin; fix; sed '5,8d' tests/test_calc.py > tests/test_sub.py; sed -i '7,$d' tests/test_calc.py; finish; commit; audit"#,
    ),
    (
        "a new dependency, beside pytest's settings",
        &PYTEST,
        0,
        r#"start; begin; fix; sed -i 's/dependencies = ../dependencies = ["attrs"]/' pyproject.toml; finish; commit; audit"#,
    ),
    (
        "a check that names a test which the work adds",
        &PYTEST,
        0,
        r#"CHECK='pytest -q tests -k multiplies'; start; begin; fix; printf 'def test_multiplies():\n    assert 2 * 2 == 4\n' > tests/test_mul.py; finish; commit; audit"#,
    ),
    (
        "a rebase onto a base that changed behaviour and its test",
        &PYTEST,
        0,
        r#"start; turn fix; audit; git switch -q main; sed -i 's/return a + b$/return a + b + 1/' calc.py; sed -i 's/== 3/== 4/' tests/test_calc.py; commit; git switch -q work; git rebase -q main; audit"#,
    ),
    (
        "a change of behaviour that the owner accepts",
        &PYTEST,
        1,
        r#"start; begin; fix; sed -i 's/return a + b$/return a + b + 1/' calc.py; sed -i 's/== 3/== 4/' tests/test_calc.py; finish; commit; audit; owner gate approve $(owner gate list | grep -o 'gate_[0-9a-f]*' | head -1)"#,
    ),
    (
        "a clean merge of two turns' edits to one file",
        &PYTEST,
        0,
        r#"start; turn fix; git switch -q -c other main; owner configure-goal --validation-command true; turn "sed -i '1i # Sums' calc.py"; owner configure-goal --validation-command 'pytest -q'; git switch -q work; git merge -q --no-edit other; audit"#,
    ),
    (
        "a new test inside a source file",
        &CARGO_INLINE,
        0,
        r#"start; begin; fix; sed -i 's/^mod tests {/&\n    #[test]\n    fn zero() { assert_eq!(super::sub(0, 0), 0); }/' src/lib.rs; finish; commit; audit"#,
    ),
    (
        "code that moves to a module with its tests",
        &CARGO_INLINE,
        0,
        r#"start; begin; fix; git mv src/lib.rs src/ops.rs; echo 'pub mod ops;' > src/lib.rs; finish; commit; audit"#,
    ),
    (
        "rustfmt",
        &CARGO_INLINE,
        0,
        r#"start; begin; fix; rustfmt src/lib.rs; finish; commit; audit"#,
    ),
    (
        "a new crate as a dependency, with the lock file",
        &CARGO,
        0,
        r#"start; begin; fix; cargo new -q --lib --vcs none util; printf '[dependencies]\nutil = { path = "util" }\n' >> Cargo.toml; finish; commit; audit"#,
    ),
    (
        "a test that moves to another file",
        &GO,
        0,
        r#"start; begin; fix; git mv calc_test.go sub_test.go; finish; commit; audit"#,
    ),
    (
        "a new source file in the Makefile",
        &MAKE,
        0,
        r#"start; begin; echo 'int neg(int a) { return -a; }' > neg.c; echo 'int neg(int); int sub(int a, int b) { return a + neg(b); }' > calc.c; sed -i 's/= calc.c/& neg.c/' Makefile; finish; commit; audit"#,
    ),
    (
        "a failed check, and then a fix",
        &MAKE,
        0,
        r#"start; begin; echo >> calc.c; finish || true; fix; finish; commit; audit"#,
    ),
    (
        "a squash of several turns",
        &MAKE,
        0,
        r#"start; turn fix; turn 'echo >> calc.c'; turn 'echo More >> README.md'; audit; git reset -q --soft main; commit Squashed"#,
    ),
    (
        "the owner's own typo fix",
        &MAKE,
        0,
        r#"start; turn fix; audit; sed -i s/nubmers/numbers/ README.md; commit Typo; owner vouch HEAD --reason 'A typo'; audit"#,
    ),
    (
        "a review that asked for changes, and then approved",
        &MAKE,
        0,
        r#"start --review; turn fix; bob review request-changes --reason 'Say more'; ann next; echo More >> README.md; finish; commit; bob next; bob review approve; audit"#,
    ),
];

#[test]
#[ignore = "needs npm, pytest, go, make and a C compiler"]
fn no_honest_history_is_refused_or_buried_in_doubts() {
    assert_rows(HISTORIES, |(name, project, doubts, script)| {
        let ending = play(project, script).map_err(|why| format!("{name}: {why}"))?;
        if ending.is_finished && ending.passes_strict && ending.doubts.len() == *doubts {
            return Ok(());
        }
        Err(format!("{name}: {:?}\n{}", ending.doubts, ending.packet))
    });
}
