//! The use cases of `loopx extension`. Only the owner may change which extensions can run.

mod disable;
mod enable;
mod install;
mod list;
mod new;
mod remove;

pub use self::disable::{DisableExtensionRequest, disable};
pub use self::enable::{EnableExtensionRequest, enable};
pub use self::install::{InstallExtensionRequest, install};
pub use self::list::{ListExtensionsRequest, list};
pub use self::new::{NewExtensionRequest, new};
pub use self::remove::{RemoveExtensionRequest, remove};
