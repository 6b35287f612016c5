//! The `loopx` program. `lib.rs` has the map of the source.

fn main() -> std::process::ExitCode {
    loopx::main()
}
