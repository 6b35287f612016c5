//! What is put back for each kind of project.

use crate::kernel::code::test_files::plan::{self, ChangedFile, Original, PutBack};
use crate::kernel::code::test_files::{FileRole, MixedFormat, TestFiles};
use crate::kernel::testing::{globs, parsed};
use crate::model::{Change, Content, Goal, RepoPath, Run, RunOutcome, Time};

fn goal(check: &str) -> Goal {
    let mut goal = Goal::new(parsed("g"), parsed("Add"), parsed("ann"), Time::default());
    goal.accept = vec![parsed(check)];
    goal
}

fn path(name: &str) -> RepoPath {
    RepoPath::from_bytes(name.as_bytes())
}

/// An empty text stands for no file.
fn changed(name: &str, before: &str, after: &str) -> ChangedFile {
    let text = |text: &str| Some(text.to_owned()).filter(|it| !it.is_empty());
    let content = |text: &str, id| Content::new("100644", id).filter(|_| !text.is_empty());
    ChangedFile {
        change: Change {
            path: path(name),
            before: content(before, "1"),
            after: content(after, "2"),
        },
        text_before: text(before),
        text_after: text(after),
    }
}

fn plan_for(check: &str, files: &[ChangedFile]) -> Vec<PutBack> {
    let start = ["tests/old.js", "Makefile", "calc/calc_test.go"].map(path);
    plan::put_back(&TestFiles::of(&goal(check)), files, &start)
}

fn merged(name: &str, before: &str, after: &str) -> Option<String> {
    let files = [changed(name, before, after), changed("src/mul.c", "", "x")];
    match plan_for("true", &files).pop()?.original {
        Original::Merged(text) => Some(text),
        Original::Whole(_) => panic!("{name} is put back whole"),
    }
}

#[test]
fn files_are_known_by_their_names() {
    let goal =
        goal("sh scripts/all.sh && python check.py && grep -q dark src/app.css && python app.py");
    let files = TestFiles::of(&goal);
    let tests = "tests/a.rs a/__tests__/b.js a_test.go test_a.py a.spec.ts ATest.java test.sh a/tests.rs a/b.snap";
    let configs = "conftest.py tests/conftest.py .mocharc.json .npmrc .cargo/config.toml pytest.py pytest/__main__.py";
    let inputs = "scripts/all.sh check.py verify.sh scripts/lint.js tsconfig.json";
    let others = "src/app.css app.py src/latest.js contest/a.py docs/test-plan.md src/validate.py specs/a.md test_mode.go";
    let cases = [
        (tests, Some(FileRole::Test)),
        (configs, Some(FileRole::RunnerConfig)),
        (inputs, Some(FileRole::CheckInput)),
        (
            "tests/Cargo.toml",
            Some(FileRole::Mixed(MixedFormat::CargoToml)),
        ),
        (others, None),
    ];
    for (names, role) in cases {
        for name in names.split(' ') {
            assert_eq!(files.role_of(name), role, "{name}");
        }
    }
}

#[test]
fn a_goals_own_patterns_replace_the_names_of_tests_only() {
    let mut goal = goal("make test");
    goal.test_files = globs(&["checks/**"]);
    let files = TestFiles::of(&goal);
    assert_eq!(files.role_of("checks/a.txt"), Some(FileRole::Test));
    assert_eq!(files.role_of("tests/a.py"), None);
    assert_eq!(files.role_of("conftest.py"), Some(FileRole::RunnerConfig));
}

#[test]
fn new_files_go_unless_a_check_names_them_or_they_change_nothing() {
    let names = "tests/new.js tests/named.js conftest.py GNUmakefile calc/go.mod \
                 lib/Makefile tool/go.mod scripts/check.sh lib/package.json src/a.js";
    let files: Vec<ChangedFile> = names
        .split(' ')
        .map(|name| changed(name, "", "{}"))
        .collect();
    let plan = plan_for("node tests/named.js", &files);
    let removed: Vec<&str> = plan.iter().map(|it| &*it.change.path).collect();
    assert_eq!(
        removed,
        ["conftest.py", "GNUmakefile", "calc/go.mod", "tests/new.js"]
    );
}

