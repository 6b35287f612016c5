//! Times whole processes of a release build beside plain git. `cargo bench -- NAME…` runs only those parts.

mod aged;
mod core;
mod disk;
mod hook;
mod hosted;
mod import;
mod peers;
mod review;
mod rig;
mod scale;
mod shared;
mod writers;

const PARTS: &[(&str, fn())] = &[
    ("everyday", core::everyday),
    ("guard", core::guard),
    ("verify", core::verify),
    ("scale", scale::scale),
    ("tenfold", scale::tenfold),
    ("hook", hook::hook),
    ("hosted", hosted::hosted),
    ("shared", shared::shared),
    ("review", review::review),
    ("import", import::import),
    ("peers", peers::peers),
    ("writers", writers::writers),
    ("disk", disk::disk),
];

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, on a debug build whose times would mean nothing.
    if !args.iter().any(|arg| arg == "--bench") {
        return;
    }
    let named: Vec<&String> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    for (name, run) in PARTS
        .iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|wanted| *wanted == name))
    {
        println!("\n## {name}\n\n| | Measured | Against |\n|---|---|---|");
        run();
    }
}
