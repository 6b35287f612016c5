//! Which machine this is, and which boot of it.

fn first_line(path: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().next().map(str::to_owned)
}

/// Text that tells this machine from others. It is stored only as part of a digest.
pub fn identity() -> String {
    let machine_id = first_line("/etc/machine-id").unwrap_or_default();
    // Containers of one image share a machine id, so the host name is added. It is left out on a
    // Mac, where it changes with the network.
    let mut host_name = String::new();
    if cfg!(target_os = "linux") {
        host_name = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
    }
    format!("{machine_id} {host_name}")
}

/// The id of this boot. It is known on Linux only; elsewhere a lease simply runs out after a reboot.
pub fn boot() -> Option<String> {
    first_line("/proc/sys/kernel/random/boot_id")
}

pub fn is_mac() -> bool {
    cfg!(target_os = "macos")
}

pub fn has_systemd() -> bool {
    std::path::Path::new("/run/systemd/system").is_dir()
}
