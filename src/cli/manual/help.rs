//! The first page of `--help`: the commands in groups, which clap cannot do.

use clap::CommandFactory;

use crate::cli::args::Cli;

const GROUPS: [(&str, &str); 7] = [
    (
        "Start",
        "demo start-goal configure-goal goal capability setup",
    ),
    ("Take turns", "todo gate handoff quota task-lease monitor"),
    ("Run unattended", "heartbeat turn heartbeat-prompt"),
    (
        "Watch",
        "status dashboard diagnose history diff review-packet",
    ),
    ("Share and move", "share connect sync conflict import"),
    ("Check and mend", "doctor verify repair trust"),
    (
        "Integrate",
        "mcp hook extension template commands completions man",
    ),
];

/// The parser, with that page. Only a call for help pays for it.
pub fn parser() -> clap::Command {
    let parser = Cli::command();
    let (heading, literal) = (
        *parser.get_styles().get_header(),
        *parser.get_styles().get_literal(),
    );
    let group = |(title, names): (&str, &str)| {
        let commands = names
            .split(' ')
            .filter_map(|name| parser.find_subcommand(name));
        let rows = commands.map(|command| {
            format!(
                "\n  {literal}{:<17}{literal:#} {}",
                command.get_name(),
                command.get_about().unwrap_or_default()
            )
        });
        format!("{heading}{title}:{heading:#}{}", rows.collect::<String>())
    };
    let groups = GROUPS.map(group).join("\n\n");
    parser.before_help(groups).help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{{before-help}}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
