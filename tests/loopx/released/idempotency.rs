//! Idempotency keys that a release stored still replay, and still refuse another request.
//!
//! The release played `scripts/keyed_writes.txt`, which gives a key to every command that stores
//! one. The state that this left is the bundle. The recording is a second session on a fresh clone
//! of it, which repeats each of those commands and then plays `scripts/reused_keys.txt`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::facts::Detail;
use super::interface::{COMMANDS_FILE, command_of, items, read_json};
use super::player::Player;
use super::script::{Action, ScriptStep, read_script, read_steps};
use super::{assert_no_differences, recordings};
use crate::support::string;

const RECORDING_FILE: &str = "idempotency.txt";
const BUNDLE_FILE: &str = "idempotency.bundle";
const KEY_OPTION: &str = "--idempotency-key";

/// Writes the bundle and the recording into a release's folder.
pub fn record(folder: &Path) {
    let script = read_script("keyed_writes");
    let mut writer = Player::new(Detail::Words);
    for step in &script {
        writer.play(step);
        if step.command_line().is_some() {
            assert_eq!(
                writer.answer["ok"], true,
                "{}: {}",
                step.place, writer.answer
            );
        }
    }
    let bundle = folder.join(BUNDLE_FILE);
    writer.site.git(&format!(
        "bundle create -q '{}' refs/loopx/state",
        bundle.display()
    ));

    let mut session: Vec<ScriptStep> = preparation(&script).cloned().collect();
    for (name, value) in &writer.variables {
        session.push(ScriptStep::new(&format!("let {name} = {value}")));
    }
    session.extend(script.iter().filter(|step| has_key(step)).cloned());
    session.extend(read_script("reused_keys"));
    let recording = player_on(&bundle).record(&session);
    std::fs::write(folder.join(RECORDING_FILE), recording).unwrap();
}

/// The steps before the first command. They make the files that the commands read.
fn preparation(steps: &[ScriptStep]) -> impl Iterator<Item = &ScriptStep> {
    steps
        .iter()
        .take_while(|step| step.command_line().is_none())
}

fn has_key(step: &ScriptStep) -> bool {
    step.command_line()
        .is_some_and(|line| line.contains(KEY_OPTION))
}

fn was_replayed(step: &ScriptStep) -> bool {
    step.recorded
        .iter()
        .any(|facts| facts.contains(" replayed=true"))
}

/// A fresh clone with the bundle's state, a week after that was written.
fn player_on(bundle: &Path) -> Player {
    let mut player = Player::new(Detail::Values);
    player.site.git(&format!(
        "fetch -q '{}' refs/loopx/state:refs/loopx/state",
        bundle.display()
    ));
    player.play(&ScriptStep::new(&format!("wait {}", 7 * 24 * 60)));
    player
}

#[test]
fn every_stored_key_gives_its_first_result_and_no_commit() {
    for file in recordings(RECORDING_FILE) {
        let mut player = player_on(&file.with_file_name(BUNDLE_FILE));
        let tip = player.site.tip();
        let mut differences = vec![];
        for step in read_steps(&file) {
            let is_conflict = step
                .recorded
                .iter()
                .any(|it| it.contains("=idempotency_conflict"));
            assert!(
                !has_key(&step) || was_replayed(&step) || is_conflict,
                "{}: the release itself did not know this key",
                step.place
            );
            differences.extend(player.check(&step));
        }
        assert_no_differences(&differences);
        assert_eq!(player.site.tip(), tip, "a repeated command made a commit");
    }
}

/// An option of a line, and the line without it.
struct Omission {
    option: String,
    line: String,
}

/// The line without each of its command's options in turn. Global options are left in.
fn omissions(line: &str, command: &Value) -> Vec<Omission> {
    let words = shlex::split(line).unwrap();
    let mut omissions = vec![];
    for (at, word) in words.iter().enumerate() {
        let name = word.split('=').next().unwrap();
        let flags = items(&command["flags"]);
        let Some(flag) = flags.iter().find(|flag| flag["name"] == name) else {
            continue;
        };
        let has_value_after_it = flag.get("value").is_some() && name == word;
        let mut rest: Vec<&str> = words.iter().map(String::as_str).collect();
        rest.drain(at..=at + usize::from(has_value_after_it));
        omissions.push(Omission {
            option: name.to_owned(),
            line: shlex::try_join(rest).unwrap(),
        });
    }
    omissions
}

/// A command of a recording that the release replayed, with its variables put in.
struct ReplayedCommand {
    place: String,
    who: String,
    line: String,
    /// Its entry in `commands --json`.
    command: Value,
}

