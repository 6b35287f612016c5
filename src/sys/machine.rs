//! Which machine this is, and which boot of it.

use crate::sys::env::system_random;

fn first_line(path: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().next().map(str::to_owned)
}

/// An id that no other machine will make. A test's seed does not change it.
pub fn random_id() -> String {
    format!("{:016x}{:016x}", system_random(), system_random())
}

/// What the system says to tell this machine from others, which outside Linux is nothing. A clone
/// has a random id besides, so this only has to tell copies of one clone apart. It is stored only
/// as part of a digest.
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
