//! Importing 10,000 items, which must take under 5 s.

use serde_json::json;

use crate::rig::*;

const ITEMS: usize = 10_000;

fn beads() -> String {
    let issue = |number: usize| {
        let after = number
            .checked_sub(1)
            .map(|last| json!([{ "depends_on_id": format!("bd-{last}"), "type": "blocks" }]));
        json!({
            "id": format!("bd-{number}"), "title": format!("Give component {number} its dark colours"),
            "description": "Use the variables, and check the contrast.", "priority": number % 5, "dependencies": after,
            "status": if number < ITEMS / 2 { "closed" } else { "open" }, "close_reason": "Done",
            "created_at": "2026-01-05T09:00:00Z",
        })
    };
    (0..ITEMS)
        .map(|number| format!("{}\n", issue(number)))
        .collect()
}

fn markdown() -> String {
    let id = |number: usize| {
        format!(
            "todo_{:016x}",
            (number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        )
    };
    let row = |number: usize| {
        let (mark, rest) = match number {
            _ if number < ITEMS / 2 => ('x', "status=done evidence=src%2Fapp.css".to_owned()),
            _ => (
                ' ',
                format!(
                    "status=open note=Mind%20the%20contrast resume_when=todo_done:{}",
                    id(number - 1)
                ),
            ),
        };
        format!(
            "- [{mark}] [P2] Give component {number} its dark colours\n  <!-- loopx:todo todo_id={} {rest} -->\n",
            id(number)
        )
    };
    format!("## Agent Todo\n{}", (0..ITEMS).map(row).collect::<String>())
}

pub fn import() {
    for (tool, file, text) in [
        ("beads", ".beads/issues.jsonl", beads()),
        ("loopx", ".codex/goals/old/ACTIVE_GOAL_STATE.md", markdown()),
    ] {
        let [first, again] = medians(3, |_| {
            let rig = Rig::new(1, 1);
            rig.write(file, &text);
            [(); 2].map(|()| rig.time(&format!("loopx import {tool} .")))
        });
        row(
            &format!("`import {tool}`, 10,000 items"),
            &format!("{first:.0} ms"),
            "under 5,000 ms",
        );
        row("The same again", &format!("{again:.0} ms"), "");
    }
}
