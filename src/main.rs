fn main() -> std::process::ExitCode {
    loopx::main()
}
