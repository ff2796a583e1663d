//! Declared data into wire form: the inverse of what a plan decodes.

use ahash::AHashMap;
use serde_json::{Map, Value, json};

use crate::issue::{Issue, Segment};
use crate::shape::{Assembly, Form, Kinds, Object, Presence, ShapeId, Shapes};

/// `value` must be valid, unless `is_lenient`: then a part that does not fit is left as it is, and nothing fails.
/// `distance` says how far a value is from satisfying a declared shape.
pub(crate) fn encode(
    shapes: &Shapes<'_>,
    root: ShapeId,
    value: &Value,
    is_lenient: bool,
    distance: &mut dyn FnMut(ShapeId, &Value) -> usize,
) -> Result<Value, Issue> {
    Encoder { shapes, is_lenient, distance, failed: AHashMap::new() }.value(root, value)
}

struct Encoder<'a, 's> {
    shapes: &'a Shapes<'s>,
    is_lenient: bool,
    distance: &'a mut dyn FnMut(ShapeId, &Value) -> usize,
    /// Keeps nested unions from trying the same value again and again.
    failed: AHashMap<(ShapeId, *const Value), Issue>,
}

pub(crate) fn uncarried() -> Issue {
    Issue::new("not_encodable", "the provider's document has no place for this")
}

impl Encoder<'_, '_> {
    fn within(&mut self, segment: Segment, id: ShapeId, value: &Value) -> Result<Value, Issue> {
        self.value(id, value).map_err(|mut issue| {
            issue.path.insert(0, segment);
            issue
        })
    }

    fn value(&mut self, id: ShapeId, value: &Value) -> Result<Value, Issue> {
        self.rewritten(id, value).or_else(|issue| if self.is_lenient { Ok(value.clone()) } else { Err(issue) })
    }

    fn rewritten(&mut self, id: ShapeId, value: &Value) -> Result<Value, Issue> {
        match (self.shapes.form(id), value) {
            (Form::Embedded(_), _) => Ok(value.to_string().into()),
            (Form::Union(union), _) if self.is_lenient => self.closest_member(&union.members, value),
            (Form::Union(union), _) => self.member(id, &union.members, value),
            (Form::Choice(choices), _) => {
                let choice = choices.iter().find(|choice| jsonschema::json::cmp::equal(&choice.declared, value));
                choice.map(|choice| choice.spelled.as_ref().unwrap_or(value).clone()).ok_or_else(uncarried)
            }
            (Form::Object(object), _) if object.assembly == Assembly::Unwrap => {
                let only = &object.properties[0];
                Ok(json!({only.wire_name(): self.value(only.shape, value)?}))
            }
            (Form::Object(object), Value::Array(items))
                if object.assembly == Assembly::Tuple && items.len() == object.properties.len() =>
            {
                let positions = object.properties.iter().zip(items).enumerate();
                positions
                    .map(|(index, (own, item))| {
                        Ok((own.wire_name(), self.within(Segment::Index(index), own.shape, item)?))
                    })
                    .collect()
            }
            (Form::Object(object), Value::Object(members)) if object.assembly == Assembly::Object => {
                self.object(object, members)
            }
            (Form::Array(array), Value::Array(items)) => {
                let shape = |index| array.prefix.get(index).copied().unwrap_or(array.rest);
                items
                    .iter()
                    .enumerate()
                    .map(|(index, item)| self.within(Segment::Index(index), shape(index), item))
                    .collect()
            }
            (Form::Pairs { value: shape, .. }, Value::Object(members)) => members
                .iter()
                .map(|(key, member)| {
                    Ok(json!({"key": key, "value": self.within(Segment::Key(key.clone()), *shape, member)?}))
                })
                .collect(),
            (Form::Object(_) | Form::Array(_) | Form::Pairs { .. } | Form::Never, _) => Err(uncarried()),
            _ => Ok(value.clone()),
        }
    }

    /// The first member that the value fits and that can carry all its keys.
    fn member(&mut self, id: ShapeId, members: &[ShapeId], value: &Value) -> Result<Value, Issue> {
        if let Some(issue) = self.failed.get(&(id, std::ptr::from_ref(value))) {
            return Err(issue.clone());
        }
        let mut failure = None;
        for &member in members {
            let declared = self.declared(member);
            if (self.distance)(declared, value) == 0 {
                match self.value(member, value) {
                    Ok(wire) => return Ok(wire),
                    Err(issue) => failure = failure.or(Some(issue)),
                }
            }
        }
        Err(self.failed.entry((id, value)).or_insert(failure.unwrap_or_else(uncarried)).clone())
    }

    /// Among the members for this kind of value.
    fn closest_member(&mut self, members: &[ShapeId], value: &Value) -> Result<Value, Issue> {
        let mut closest = None;
        for &member in members {
            let declared = self.declared(member);
            if self.shapes.kinds(declared).meets(Kinds::of(value)) {
                let candidate = ((self.distance)(declared, value), member);
                closest = closest.filter(|&(distance, _)| distance <= candidate.0).or(Some(candidate));
            }
        }
        closest.map_or_else(|| Err(uncarried()), |(_, member)| self.value(member, value))
    }

    fn declared(&self, id: ShapeId) -> ShapeId {
        match (self.shapes[id].origin, &self.shapes[id].form) {
            (Some(origin), _) | (_, &Form::Embedded(origin)) => origin,
            (_, Form::Object(object)) if object.assembly == Assembly::Unwrap => {
                self.declared(object.properties[0].shape)
            }
            _ => id,
        }
    }

    fn object(&mut self, object: &Object<'_>, members: &Map<String, Value>) -> Result<Value, Issue> {
        let mut wire = Map::new();
        for property in &object.properties {
            let encoded = match members.get(&*property.name) {
                Some(member) => self.within(Segment::Key(property.name.to_string()), property.shape, member)?,
                None if property.presence == Presence::NullIsAbsent => Value::Null,
                None => continue,
            };
            wire.insert(property.wire_name().into(), encoded);
        }
        for (key, member) in members.iter().filter(|(key, _)| object.properties.iter().all(|own| own.name != **key)) {
            let rest = if object.on_wire(key).is_some() { crate::shape::NEVER } else { object.rest };
            wire.insert(key.clone(), self.within(Segment::Key(key.clone()), rest, member)?);
        }
        Ok(wire.into())
    }
}
