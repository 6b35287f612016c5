//! The manual, tried: its commands parse and run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Ran, Site, string};

/// Commands that contain one of these are parsed but not run. They need a host, a forge, a chat, a
/// browser, another agent's work or another tool's state, or they have a placeholder. `share::sync::recipes` runs the
/// recipes for teams.
const NOT_RUN: [&str; 21] = [
    "connect --root",
    "heartbeat --agent-id ci",
    "sandbox/state",
    "sandbox/code",
    "--until-idle --host",
    "--retract note_",
    "heartbeat --host",
    "turn run-once",
    "claude-code --check",
    "setup webhook",
    "start issue-fix",
    "--pull-request",
    "start pr-review",
    "pr_merged:",
    "import loopx",
    "review show",
    "review approve",
    "review request-changes",
    "--guided",
    "--allow-answers",
    " NAME",
];

/// The pages in `docs/`, and then the README.
fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([root.join("README.md")])
        .collect()
}

/// The lines of a page, each with the language of the block that it is in.
fn lines(page: &Path) -> Vec<(Option<String>, String)> {
    let mut block = None;
    let mut found = vec![];
    for line in fs::read_to_string(page)
        .unwrap()
        .replace("\\\n", "")
        .lines()
    {
        match line.trim().strip_prefix("```") {
            Some(_) if block.is_some() => block = None,
            Some(language) => block = Some(language.to_owned()),
            None => found.push((block.clone(), line.trim().to_owned())),
        }
    }
    found
}

/// The arguments of each `loopx` line in a `sh` block, up to a pipe or a redirection.
fn commands(page: &Path) -> Vec<String> {
    let shell = lines(page)
        .into_iter()
        .filter(|(block, _)| block.as_deref() == Some("sh"));
    let arguments = |line: &str| {
        let words = shlex::split(&line.replace("$ID", "--goal-id g --agent-id ann")).unwrap();
        shlex::try_join(
            words
                .iter()
                .map(String::as_str)
                .take_while(|word| !["|", ">"].contains(word)),
        )
        .unwrap()
    };
    shell
        .filter_map(|(_, line)| line.strip_prefix("loopx ").map(arguments))
        .collect()
}

/// Puts the reader's own ids and keys in place of the examples.
fn fill(line: &str, todo: &str, gate: impl Fn() -> String, key: impl Fn() -> String) -> String {
    let mut words = vec![];
    for word in shlex::split(line).unwrap() {
        let filled = if word == "$TODO" {
            todo.to_owned()
        } else if word == "$STATE_ROOT" {
            "0123abcd".to_owned()
        } else if word == "GATE" || word.starts_with("gate_") {
            gate()
        } else if word.ends_with(".pub") || word.starts_with("ssh-ed25519 ") {
            key()
        } else {
            word.replace("todo_3fa1", todo)
        };
        words.push(filled);
    }
    shlex::try_join(words.iter().map(String::as_str)).unwrap()
}

/// A repository with a remote, an `npm` that passes, and whatever else the page takes for granted.
fn stage(page: &str, commands: &[String]) -> Site {
    let mut site = Site::new();
    site.sh(
        "git init -q --bare ../origin; git remote add origin ../origin; git push -q origin main
             mkdir ../bin; echo '#!/bin/sh' > ../bin/npm; chmod +x ../bin/npm",
    );
    site.vars
        .push(("PATH", site.sh("echo \"$PATH:$PWD/../bin\"")));
    site.vars
        .push(("TMPDIR", site.root.path().display().to_string()));
    if !commands
        .iter()
        .any(|line| line.starts_with("start-goal") || line.starts_with("capability start"))
    {
        site.owner("start-goal -g g --goal-text 'Add dark mode' --write-scope 'src/**'")
            .ok();
    }
    match page {
        "benchmark.md" => {
            site.write("bench.sh", "echo '{\"ms\": 80}'\n");
            site.commit("Measure");
        }
        "sharing.md" => {
            site.owner("configure-goal --branch agents").ok();
        }
        "handoff.md" => {
            site.agent("ann", "todo claim").ok();
        }
        "history.md" => {
            site.wait_minutes(4 * 24 * 60);
            for number in 0..20 {
                site.add(&format!("Step-{number}"));
            }
        }
        "import.md" => site.write(
            ".beads/issues.jsonl",
            r#"{"id": "site-1", "title": "Survey", "status": "open"}"#,
        ),
        "work.md" => {
            site.add("Colours");
            site.agent("ann", "next").ok();
            site.write("src/app.css", "dark\n");
            site.agent("ann", "todo complete").ok();
        }
        "review.md" => {
            site.owner("share").ok();
        }
        _ => {}
    }
    site
}

