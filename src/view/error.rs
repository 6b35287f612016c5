//! Why a view that fills a template could not be made.

use crate::store::StoreError;
use crate::view::render::TemplateError;

pub type Result<T> = std::result::Result<T, ViewError>;

#[derive(Debug, thiserror::Error)]
pub enum ViewError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Template(#[from] TemplateError),
}
