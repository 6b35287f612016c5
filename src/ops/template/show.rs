//! `template show`: a template's built-in text, to start an override from. It needs no repository.

use serde::Serialize;

use crate::kernel::Refusal;
use crate::model::{Noun, excerpt};
use crate::ops::{Response, Result};
use crate::view::render::{Wording, Words, source};

pub struct ShowTemplateRequest {
    /// The template's file name, such as `packet.md`.
    pub name: String,
}

#[derive(Serialize)]
pub struct ShowTemplateResponse {
    pub name: String,
    pub text: &'static str,
}

pub fn show(request: &ShowTemplateRequest) -> Result<Response<ShowTemplateResponse>> {
    let Some(text) = source(&request.name) else {
        let refusal = Refusal::NotFound {
            kind: Noun::Template,
            id: excerpt(&request.name, 60),
        };
        return Err(refusal.into());
    };
    let name = request.name.clone();
    Ok(Response::read(ShowTemplateResponse { name, text }))
}

impl Wording for ShowTemplateResponse {
    fn words(&self) -> Words {
        self.text.to_owned().into()
    }
}
