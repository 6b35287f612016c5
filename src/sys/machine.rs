//! Which machine this is, and which boot of it.

fn first_line(path: &str) -> Option<String> {
    Some(
        std::fs::read_to_string(path)
            .ok()?
            .lines()
            .next()?
            .to_owned(),
    )
}

/// Never stored as it is, only as part of a digest.
pub fn identity() -> String {
    // Containers of one image share a machine id, and a Mac's host name changes with its network.
    let host = cfg!(target_os = "linux").then(|| {
        rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned()
    });
    format!(
        "{} {}",
        first_line("/etc/machine-id").unwrap_or_default(),
        host.unwrap_or_default()
    )
}

/// Known on Linux only. Elsewhere a lease simply runs out after a reboot.
pub fn boot() -> Option<String> {
    first_line("/proc/sys/kernel/random/boot_id")
}

pub fn is_mac() -> bool {
    cfg!(target_os = "macos")
}

pub fn has_systemd() -> bool {
    std::path::Path::new("/run/systemd/system").is_dir()
}