#[test]
fn every_command_parses() {
    let site = Site::empty();
    let mut parsed = 0;
    for page in pages() {
        for line in commands(&page) {
            // The folder is looked for once the whole line is parsed, and before anything runs.
            let line = fill(
                &line,
                "todo_3fa1",
                || "gate_9b2e".to_owned(),
                || "key.pub".to_owned(),
            );
            let ran = Ran::of(&mut site.loopx(&format!("-C absent {line}")));
            assert!(
                format!("{}{}", ran.stdout, ran.stderr).contains("absent is not a folder"),
                "{page:?}: {line}: {ran:#?}"
            );
            parsed += 1;
        }
    }
    assert!(parsed > 60, "{parsed}");
}

#[test]
fn commands_run_in_the_order_of_their_page() {
    let mut failures = vec![];
    for page in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        let mut commands = commands(&page);
        commands
            .retain(|line| line != "dashboard" && !NOT_RUN.iter().any(|part| line.contains(part)));
        if commands.is_empty() {
            continue;
        }
        let site = stage(name, &commands);
        let mut todo = String::new();
        let gate = || string(&site.agent("ann", "gate ask 'May I go on?'").ok()["gate_id"]);
        let key = || site.sh("ssh-keygen -q -t ed25519 -N '' -f ~/key; echo ~/key.pub");
        for line in commands {
            if todo.is_empty() && (line.contains("$TODO") || line.contains("todo_3fa1")) {
                todo = site.add("Survey");
            }
            if line.starts_with("todo complete") && line.contains("--todo-id") {
                site.write("src/app.css", "dark\n");
            }
            let is_an_agents = ["next", "todo claim", "todo complete", "gate ask", "handoff"]
                .iter()
                .any(|it| line.starts_with(it));
            let ran = Ran::of(&mut site.command(
                if is_an_agents { "ann" } else { "owner" },
                &fill(&line, &todo, gate, key),
            ));
            if ran.code != Some(0) {
                failures.push(format!(
                    "{name}: loopx {line}\n{}{}",
                    ran.stdout, ran.stderr
                ));
            } else if line.starts_with("monitor add") {
                todo = string(&site.owner("monitor list").ok()["monitors"][0]["todo_id"]);
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// The anchor of each heading, as GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let headings = lines(page)
        .into_iter()
        .filter(|(block, line)| block.is_none() && line.starts_with('#'));
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
    };
    headings
        .map(|(_, line)| {
            anchor(&line).replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
        })
        .collect()
}

#[test]
fn links_resolve_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(pages().last().unwrap()).unwrap();
    for page in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(
            name == "README.md" || readme.contains(&format!("](docs/{name}) |")),
            "{name}"
        );
        for (_, line) in lines(&page).iter().filter(|(block, _)| block.is_none()) {
            let links = line
                .split("](")
                .skip(1)
                .filter_map(|rest| Some(rest.split_once(')')?.0));
            for link in links.filter(|link| !link.contains("://")) {
                let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
                let target = if file.is_empty() {
                    page.clone()
                } else {
                    page.with_file_name(file)
                };
                assert!(target.exists(), "{name}: {link}");
                assert!(
                    anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor),
                    "{name}: {link}"
                );
            }
        }
    }
}
