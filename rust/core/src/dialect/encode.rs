//! Declared data into wire form: the inverse of what a plan decodes.

use ahash::{AHashMap, AHashSet};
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
            (Form::Pairs { value: shape, .. }, Value::Object(members)) => self.pairs(*shape, members.iter()),
            (Form::Object(_) | Form::Array(_) | Form::Pairs { .. } | Form::Never, _) => Err(uncarried()),
            _ => Ok(value.clone()),
        }
    }

    fn pairs<'v>(
        &mut self,
        shape: ShapeId,
        members: impl Iterator<Item = (&'v String, &'v Value)>,
    ) -> Result<Value, Issue> {
        members
            .map(|(key, member)| {
                Ok(json!({"key": key, "value": self.within(Segment::Key(key.clone()), shape, member)?}))
            })
            .collect()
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
        let names: AHashSet<&str> = object.properties.iter().map(|property| &*property.name).collect();
        let others = members.iter().filter(|(key, _)| !names.contains(key.as_str()));
        if let Some((key, pairs)) = &object.overflow
            && let &Form::Pairs { value: shape, .. } = self.shapes.form(*pairs)
        {
            wire.insert(key.clone(), self.pairs(shape, others)?);
            return Ok(wire.into());
        }
        let renamed: AHashSet<&str> = object.properties.iter().filter_map(|own| own.renamed.as_deref()).collect();
        for (key, member) in others {
            let rest = if renamed.contains(key.as_str()) { crate::shape::NEVER } else { object.rest };
            wire.insert(key.clone(), self.within(Segment::Key(key.clone()), rest, member)?);
        }
        Ok(wire.into())
    }
}
