//! Rewrites and writes a declaration, again with less each time that the document breaks a limit.

use ahash::AHashSet;
use serde_json::Value;

use super::features::{Dialect, References};
use super::measure::{self, Excess, Overrun};
use super::rewrite::{self, Cycles};
use super::trim::{self, Quantity, Trimmer};
use super::{Refusal, Translation, document, fit};
use crate::limits;
use crate::schema::Document;
use crate::shape::{ShapeId, Shapes};

/// Rounds of cutting parts. The costs that choose them are estimates, so one may not be enough.
const ROUNDS: usize = 8;

/// What may be done with the parts that a dialect cannot say as they are.
#[derive(Clone, Copy)]
pub(crate) struct Leeway {
    /// Whether they may become strings that hold JSON.
    pub json_strings: bool,
    /// The property that holds a root which is no object.
    pub root_key: &'static str,
}

/// One way to translate. Each later attempt gives a smaller document, at some cost to the model.
pub(super) struct Attempt {
    pub json_strings: bool,
    pub root_key: &'static str,
    pub references: References,
    /// Whether closed objects get room for the keys that are declared beside their properties.
    pub allows_extras: bool,
    pub has_extras: bool,
    /// The depth beyond which containers become JSON strings.
    pub horizon: Option<usize>,
    /// Declared shapes that become JSON strings.
    pub cuts: AHashSet<ShapeId>,
    pub cuts_root: bool,
    dialect: &'static Dialect,
    rounds: usize,
}

pub(crate) fn translate<'s>(
    document: &'s Document,
    shapes: &mut Shapes<'s>,
    root: ShapeId,
    dialect: &'static Dialect,
    leeway: Leeway,
) -> Result<Translation, Refusal> {
    crate::stack::with_room(|| {
        let mut translation = match fit::unchanged(document, dialect)? {
            Some(schema) => {
                let (notes, usage) = Default::default();
                Translation { root, schema, remarks: None, notes, usage, is_verbatim: document.is_normal_as_given() }
            }
            None => rewritten(document, shapes, root, dialect, leeway)?,
        };
        if !dialect.boolean_properties {
            fit::spell_out_booleans(&mut translation.schema);
        }
        if dialect.root_needs_properties {
            fit::add_properties(&mut translation.schema);
        }
        translation.notes.splice(..0, document.slips.iter().cloned());
        Ok(translation)
    })
}

fn rewritten<'s>(
    document: &'s Document,
    shapes: &mut Shapes<'s>,
    declared: ShapeId,
    dialect: &'static Dialect,
    leeway: Leeway,
) -> Result<Translation, Refusal> {
    let (cycles, count, budget) = (Cycles::of(shapes), shapes.len(), shapes.budget);
    let mut attempt = Attempt {
        json_strings: leeway.json_strings,
        root_key: leeway.root_key,
        references: dialect.references,
        allows_extras: dialect.closes_objects,
        has_extras: false,
        horizon: None,
        cuts: AHashSet::new(),
        cuts_root: false,
        dialect,
        rounds: 0,
    };
    loop {
        shapes.truncate(count);
        shapes.budget = budget;
        let mut notes = Vec::new();
        let refusal = match rewrite::rewrite(document, shapes, declared, dialect, &cycles, &mut attempt, &mut notes) {
            Err(refusal) => refusal,
            Ok(root) => {
                let written = document::write(document, shapes, root, dialect, attempt.references, &mut notes);
                match written.and_then(|(schema, remarks)| Ok((measure::measure(&schema, dialect)?, schema, remarks))) {
                    Ok((_, schema, _)) if attempt.deflates(document, &schema, shapes, root) => continue,
                    Ok((usage, schema, remarks)) => {
                        return Ok(Translation { root, schema, remarks, notes, usage, is_verbatim: false });
                    }
                    Err(Overrun { excess, .. }) if attempt.shrinks(excess, document, shapes, root) => continue,
                    Err(Overrun { refusal, .. }) => refusal,
                }
            }
        };
        if !std::mem::take(&mut attempt.has_extras) {
            return Err(refusal);
        }
        attempt.allows_extras = false;
    }
}

fn proportionate_bytes(document: &Document) -> usize {
    limits::DOCUMENT_BYTES_FREE + limits::DOCUMENT_GROWTH * trim::bytes(document.declared())
}

impl Attempt {
    /// Whether the next attempt can make a document that inlining has blown up smaller. If not, it is sent as it is.
    fn deflates(&mut self, document: &Document, schema: &Value, shapes: &Shapes<'_>, root: ShapeId) -> bool {
        if self.references != References::Recursive && !(self.json_strings && self.rounds < ROUNDS) {
            return false;
        }
        let size = trim::bytes(schema);
        if size <= limits::DOCUMENT_BYTES_FREE {
            return false;
        }
        let excess = size.saturating_sub(proportionate_bytes(document));
        excess > 0 && (self.takes_references() || self.cuts_parts(&self.trimmer(shapes, root, Quantity::Bytes), excess))
    }

    /// Whether there is an attempt left that may come within the limit.
    fn shrinks(&mut self, excess: Excess, document: &Document, shapes: &Shapes<'_>, root: ShapeId) -> bool {
        if self.takes_references() {
            return true;
        }
        if !self.json_strings || self.cuts_root {
            return false;
        }
        let has_cut = match excess {
            Excess::Depth => {
                self.horizon = Some(self.horizon.map_or(self.dialect.limits.depth, |horizon| horizon - 1));
                self.horizon != Some(0)
            }
            Excess::Count(quantity, count) => self.cuts_parts(&self.trimmer(shapes, root, quantity), count),
            Excess::Size => {
                [(Quantity::Bytes, proportionate_bytes(document)), (Quantity::Subschemas, limits::DOCUMENT_NODES)]
                    .into_iter()
                    .any(|(quantity, limit)| {
                        let trimmer = self.trimmer(shapes, root, quantity);
                        trimmer.total() > limit && self.cuts_parts(&trimmer, trimmer.total() - limit)
                    })
            }
        };
        self.cuts_root = !has_cut;
        true
    }

    fn takes_references(&mut self) -> bool {
        let has_more = self.references == References::Recursive;
        if has_more {
            self.references = References::Shared;
        }
        has_more
    }

    fn trimmer<'a, 's>(&self, shapes: &'a Shapes<'s>, root: ShapeId, quantity: Quantity) -> Trimmer<'a, 's> {
        Trimmer::new(shapes, root, quantity, self.dialect, self.references)
    }

    fn cuts_parts(&mut self, trimmer: &Trimmer<'_, '_>, excess: usize) -> bool {
        let before = self.cuts.len();
        self.rounds += 1;
        self.cuts.extend(trimmer.cuts(if self.rounds < ROUNDS { excess } else { usize::MAX }));
        self.cuts.len() > before && self.rounds <= 2 * ROUNDS
    }
}
