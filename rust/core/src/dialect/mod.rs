//! What a provider's schemas can say, and the rewriting of declared shapes into that.

mod decode;
mod document;
pub(crate) mod encode;
mod features;
mod fit;
mod measure;
mod rewrite;
mod spelling;

use std::borrow::Cow;

use serde_json::Value;

pub use decode::{decode, parse};
pub(crate) use features::*;
pub use measure::Usage;
pub(crate) use measure::check_request;

use crate::schema::Document;
use crate::shape::{ShapeId, Shapes};

/// Stands in a path for any item of an array, or any value of a map.
const EACH: &str = "*";
const DECLARE_LESS: &str = r#"declare less, or pass fallback="json-string" to send the deepest parts as JSON strings"#;

/// One rewrite. The path holds declared names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    pub path: Vec<String>,
    pub message: Cow<'static, str>,
}

/// Something that a provider cannot be sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    pub path: Vec<String>,
    pub reason: String,
    pub suggestion: String,
}

/// A declaration as one provider is to see it.
pub(crate) struct Translation {
    pub root: ShapeId,
    pub schema: Value,
    /// What the root must say where its schema may not have a description.
    pub remarks: Option<String>,
    pub notes: Vec<Note>,
    pub usage: Usage,
}

/// One way to translate. Each later attempt gives a smaller document, at some cost to the model.
#[derive(Clone, Copy)]
struct Attempt {
    references: References,
    /// The depth from which containers become JSON strings.
    horizon: Option<usize>,
}

pub(crate) fn translate<'s>(
    document: &'s Document,
    shapes: &mut Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    json_strings: bool,
) -> Result<Translation, Refusal> {
    let declared = shapes.len();
    let mut attempt = Attempt { references: dialect.references, horizon: None };
    loop {
        let mut notes = Vec::new();
        let root = match rewrite::rewrite(document, shapes, root, dialect, json_strings, attempt.horizon, &mut notes)? {
            rewrite::Root::Unchanged(root, schema) => {
                return Ok(Translation { root, schema, remarks: None, notes, usage: Usage::default() });
            }
            rewrite::Root::Rewritten(root) => root,
        };
        let written = document::write(document, shapes, root, dialect, attempt.references, &mut notes);
        let too_large =
            match written.and_then(|(schema, remarks)| Ok((measure::measure(&schema, dialect)?, schema, remarks))) {
                Ok((usage, schema, remarks)) => return Ok(Translation { root, schema, remarks, notes, usage }),
                Err(refusal) => refusal,
            };
        attempt = match attempt {
            Attempt { references: References::Recursive, .. } => Attempt { references: References::Shared, ..attempt },
            Attempt { horizon: None, .. } if json_strings => Attempt { horizon: Some(10), ..attempt },
            Attempt { horizon: Some(depth @ 2..), .. } => Attempt { horizon: Some(depth - 1), ..attempt },
            _ => return Err(too_large),
        };
        shapes.truncate(declared);
    }
}

/// Where a walk over shapes stands, and the notes that it leaves.
struct Trail<'n> {
    path: Vec<String>,
    notes: &'n mut Vec<Note>,
}

impl Trail<'_> {
    fn note(&mut self, message: impl Into<Cow<'static, str>>) {
        self.notes.push(Note { path: self.path.clone(), message: message.into() });
    }

    fn refuse(&self, reason: impl Into<String>, suggestion: impl Into<String>) -> Refusal {
        Refusal { path: self.path.clone(), reason: reason.into(), suggestion: suggestion.into() }
    }
}
