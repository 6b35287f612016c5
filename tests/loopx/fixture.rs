//! Stores that earlier versions wrote. Each must still open, verify, give the answers that it gave, and go on.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use crate::faults::tour::{play_until, succeeds};
use crate::support::*;

const QUESTIONS: [&str; 9] = [
    "goal list",
    "goal show g",
    "todo list -g g",
    "todo list -g h",
    "gate list -g g",
    "monitor list -g h",
    "conflict list -g h",
    "goal show survey",
    "trust list",
];

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// A repository whose user has the fixtures' keys. Anyone can derive them, so they must guard nothing else.
fn site() -> Site {
    let site = Site::new();
    for role in ["owner", "agent"] {
        let seed = format!("{:.<32}", format!("public loopx test key: {role}"));
        let key = PrivateKey::new(
            Ed25519Keypair::from_seed(seed.as_bytes().try_into().unwrap()).into(),
            role,
        )
        .unwrap();
        fs::create_dir_all(site.key(role).parent().unwrap()).unwrap();
        key.write_openssh_file(site.key(role), LineEnding::LF)
            .unwrap();
    }
    site
}

/// A fresh clone with the bundle's state, an hour after that was written.
fn opened(bundle: &Path) -> Site {
    let site = site();
    site.git(&format!(
        "fetch -q '{}' refs/loopx/state:refs/loopx/state",
        bundle.display()
    ));
    site.wait_minutes(60);
    site
}

fn answer(site: &Site, question: &str) -> Value {
    succeeds(
        site.program(LOOPX)
            .args(["--json", "--offline"])
            .args(question.split(' ')),
    )
    .json()
}

/// A later version may say more, and nothing else.
#[track_caller]
fn assert_within(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(fields), Value::Object(_)) => {
            fields
                .iter()
                .for_each(|(key, old)| assert_within(old, &new[key], &format!("{place}.{key}")));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter()
                .zip(new)
                .for_each(|(old, new)| assert_within(old, new, place));
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

#[test]
fn every_stored_fixture_opens_verifies_and_goes_on() {
    let files = fs::read_dir(folder())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let bundles: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|end| end == "bundle"))
        .collect();
    assert!(!bundles.is_empty());
    for bundle in bundles {
        let site = opened(&bundle);
        site.assert_sound();
        let answers: Map<_, _> =
            serde_json::from_slice(&fs::read(bundle.with_extension("json")).unwrap()).unwrap();
        for (question, old) in &answers {
            assert_within(old, &answer(&site, question), question);
        }
        for view in [
            "status",
            "history --limit 0",
            "diff ~40",
            "review-packet -g g",
            "handoff -g g",
        ] {
            site.text("owner", &format!("--offline {view}"));
        }

        let before = site.commits();
        site.git("init -q --bare ../origin.git");
        site.git(&format!(
            "push -q ../origin.git {0}:{0}",
            "refs/loopx/state"
        ));
        site.git("remote add origin ../origin.git");
        site.owner("conflict clear -g h").ok();
        site.agent("eve", "todo claim -g h").ok();
        site.agent(
            "eve",
            "todo complete --summary Read --evidence 'It is short'",
        )
        .ok();
        site.owner("configure-goal -g h --quota-turns 9").ok();
        assert_eq!(site.commits(), before + 4);
        site.assert_sound();
    }
}

#[test]
#[ignore = "adds this version's store to tests/fixtures"]
fn add_a_fixture() {
    let bundle = folder().join(format!("store-{}.bundle", env!("CARGO_PKG_VERSION")));
    assert!(!bundle.exists(), "a fixture is never written again");
    let site = site();
    play_until(&site, Some("conflict clear"), &[], |mut step| {
        succeeds(&mut step.command)
    });
    site.git(&format!(
        "bundle create -q '{}' refs/loopx/state",
        bundle.display()
    ));
    let site = opened(&bundle);
    let answers: Map<_, _> = QUESTIONS
        .iter()
        .map(|line| (line.to_string(), answer(&site, line)))
        .collect();
    fs::write(
        bundle.with_extension("json"),
        format!("{:#}\n", Value::from(answers)),
    )
    .unwrap();
}
