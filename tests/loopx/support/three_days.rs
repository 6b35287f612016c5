//! A finished goal with something of everything in its history, for the tests of what reads one.

use super::json::string;
use super::site::Site;

const GOAL: &str = "
id: dark-mode
objective: Add dark mode to the site
non_goals: [No redesign]
write_scope: [src/**, docs/**]
protect: [check.sh]
accept: [sh check.sh, git ls-remote --exit-code origin dark-mode]
allow_commands: [sh check.sh]
quota: {compute: 0.4}
";

const PLAN: &str = "
- {key: survey, text: Survey the styles, read_only: true}
- {key: design, text: Design the colour scheme, after: survey}
- {key: edit, text: Give the styles dark colours, after: design, validation_command: sh check.sh}
- {text: Push the work for review, after: edit}
- {text: Document dark mode, priority: P2, after: edit, write_scope: docs/**}
";

const CHECK: &str = "#!/bin/sh\ngrep -q 'prefers-color-scheme: dark' src/app.css\n";

const FIRST: &str = "agent-1";
const SECOND: &str = "agent-2";

/// Two agents work in place for three days. One loses its lease, and the other asks to push.
pub fn three_days() -> Site {
    let site = Site::empty();
    site.write("src/app.css", "body { color: #222; background: #fff; }\n");
    site.write("check.sh", CHECK);
    site.write("../goal.yaml", GOAL);
    site.write("../plan.yaml", PLAN);
    site.sh("git init -q; git init -q --bare ../remote.git; git remote add origin ../remote.git");
    site.commit("Start the site");
    site.owner("start-goal --from ../goal.yaml").ok();
    day_one(&site);
    site.wait_minutes(22 * 60);
    let gate = day_two(&site);
    site.wait_minutes(16 * 60);

    site.owner(&format!("gate approve {gate}")).ok();
    site.agent(SECOND, &format!("gate exec {gate}")).ok();
    complete(&site, SECOND, "'Pushed for review'");
    site.agent(SECOND, "goal audit").ok();
    site
}

fn day_one(site: &Site) {
    site.agent(FIRST, "todo claim").ok();
    site.agent(FIRST, "todo add --from ../plan.yaml").ok();
    work(site, FIRST, 170);
    complete(site, FIRST, "'All colours are literals in src/app.css'");

    work(site, FIRST, 200);
    site.write("docs/design.md", "Colours become variables.\n");
    site.commit("Design dark mode");
    complete(
        site,
        FIRST,
        "'Wrote the design' --decision 'Use CSS variables: no markup has to change'",
    );

    work(site, FIRST, 210);
    site.write(
        "src/app.css",
        ":root { --fg: #222; --bg: #fff; }\nbody { color: var(--fg); background: var(--bg); }\n",
    );
    site.commit("Move colours into variables");
    let progress = "todo update --evidence src/app.css --summary 'Variables are in' \
        --tried 'filter: invert() ruins images'";
    site.agent(FIRST, progress).ok();
}

/// Returns the gate that is left open.
fn day_two(site: &Site) -> String {
    site.agent(FIRST, "todo claim").ok();
    site.wait_minutes(60);
    work(site, SECOND, 30);
    site.sh("echo '@media (prefers-color-scheme: dark) { :root { --fg: #eee; } }' >> src/app.css");
    site.commit("Add the dark colours");
    complete(site, SECOND, "'Added the dark colours'");

    let todo = string(&site.agent(SECOND, "todo claim").ok()["todo_id"]);
    let head = site.git("rev-parse --short=12 HEAD");
    let ask = format!(
        "gate ask 'May I push dark mode for review?' --blocks {todo} \
         --command 'git push origin {head}:refs/heads/dark-mode' \
         --readback 'git ls-remote origin dark-mode | grep ^{head}'"
    );
    let gate = string(&site.agent(SECOND, &ask).ok()["gate_id"]);

    work(site, SECOND, 10);
    site.write("docs/dark-mode.md", "The site follows the system.\n");
    site.commit("Document dark mode");
    complete(site, SECOND, "'Wrote the page'");
    gate
}

/// Claims the next todo, and lets this long go by.
fn work(site: &Site, who: &str, minutes: i64) {
    let claim = format!("todo claim --ttl-seconds {}", (minutes + 45) * 60);
    site.agent(who, &claim).ok();
    site.wait_minutes(minutes);
}

fn complete(site: &Site, who: &str, summary: &str) {
    site.agent(who, &format!("todo complete --summary {summary}"))
        .ok();
}
