//! Parts that are sent as a string that holds JSON.

use super::Rewriter;
use crate::dialect::Refusal;
use crate::dialect::features::References;
use crate::limits;
use crate::shape::{Form, Shape, ShapeId};

const JSON_STRING: &str = r#"or pass fallback="json-string" to send it as a string that holds JSON"#;

impl<'s> Rewriter<'_, 's> {
    /// The string that stands for `declared`, if it cannot be sent as it is here.
    pub(super) fn cut(&mut self, declared: ShapeId) -> Result<Option<ShapeId>, Refusal> {
        let shape = &self.shapes[declared];
        if self.open.len() > 2 * limits::NESTING {
            return self.embed(declared, "the schema is nested too deeply", "declare less").map(Some);
        }
        let levels = match &shape.form {
            // A map takes an array and an object.
            Form::Object(object) if object.properties.is_empty() && !self.dialect.maps => 2,
            Form::Object(_) | Form::Array(_) => 1,
            _ => 0,
        };
        let is_too_deep = levels > 0 && self.attempt.horizon.is_some_and(|horizon| self.depth + levels > horizon);
        let is_too_wide =
            self.recursion.work > limits::DOCUMENT_NODES && self.recursion.cycles.group(declared).is_some();
        if is_too_deep || is_too_wide || self.attempt.cuts.contains(&declared) {
            let reason = if is_too_deep { "the document would be too deep" } else { "the document would be too large" };
            return self.embed(declared, reason, "declare less").map(Some);
        }
        if self.cuts_cycles() {
            return self.recursion.closes(self.shapes, declared).map(|name| self.close(declared, name)).transpose();
        }
        match shape.name.and_then(|name| Some((name, self.open.iter().find(|(open, _)| *open == declared)?.1))) {
            Some((name, _)) if self.dialect.references == References::Never => self.close(declared, name).map(Some),
            Some((name, exits)) if self.dialect.recursion_needs_exit && exits == self.exits => {
                let reason = format!("{name} is recursive through required properties only");
                self.embed(declared, &reason, "make one of them optional").map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The string at which the recursion of `name` closes.
    pub(super) fn close(&mut self, declared: ShapeId, name: &str) -> Result<ShapeId, Refusal> {
        self.embed(declared, &format!("{name} is recursive"), "remove the cycle")
    }

    pub(super) fn embed(&mut self, declared: ShapeId, reason: &str, way_out: &str) -> Result<ShapeId, Refusal> {
        if !self.attempt.json_strings {
            return Err(self.trail.refuse(reason, format!("{way_out}, {JSON_STRING}")));
        }
        self.trail.note(format!("{reason}, so it is sent as a string that holds JSON"));
        let description = self.shapes[declared].keyword("description").map(|text| ("description", text));
        let mut shape = Shape::of(Form::Embedded(declared));
        shape.keywords.extend(description);
        Ok(self.shapes.push(shape))
    }
}
