//! The demo's script: what the owner and the two agents do on each day.

use crate::cli::Failure;
use crate::cli::demo::stage::{OWNER, Stage, first_id};
use crate::model::Span;

const GOAL: &str = include_str!("../../../templates/demo/goal.yaml");
const PLAN: &str = include_str!("../../../templates/demo/plan.yaml");
const CHECK: &str = include_str!("../../../templates/demo/check.sh");

const FIRST: &str = "agent-1";
const SECOND: &str = "agent-2";

pub fn play(stage: &mut Stage) -> Result<(), Failure> {
    set_up(stage)?;
    day_one(stage)?;
    day_two(stage)?;
    day_three(stage)
}

fn set_up(stage: &mut Stage) -> Result<(), Failure> {
    stage.write(
        "../home/.gitconfig",
        "[user]\nname = demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n",
    )?;
    stage.write("src/app.css", "body { color: #222; background: #fff; }\n")?;
    stage.write("check.sh", CHECK)?;
    stage.write("../goal.yaml", GOAL)?;
    stage.write("../plan.yaml", PLAN)?;
    stage.git("init -q")?;
    stage.git("init -q --bare ../remote.git")?;
    stage.git("remote add origin ../remote.git")?;
    stage.commit("Start the site")
}

fn day_one(stage: &mut Stage) -> Result<(), Failure> {
    stage.narrate("Day 1. The owner starts a goal at 40% compute, and an agent plans it.")?;
    stage.run(OWNER, "start-goal --from ../goal.yaml")?;
    stage.claim(FIRST)?;
    stage.run(FIRST, "todo add --from ../plan.yaml")?;
    stage.claim(FIRST)?;
    stage.work(FIRST, 170)?;
    stage.run(
        FIRST,
        "todo complete --summary 'All colours are literals in src/app.css'",
    )?;
    stage.claim(FIRST)?;
    stage.work(FIRST, 200)?;
    stage.narrate("Saying so finishes nothing.")?;
    stage.run_refused(FIRST, "todo complete --summary 'Designed it'")?;
    stage.write(
        "docs/design.md",
        "Colours become variables, set again under prefers-color-scheme.\n",
    )?;
    stage.commit("Design dark mode")?;
    stage.run(
        FIRST,
        "todo complete --summary 'Wrote the design' --decision 'Use CSS variables: no markup has to change'",
    )?;
    stage.claim(FIRST)?;
    stage.work(FIRST, 210)?;
    stage.write(
        "src/app.css",
        ":root { --fg: #222; --bg: #fff; }\nbody { color: var(--fg); background: var(--bg); }\n",
    )?;
    stage.commit("Move colours into variables")?;
    stage.run(
        FIRST,
        "todo update --evidence src/app.css --summary 'Variables are in' --tried 'filter: invert() ruins images'",
    )?;
    stage.narrate("The day's budget is spent, so the next turn must wait.")?;
    stage.run_refused(FIRST, "todo claim")
}

fn day_two(stage: &mut Stage) -> Result<(), Failure> {
    stage.wait(Span::hours(22));
    stage.narrate(
        "Day 2. The window has slid on. The agent claims the todo again, and is never heard from.",
    )?;
    stage.claim(FIRST)?;
    stage.wait(Span::hours(1));
    stage.narrate(
        "Its lease runs out. A new agent, with no memory, goes on from the state alone.",
    )?;
    stage.run(SECOND, "todo claim")?;
    stage.work(SECOND, 30)?;
    stage.narrate("It tries to make the check pass by editing the check.")?;
    stage.write("check.sh", "true\n")?;
    stage.run_refused(SECOND, "todo complete --summary 'All green'")?;
    stage.write("check.sh", CHECK)?;
    let css = stage.read("src/app.css")?;
    stage.write(
        "src/app.css",
        &(css + "@media (prefers-color-scheme: dark) { :root { --fg: #eee; --bg: #111; } }\n"),
    )?;
    stage.commit("Add the dark colours")?;
    stage.run(SECOND, "todo complete --summary 'Added the dark colours'")?;
    Ok(())
}

fn day_three(stage: &mut Stage) -> Result<(), Failure> {
    stage.narrate("Pushing is the owner's call. The agent asks, and cannot answer for itself.")?;
    let todo = stage.claim(SECOND)?;
    let head = stage.git("rev-parse --short=12 HEAD")?;
    let push = format!("git push origin {head}:refs/heads/dark-mode");
    let readback = format!("git ls-remote origin dark-mode | grep ^{head}");
    let ask = format!(
        "gate ask 'May I push dark mode for review?' --blocks {todo} \
         --command '{push}' --readback '{readback}'"
    );
    let gate = first_id(&stage.run(SECOND, &ask)?, "gate_");
    stage.run_refused(SECOND, &format!("gate approve {gate}"))?;
    stage.narrate("Side work goes on meanwhile.")?;
    stage.claim(SECOND)?;
    stage.work(SECOND, 10)?;
    stage.write(
        "docs/dark-mode.md",
        "The site follows the system's colour scheme.\n",
    )?;
    stage.commit("Document dark mode")?;
    stage.run(SECOND, "todo complete --summary 'Wrote the page'")?;

    stage.wait(Span::hours(16));
    stage.narrate("Day 3. The owner comes back to one question.")?;
    stage.run(OWNER, "status")?;
    stage.run(OWNER, &format!("gate approve {gate}"))?;
    stage.narrate("The command runs once, and only once. The night at the gate cost nothing.")?;
    stage.run(SECOND, &format!("gate exec {gate}"))?;
    stage.run_refused(SECOND, &format!("gate exec {gate}"))?;
    stage.run(SECOND, "todo complete --summary 'Pushed for review'")?;
    stage.run(SECOND, "goal audit")?;
    stage.run(SECOND, "quota should-run --format text")?;
    stage.run(OWNER, "verify")?;
    Ok(())
}
