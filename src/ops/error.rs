//! Why a use case failed.

use crate::kernel::Refusal;
use crate::model::{ErrorCode, Explain, Explanation, Invalid, NextStep, Noun, Oid, ProviderFault};
use crate::store::StoreError;
use crate::workspace::WorkspaceError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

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
    Review(#[from] crate::ops::code::review::ReviewError),
    #[error(transparent)]
    Provider(#[from] ProviderFault),
    #[error(transparent)]
    Template(#[from] crate::view::render::TemplateError),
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

impl From<crate::view::ViewError> for Error {
    fn from(error: crate::view::ViewError) -> Self {
        match error {
            crate::view::ViewError::Store(error) => error.into(),
            crate::view::ViewError::Template(error) => error.into(),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.into())
    }
}

impl Explain for Error {
    fn explain(&self) -> Explanation {
        match self {
            Self::Refused { refusal, .. } => refusal.explain(),
            Self::Store(error) => error.explain(),
            Self::Workspace(error) => error.explain(),
            Self::Review(error) => error.explain(),
            Self::Provider(_) => {
                ErrorCode::ProviderUnavailable.next(NextStep::List(Noun::Capability))
            }
            Self::Template(_) => ErrorCode::TemplateFailed.next(NextStep::Status),
            Self::KeyReused => ErrorCode::IdempotencyConflict.next(NextStep::History),
        }
    }
}