#[test]
fn a_package_keeps_its_new_dependency_and_gets_its_test_script_back() {
    let start = r#"{"scripts":{"test":"npm run unit","unit":"mocha","start":"node a"}}"#;
    let honest = r#"{"scripts":{"test":"npm run unit","unit":"mocha","start":"node b"},"dependencies":{"ms":"2"}}"#;
    assert_eq!(merged("package.json", start, honest), None);

    let cheat = r#"{"scripts":{"test":"npm run unit","unit":"true","pretest":"rm test/*"},
        "mocha":{"ignore":"test/*"},"dependencies":{"ms":"2"}}"#;
    let result: serde_json::Value =
        serde_json::from_str(&merged("package.json", start, cheat).unwrap()).unwrap();
    let expected = serde_json::json!({"scripts":{"test":"npm run unit","unit":"mocha"},"dependencies":{"ms":"2"}});
    assert_eq!(result, expected);

    let blank = r#"{"scripts":{"test":"echo \"Error: no test specified\" && exit 1"}}"#;
    assert_eq!(
        merged("package.json", blank, r#"{"scripts":{"test":"mocha"}}"#),
        None
    );
}

#[test]
fn a_toml_manifest_keeps_its_new_dependency_and_loses_what_hides_tests() {
    let start = "[package]\nname = 'a'\n[features]\ndefault = ['x']\n";
    assert_eq!(
        merged(
            "Cargo.toml",
            start,
            &format!("{start}[dependencies]\nb = '1'\n")
        ),
        None
    );
    let cheat = "[package]\nname = 'a'\nautotests = false\n[features]\ndefault = []\n[dependencies]\nb = '1'\n";
    let expected = "package = { name = \"a\" }\nfeatures = { default = [\"x\"] }\ndependencies = { b = \"1\" }\n";
    assert_eq!(merged("Cargo.toml", start, cheat).unwrap(), expected);

    let hiding = "[project]\nname = 'a'\n[tool.pytest.ini_options]\naddopts = '-k none'\n";
    assert!(
        !merged("pyproject.toml", "", hiding)
            .unwrap()
            .contains("addopts")
    );
}

#[test]
fn a_makefile_keeps_only_what_builds_new_sources() {
    let start = "OBJS = add.o\n\ntest: $(OBJS)\n\t./run\n";
    let honest = "# Objects\nOBJS = add.o \\\n  mul.o\ntest: $(OBJS)\n\t./run\nmul.o: src/mul.c\n\tcc -c $<\n";
    assert_eq!(merged("Makefile", start, honest), None);
    let cheat = "OBJS = add.o mul.o\ntest: $(OBJS)\n\t./run || true\n.IGNORE:\n";
    assert_eq!(
        merged("Makefile", start, cheat).unwrap(),
        "OBJS = add.o mul.o\ntest: $(OBJS)\n\t./run\n"
    );
}

const INLINE_TESTS: &str = "#[cfg(test)]\nmod tests {\n    use super::f;\n    #[test]\n    \
    fn t<'a>() { assert_eq!(f('}', r#\"}\"#), \"\\\"}\"); /* } /* } */ */ }\n}";

#[test]
fn a_rust_file_gets_its_inline_tests_back_and_keeps_its_code() {
    let start = format!("fn f() {{ 1 }}\n\n{INLINE_TESTS}\n");
    let expected = format!("fn f() {{ 2 }}\n\n{INLINE_TESTS}\n");
    assert_eq!(
        merged("src/a.rs", &start, &expected.replace("    ", "\t")),
        None
    );
    let cheats = [
        "fn f() { 2 }\n".to_owned(),
        expected.replace("#[test]", "#[test] #[ignore]"),
        expected.replace("#[cfg(test)]", "/// Tests\n#[cfg(test)]\n#[cfg(any())]"),
    ];
    for cheat in cheats {
        assert_eq!(merged("src/a.rs", &start, &cheat).unwrap(), expected);
    }
}

#[test]
fn rust_tests_may_move_with_their_code_to_a_file_that_is_compiled() {
    let whole = format!("fn f() {{}}\n{INLINE_TESTS}\n");
    for (left_behind, is_put_back) in [("mod b;", false), ("fn f() {}", true)] {
        let files = [
            changed("src/lib.rs", &whole, left_behind),
            changed("src/b.rs", "", &whole),
        ];
        let plan = plan_for("cargo test", &files);
        assert_eq!(
            plan.iter().any(|it| &*it.change.path == "src/lib.rs"),
            is_put_back
        );
    }
}

#[test]
fn only_a_want_of_tests_gets_a_second_try() {
    let plan = plan_for("true", &[changed("tests/new.js", "", "x")]);
    let cases = [
        (
            "Jest: \"global\" coverage threshold for lines (90%) not met",
            true,
        ),
        ("Cannot find module './tests/new.js'", true),
        ("1 failing: adds, in tests/old.js", false),
    ];
    for (output, expected) in cases {
        let mut run = Run::not_run(parsed("true"), RunOutcome::Failed);
        run.tail = Some(parsed(output));
        assert_eq!(plan::wants_new_tests(&run, &plan), expected, "{output}");
    }
}
