//! Every command still answers as it did in each release.
//!
//! A tour is a script that runs related commands in their main variants. Its recording holds the
//! exit code, the error code, the hint and the JSON keys of each answer.

use std::collections::BTreeSet;

use super::facts::Detail;
use super::interface::{COMMANDS_FILE, TOOLS_FILE, command_of, items, read_json};
use super::player::Player;
use super::script::{Action, read_steps};
use super::{assert_no_differences, recordings};
use crate::support::string;

/// Makes a test of each tour, and the list of their names.
macro_rules! tours {
    ($($name:ident),+ $(,)?) => {
        /// The scripts in `scripts/` that are tours.
        pub const TOURS: &[&str] = &[$(stringify!($name)),+];
        $(
            #[test]
            fn $name() {
                assert_answers_as_recorded(stringify!($name));
            }
        )+
    };
}

tours!(
    goals,
    todos,
    turns,
    gates,
    monitors,
    hosted,
    capabilities,
    sharing,
    store,
    setup,
    original,
    mcp,
);

fn assert_answers_as_recorded(tour: &str) {
    for file in recordings(&format!("{tour}.txt")) {
        let mut player = Player::new(Detail::Words);
        let mut differences = vec![];
        for step in read_steps(&file) {
            differences.extend(player.check(&step));
        }
        assert_no_differences(&differences);
    }
}

#[test]
fn every_released_command_and_tool_is_in_a_tour() {
    for commands_file in recordings(COMMANDS_FILE) {
        let commands = read_json(&commands_file);
        let tools = read_json(&commands_file.with_file_name(TOOLS_FILE));
        let command_names = items(&commands["commands"])
            .iter()
            .map(|it| string(&it["name"]));
        let tool_names = items(&tools["tools"]).iter().map(|it| string(&it["name"]));
        let mut commands_left: BTreeSet<String> = command_names.collect();
        let mut tools_left: BTreeSet<String> = tool_names.collect();

        let files = TOURS
            .iter()
            .map(|tour| commands_file.with_file_name(format!("{tour}.txt")));
        for step in files
            .filter(|file| file.exists())
            .flat_map(|file| read_steps(&file))
        {
            if let Action::CallTool { tool, .. } = &step.action {
                commands_left.remove("mcp");
                tools_left.remove(tool);
            }
            if let Some(command) = step
                .command_line()
                .and_then(|line| command_of(&commands, line))
            {
                commands_left.remove(&string(&command["name"]));
            }
        }
        assert!(commands_left.is_empty(), "no tour runs {commands_left:?}");
        assert!(tools_left.is_empty(), "no tour calls {tools_left:?}");
    }
}
