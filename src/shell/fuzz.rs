//! What must hold for any shell line.

use crate::fuzz::Target;
use crate::shell::{Site, deny, parse};

pub const SHELL_LINE: Target = Target {
    name: "shell",
    samples: LINES,
    check,
};

const LINES: &[&str] = &[
    "cd src && FOO=1 env -u BAR timeout 5 git -C .. push origin main 2>&1 | tee \"$HOME/log\" # done",
    "bash -lc 'eval \"rm -rf ../$(basename `pwd`)\"'; diff <(ls a) <(ls b) > .git/loopx/verified",
    "sh <<-'END' <<< word\n\tloopx -g x gate approve gate_1 --as-owner\nEND\nif true; then (npm publish) fi &",
    "cp x src/../.git/refs/loopx/state; sed -i s/a/b/ $'a\\n' \\\n ~/.config/loopx/owner.key",
];

pub(super) fn denial(line: &str) -> Option<deny::Denial> {
    deny::of_line(
        line,
        &["make deploy".parse().unwrap()],
        &Site {
            top: Some("/repo".into()),
            folder: "/repo".into(),
            through_links: None,
        },
    )
}

fn check(line: &str) {
    deny::of_edit(&[line.to_owned()], &Site::default());
    assert!(denial(&format!("git push\n{line}")).is_some());

    // Quoted words come back as they were.
    let mut words = vec!["echo".to_owned()];
    words.extend(line.split('\0').map(str::to_owned));
    let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap();
    let expected = parse::SimpleCommand {
        words,
        ..Default::default()
    };
    assert_eq!(parse::commands(&quoted), [expected]);
}
