//! The arguments of the commands about the store as a whole. The use cases are in `ops::store`, and
//! those of `trust` in `ops::share::trust`.

mod connect;
pub mod doctor;
pub mod history;
mod repair;
mod trust;

pub use self::connect::{ConnectArgs, connect, root_prefix};
pub use self::repair::{RepairArgs, repair, verify};
pub use self::trust::TrustCommand;
