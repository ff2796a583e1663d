//! The root, which every provider wants as an object.

use super::{Rewriter, wrapper};
use crate::dialect::Refusal;
use crate::dialect::features::Root;
use crate::shape::{ANY, Assembly, Form, Object, Shape, ShapeId, Union};

impl<'s> Rewriter<'_, 's> {
    pub(super) fn root(&mut self, declared: ShapeId) -> Result<ShapeId, Refusal> {
        let key = self.attempt.root_key;
        if self.attempt.cuts_root {
            self.trail.note(format!("the root is sent as the property {key:?}"));
            let string = self.embed(declared, "it exceeds the provider's limits", "declare less")?;
            return Ok(self.shapes.push(Shape::of(wrapper(key, string))));
        }
        let mut shape = self.shapes[declared].clone();
        (shape.origin, shape.name, shape.source) = (Some(declared), None, None);
        let id = self.shapes.push(Shape::default());
        shape.form = match std::mem::take(&mut shape.form) {
            Form::Alias(target) | Form::Union(Union { implied: Some(target), .. }) => {
                Form::Alias(self.at(declared, |rewriter| rewriter.root(target))?)
            }
            Form::Any => {
                let open = Object { rest: ANY, ..Object::closed(Vec::new(), Assembly::Object) };
                Form::Object(self.object(id, open, &shape)?)
            }
            Form::Object(object) if self.is_keyed(declared, &object) => {
                Form::Object(self.at(declared, |rewriter| rewriter.object(id, object, &shape))?)
            }
            _ => {
                self.trail.note(format!("the root is not a plain object, so it is sent as the property {key:?}"));
                self.depth += 1;
                shape = Shape::default();
                wrapper(key, self.shape(declared)?)
            }
        };
        if let Form::Object(object) = &shape.form
            && let Some(property) = self.impossible_key(object)
        {
            self.trail.path.extend((object.assembly == Assembly::Object).then(|| property.name.to_string()));
            return Err(self.trail.refuse("no value can satisfy this schema", "correct its type or its enum"));
        }
        self.shapes[id] = shape;
        Ok(id)
    }

    /// Whether the dialect has the object as an object, and not as a map.
    fn is_keyed(&self, declared: ShapeId, object: &Object<'s>) -> bool {
        let is_map = !self.shapes.is_never(object.rest)
            && (!self.shapes.is_any(object.rest) || object.implied_rest.is_some() || object.keys.is_some());
        let says_open = self.shapes[declared].source.is_some_and(|source| {
            source.get("properties").is_none() && source.get("additionalProperties").is_some_and(|rest| *rest != false)
        });
        let holds_maps = self.dialect.maps && self.dialect.root != Root::Bare;
        if self.needs_unlisted_keys(&self.shapes[declared], object) {
            return false;
        }
        holds_maps || !object.properties.is_empty() || !(is_map || says_open)
    }
}
