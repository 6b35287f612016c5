//! Why a use case failed.

use crate::kernel::Refusal;
use crate::model::*;
use crate::store::StoreError;
use crate::workspace::WorkspaceError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `commit` is there when the refusal went on record, as a failed check does.
    #[error("{refusal}")]
    Refused {
        refusal: Box<Refusal>,
        commit: Option<Oid>,
    },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    #[error(transparent)]
    Review(#[from] super::review::ReviewError),
    #[error(transparent)]
    Provider(#[from] ProviderFault),
    #[error("that idempotency key was used for a different request; use a new key for each")]
    KeyReused,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused {
            refusal: Box::new(refusal),
            commit: None,
        }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Refusal::from(invalid).into()
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}

impl Explain for Error {
    fn explain(&self) -> (ErrorCode, Hint) {
        match self {
            Self::Refused { refusal, .. } => refusal.explain(),
            Self::Store(error) => error.explain(),
            Self::Workspace(error) => error.explain(),
            Self::Review(error) => error.explain(),
            Self::Provider(_) => (
                ErrorCode::ProviderUnavailable,
                Hint::run("loopx capability list"),
            ),
            Self::KeyReused => (ErrorCode::IdempotencyConflict, Hint::run("loopx history")),
        }
    }
}
