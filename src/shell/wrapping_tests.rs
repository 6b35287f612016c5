//! Shell lines that hide a command, or wrap it in many ways.

use proptest::collection::vec;
use proptest::sample::select;
use proptest::{prop_assert_eq, proptest};

use super::variables::MAX_PATH_BYTES;
use crate::mutants::config;
use crate::shell::Site;
use crate::shell::call::calls_in;
use crate::shell::fuzz::denial;

/// Ways to run `@`, or `%` for it as one quoted word.
const WRAPPINGS: &[&str] = &[
    "true && @",
    "@ || true",
    "ls; @",
    "@ | cat",
    "@ &",
    "( @ )",
    "{ @\n}",
    "echo $( @ )",
    "x=\"$( @ )\"",
    "cat <( @ )",
    "if true; then @\nfi",
    "for x in a b; do @\ndone",
    "while false; do :; done\n@",
    "# it's\n@",
    "echo 'a\"b' \\' ; @",
    "cat <<'EOF'\nit's\nEOF\n@\n",
    "case x in x) @\n;; esac",
    "f() { @\n}; f",
    "echo $((1 << 2))\n@",
    "echo ${#x} $#; @",
    "echo $'it\\'s'; @",
    "sh -c %",
    "env A=1 bash -ec %",
    "eval %",
    "bash <<< %",
];

fn wrapped(command: &str, wrappings: &[&str]) -> String {
    let mut line = command.to_owned();
    for wrapping in wrappings {
        line = if wrapping.contains('%') {
            wrapping.replace('%', &shlex::try_quote(&line).unwrap())
        } else {
            wrapping.replace('@', &line)
        };
    }
    line
}

#[test]
fn a_quote_or_a_pattern_hides_nothing_after_it() {
    for line in [
        r"echo $'it\'s'; git push",
        r"sh -c $'ls\ngit push'",
        "echo $(case x in x) git push;; esac)",
    ] {
        assert_eq!(denial(line), denial("git push"), "{line}");
    }
    assert_eq!(
        denial("echo $(case x in x) ls;; esac) $(echo case) git push"),
        None
    );
}

#[test]
fn what_a_line_is_read_into_grows_no_faster_than_the_line() {
    let nested = wrapped("ls", &["sh -c % <<a <<a <<a\na\na\na"; 4]);
    assert_eq!(calls_in(&nested, &Site::default()).len(), 5);
    let walk = calls_in(&"cd abcdefghi;".repeat(1000), &Site::default());
    assert!(walk.iter().all(|step| step.folder.len() <= MAX_PATH_BYTES));
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_command_is_judged_the_same_however_it_is_wrapped(
        command in select(&["git push", "make deploy", "loopx gate approve g", "rm -r /usr/x", "rm -r .git", "git status", "echo git push"]),
        wrappings in vec(select(WRAPPINGS), 1..5),
    ) {
        let line = wrapped(command, &wrappings);
        prop_assert_eq!(denial(&line), denial(command), "{}", line);
    }
}
