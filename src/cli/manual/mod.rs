//! manual

pub mod help;
pub mod man;
pub mod reference;