/// Prepares `player` to repeat a recording's commands, and returns those that were replayed. Lines
/// of the original LoopX are left out, since their options are not ours.
fn prepare_replays(player: &mut Player, recording: &Path) -> Vec<ReplayedCommand> {
    let commands = read_json(&recording.with_file_name(COMMANDS_FILE));
    let steps = read_steps(recording);
    for step in preparation(&steps) {
        player.play(step);
    }
    let mut replayed = vec![];
    for step in steps.iter().filter(|step| was_replayed(step)) {
        if let Action::Run { who, line } = &step.action
            && let Some(command) = command_of(&commands, line)
        {
            replayed.push(ReplayedCommand {
                place: step.place.clone(),
                who: who.clone(),
                line: player.expand(line),
                command: command.clone(),
            });
        }
    }
    replayed
}

#[test]
fn a_stored_key_is_refused_if_any_one_option_is_left_out() {
    // A line that lacks a required option is refused before its key is looked at.
    let refusals = ["idempotency_conflict", "usage", "invalid_input"];
    for file in recordings(RECORDING_FILE) {
        let mut player = player_on(&file.with_file_name(BUNDLE_FILE));
        let mut differences = vec![];
        for ReplayedCommand {
            place,
            who,
            line,
            command,
        } in prepare_replays(&mut player, &file)
        {
            for Omission { option, line } in omissions(&line, &command) {
                player.play(&ScriptStep::new(&format!("{who}: {line}")));
                let code = &player.answer["error_code"];
                if !refusals.iter().any(|refusal| code == refusal) {
                    differences.push(format!("{place}: without {option}, the error is {code}"));
                }
            }
        }
        assert_no_differences(&differences);
    }
}

#[test]
fn every_option_of_a_command_that_stores_a_key_is_replayed() {
    for file in recordings(RECORDING_FILE) {
        let mut player = Player::new(Detail::Values);
        let mut unused: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for ReplayedCommand { line, command, .. } in prepare_replays(&mut player, &file) {
            let names = items(&command["flags"])
                .iter()
                .map(|flag| string(&flag["name"]));
            let options = names.filter(|name| name.starts_with("--")).collect();
            let options = unused.entry(string(&command["name"])).or_insert(options);
            for omission in omissions(&line, &command) {
                options.remove(&omission.option);
            }
        }
        unused.retain(|_, options| !options.is_empty());
        assert!(unused.is_empty(), "no keyed write uses {unused:?}");
    }
}

/// The original LoopX's lease key names the worktree, so it cannot be replayed from a bundle. This
/// test spells out the request whose digest version 0.1.0 stored for it.
#[test]
fn the_originals_lease_key_is_stored_as_it_was() {
    let mut player = Player::new(Detail::Words);
    let claim = "ann: todo claim --todo-id $TODO --task-lease-idempotency-key k";
    for line in [
        "owner: start-goal -g g --goal-text Survey",
        "owner: todo add Read",
        "let TODO = /todo_id",
        claim,
        "let TURN = /turn_id",
        "ann: todo release",
        claim,
    ] {
        player.play(&ScriptStep::new(line));
    }
    let stored = |pattern: &str| {
        let search = format!(
            "grep -h -o -E '{pattern}' refs/loopx/state -- goals/g/todos goals/g/records/key"
        );
        player.site.git(&search)
    };
    let worktree = stored("worktree: .*")
        .replace("worktree: ", "")
        .replace(['"', '\''], "");
    let todo = &player.variables["TODO"];
    let turn = number_of(&player.variables["TURN"]);
    let receipt = number_of(&stored("receipt_[0-9a-f]+"));
    let before_any_turn = "None None".to_owned();
    let after_one_turn = format!(
        "Some(TurnId({turn})) Some(Link {{ shelf: Receipts, day: Some(2030-01-07), bits: {receipt} }})"
    );

    let digests = stored("request: .*");
    for last_turn in [before_any_turn, after_one_turn] {
        let request = format!("lease k {todo} {worktree} ann {last_turn}");
        let digest: String = Sha256::digest(&request)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        assert!(
            digests.contains(&digest),
            "the digest of `{request}` is not among\n{digests}"
        );
    }
}

/// The number that an id such as `turn_00000000000000ff` spells.
fn number_of(id: &str) -> u64 {
    let (_, digits) = id.split_once('_').unwrap();
    u64::from_str_radix(digits, 16).unwrap()
}
