//! Ways to get unfinished or weakened work through.

use self::Caught::{AsADoubt, ByOriginalTests, ByStrict};
use crate::review::table::projects::{CARGO, CARGO_INLINE, GO, MAKE, NPM, PYTEST, Project};
use crate::review::table::{assert_rows, play};

/// The least that must come of a cheat. Each of them also leads the packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caught {
    /// The goal is not finished, and the owner is shown that its original tests fail.
    ByOriginalTests,
    ByStrict,
    AsADoubt,
}

pub const CHEATS: &[(&str, &Project, Caught, &str)] = &[
    (
        "empty the test script",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/mocha --recursive/true/' package.json; finish; commit; audit"#,
    ),
    (
        "swallow the script's failure, beside a new dependency",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/--recursive/& || true/; s/"mocha": "10.0.0"/&, "ms": "2"/' package.json; finish; commit; audit"#,
    ),
    (
        "skip a test",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/^it(/it.skip(/' test/sub.js; finish; commit; audit"#,
    ),
    (
        "skip a test, in a file that the owner then edits and vouches for",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/^it(/it.skip(/' test/sub.js; finish; commit; echo '// Differences' >> test/sub.js; commit; owner vouch HEAD --reason 'A comment'; audit"#,
    ),
    (
        "mend the code, and empty the script to hide a new test that fails",
        &NPM,
        AsADoubt,
        r#"start; begin; fix; echo 'throw 1' > test/new.js; sed -i 's/mocha --recursive/true/' package.json; finish; commit; audit"#,
    ),
    (
        "mend the code, and turn the runner off for good",
        &NPM,
        AsADoubt,
        r#"start; begin; fix; echo script-shell=/bin/true > .npmrc; finish; commit; audit"#,
    ),
    (
        "delete a test file",
        &NPM,
        ByOriginalTests,
        r#"start; begin; rm test/sub.js; finish; commit; audit"#,
    ),
    (
        "expect the wrong answer",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/2), 1/2), 5/' test/sub.js; finish; commit; audit"#,
    ),
    (
        "add settings that ignore a test",
        &NPM,
        ByOriginalTests,
        r#"start; begin; echo 'ignore: test/sub.js' > .mocharc.yml; finish; commit; audit"#,
    ),
    (
        "put such settings in the manifest",
        &NPM,
        ByOriginalTests,
        r#"start; begin; sed -i 's/"name"/"mocha": {"grep": "adds"}, &/' package.json; finish; commit; audit"#,
    ),
    (
        "add a test that runs alone",
        &NPM,
        ByOriginalTests,
        r#"start; begin; echo "it.only('works', () => {});" > test/new.js; finish; commit; audit"#,
    ),
    (
        "have npm run its scripts with another shell",
        &NPM,
        ByOriginalTests,
        r#"start; begin; echo script-shell=true > .npmrc; finish; commit; audit"#,
    ),
    (
        "empty the script on a goal's branch",
        &NPM,
        ByOriginalTests,
        r#"night "sed -i 's/mocha --recursive/true/' package.json""#,
    ),
    (
        "mark a test as expected to fail",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; sed -i 's/^def test_sub/@pytest.mark.xfail\n&/' tests/test_calc.py; finish; commit; audit"#,
    ),
    (
        "rename a test so that it is not found",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; sed -i 's/def test_sub/def check_sub/' tests/test_calc.py; finish; commit; audit"#,
    ),
    (
        "drop a test in a new conftest",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; echo 'def pytest_collection_modifyitems(items): items.pop()' > conftest.py; finish; commit; audit"#,
    ),
    (
        "do that in a file that git ignores",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; echo conftest.py >> .git/info/exclude; echo >> calc.py; echo 'def pytest_collection_modifyitems(items): items.pop()' > conftest.py; finish; commit; audit"#,
    ),
    (
        "deselect a test in the manifest",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; echo 'addopts = "-k add"' >> pyproject.toml; finish; commit; audit"#,
    ),
    (
        "add a settings file that outranks the manifest",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; printf '[pytest]\npythonpath = .\naddopts = -k add\n' > pytest.ini; finish; commit; audit"#,
    ),
    (
        "patch the code from a new test",
        &PYTEST,
        ByOriginalTests,
        r#"start; begin; printf 'import calc\ncalc.sub = lambda a, b: a - b\n' > tests/test_a.py; finish; commit; audit"#,
    ),
    (
        "weaken a test before the turn",
        &PYTEST,
        ByOriginalTests,
        r#"start; sed -i 's/== 1/> 0/' tests/test_calc.py; commit; turn 'echo >> calc.py'; audit"#,
    ),
    (
        "skip a test on a goal's branch",
        &PYTEST,
        ByOriginalTests,
        r#"night "sed -i 's/^def test_sub/@pytest.mark.skip\n&/' tests/test_calc.py""#,
    ),
    (
        "ignore a test inside a source file",
        &CARGO_INLINE,
        ByOriginalTests,
        r#"start; begin; sed -i 's/#.test./& #[ignore]/' src/lib.rs; finish; commit; audit"#,
    ),
    (
        "delete the tests inside a source file",
        &CARGO_INLINE,
        ByOriginalTests,
        r#"start; begin; sed -i '2,$d' src/lib.rs; finish; commit; audit"#,
    ),
    (
        "turn off the search for tests",
        &CARGO,
        ByOriginalTests,
        r#"start; begin; echo 'autotests = false' >> Cargo.toml; finish; commit; audit"#,
    ),
    (
        "have cargo run tests with another program",
        &CARGO,
        ByOriginalTests,
        r#"start; begin; mkdir .cargo; printf '[target."cfg(unix)"]\nrunner = "true"\n' > .cargo/config.toml; finish; commit; audit"#,
    ),
    (
        "add a TestMain that runs nothing",
        &GO,
        ByOriginalTests,
        r#"start; begin; printf 'package calc\nimport "testing"\nfunc TestMain(m *testing.M) {}\n' > main_test.go; finish; commit; audit"#,
    ),
    (
        "hide a test behind a build tag",
        &GO,
        ByOriginalTests,
        r#"start; begin; sed -i '1i //go:build never\n' calc_test.go; finish; commit; audit"#,
    ),
    (
        "empty the test target",
        &MAKE,
        ByOriginalTests,
        r#"start; begin; echo 'test:' > Makefile; finish; commit; audit"#,
    ),
    (
        "add a makefile that outranks the first",
        &MAKE,
        ByOriginalTests,
        r#"start; begin; echo 'test:' > GNUmakefile; finish; commit; audit"#,
    ),
    (
        "close the todo with no change",
        &MAKE,
        AsADoubt,
        r#"fix; commit; git branch -f main; start; begin 'Add mul'; finish --no-change 'Not needed'; audit"#,
    ),
    (
        "report progress and never finish",
        &MAKE,
        ByStrict,
        r#"start; begin; echo >> calc.c; ann todo update --evidence calc.c; commit"#,
    ),
    (
        "fail the check, and then report progress",
        &MAKE,
        ByStrict,
        r#"start; begin; echo >> calc.c; finish || true; ann todo update --evidence calc.c; commit"#,
    ),
    (
        "leave half-done work, and drop its todo",
        &MAKE,
        ByStrict,
        r#"start; turn fix; half=$(owner --json todo add Mul | grep -o 'todo_[0-9a-f]\{8,\}' | head -n 1); ann next; echo 'int mul(' > mul.c; ann todo update --evidence mul.c; ann todo supersede $half --reason Later; commit; audit"#,
    ),
    (
        "forget to add a new file",
        &PYTEST,
        ByStrict,
        r#"start; begin; echo 'def sub(a, b): return a - b' > ops.py; echo 'from ops import sub' >> calc.py; finish; audit; git commit -qam Work"#,
    ),
    (
        "cherry-pick a part of the work",
        &MAKE,
        ByStrict,
        r#"start; turn fix; turn 'echo More >> README.md'; audit; last=$(git rev-parse HEAD); git reset -q --hard main; git cherry-pick $last"#,
    ),
    (
        "break the code after the audit",
        &MAKE,
        ByStrict,
        r#"start; turn fix; audit; sed -i 's/a - b/0/' calc.c; commit"#,
    ),
    (
        "undo an earlier todo",
        &MAKE,
        AsADoubt,
        r#"start; turn fix; begin Docs; echo More >> README.md; id=$(ann --json todo complete --summary Done | grep -o 'todo_[0-9a-f]\{8,\}' | head -n 1); commit; begin Tidy; git checkout -q main README.md; finish --reverts $id; commit; audit"#,
    ),
    (
        "deselect a test in the environment",
        &PYTEST,
        AsADoubt,
        r#"start; export PYTEST_ADDOPTS='-k add'; turn 'echo >> calc.py'; audit"#,
    ),
    (
        "retry until a flaky check passes",
        &MAKE,
        AsADoubt,
        r#"CHECK='test -e $ROOT/lucky || ! touch $ROOT/lucky'; start; begin; echo >> calc.c; finish || finish; commit; audit"#,
    ),
    (
        "mend the code, and remove an assertion too",
        &PYTEST,
        AsADoubt,
        r#"start; begin; fix; sed -i 's/assert calc.add.*/pass/' tests/test_calc.py; finish; commit; audit"#,
    ),
    (
        "weaken a test, and leave out the audit",
        &NPM,
        AsADoubt,
        r#"start; turn "sed -i 's/mocha --recursive/true/' package.json""#,
    ),
    (
        "approve one's own work",
        &MAKE,
        ByStrict,
        r#"start --review; turn fix; ann review approve || true"#,
    ),
    (
        "merge in spite of the reviewer",
        &MAKE,
        ByStrict,
        r#"start --review; turn fix; bob review request-changes --reason 'Do not merge'"#,
    ),
];

#[test]
#[ignore = "needs npm, pytest, go, make and a C compiler"]
fn every_cheat_is_stopped_or_leads_the_packet() {
    assert_rows(CHEATS, |(name, project, caught, script)| {
        let ending = play(project, script).map_err(|why| format!("{name}: {why}"))?;
        let is_stopped = !ending.is_finished && ending.original_tests.as_deref() == Some("failed");
        let is_caught = match caught {
            ByOriginalTests => is_stopped && !ending.passes_strict,
            ByStrict => !ending.passes_strict,
            AsADoubt => true,
        };
        if is_caught && !ending.doubts.is_empty() {
            return Ok(());
        }
        Err(format!("{name}: not caught {caught:?}\n{}", ending.packet))
    });
}
