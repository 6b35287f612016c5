//! An owner who runs each hint without thinking, and stops only where a decision is asked for.

use serde_json::Value;

use crate::support::{Site, string};

pub enum Ending {
    Working,
    /// The paths that the dry run had named. An empty one stands for anything.
    AfterAcceptingLoss(Vec<String>),
    NothingLeft,
}

/// Runs the everyday commands until they all work.
pub fn follow_hints(site: &Site, is_shared: bool) -> Ending {
    let mut everyday = vec!["todo list", "doctor", "verify"];
    if is_shared {
        everyday.insert(1, "sync");
    }
    let mut seen: Vec<(String, Value)> = vec![];
    let mut ending = Ending::Working;
    while let Some(mut refusal) = first_refusal(site, &everyday) {
        loop {
            println!("  {}: {}", refusal["error_code"], refusal["error"]);
            let hint = string(&refusal["hint"]);
            assert!(!hint.contains("--accept-loss"), "{refusal}");
            assert!(
                !string(&refusal["error_code"]).starts_with("remote_"),
                "{refusal}"
            );
            let step = (hint.clone(), refusal["error"].clone());
            assert!(!seen.contains(&step), "a circle: {refusal}");
            seen.push(step);
            if string(&refusal["error"]).starts_with("nothing of the state can be read") {
                return Ending::NothingLeft;
            }

            let result = site.owner(hint.strip_prefix("loopx ").unwrap()).json();
            if refusal["error_code"] == "would_lose" {
                ending = Ending::AfterAcceptingLoss(accept(site, &hint, &result));
                break;
            }
            if result["ok"] == true {
                break;
            }
            refusal = result;
        }
    }
    ending
}

fn first_refusal(site: &Site, lines: &[&str]) -> Option<Value> {
    let mut results = lines.iter().map(|line| site.owner(line).json());
    results.find(|result| result["ok"] != true)
}

/// The person has read what the dry run would lose, and says yes. It must lose just that.
fn accept(site: &Site, dry_run: &str, preview: &Value) -> Vec<String> {
    let line = dry_run.replace("--dry-run", "--accept-loss");
    let done = site.owner(line.strip_prefix("loopx ").unwrap()).ok();
    assert_eq!(done["lost"], preview["lost"]);
    let losses = preview["lost"].as_array().unwrap();
    let paths = losses
        .iter()
        .map(|loss| loss["path"].as_str().unwrap_or(""));
    paths.map(str::to_owned).collect()
}
