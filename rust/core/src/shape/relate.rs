//! What can be said about shapes without a value at hand. Ask only once the graph is complete.

use jsonschema::json::cmp::equal;

use super::{Assembly, Form, Kinds, Object, Presence, Property, ShapeId, Shapes};

impl Shapes<'_> {
    /// The kinds that a value of this shape can have on the wire.
    pub(crate) fn kinds(&self, id: ShapeId) -> Kinds {
        let shape = &self[id];
        let kinds = shape.kinds.get().unwrap_or_else(|| match &shape.form {
            Form::Any => Kinds::ALL,
            Form::Never => Kinds::NONE,
            Form::Null => Kinds::NULL,
            Form::Boolean => Kinds::BOOLEAN,
            Form::Integer => Kinds::INTEGER,
            Form::Number => Kinds::NUMBER,
            Form::String | Form::Embedded(_) => Kinds::STRING,
            Form::Array(_) | Form::Pairs { .. } => Kinds::ARRAY,
            Form::Object(_) => Kinds::OBJECT,
            Form::Choice(choices) => choices.iter().fold(Kinds::NONE, |kinds, choice| kinds | Kinds::of(choice.wire())),
            Form::Union(union) => union.members.iter().fold(Kinds::NONE, |kinds, &member| kinds | self.kinds(member)),
            Form::Alias(target) => self.kinds(*target),
        });
        shape.kinds.set(Some(kinds));
        kinds
    }

    /// Call after changing a form.
    pub(crate) fn forget(&mut self) {
        self.decoding.take();
        self.all.iter().for_each(|shape| shape.kinds.set(None));
    }

    /// `steps` is what is left to spend on such proofs.
    pub(crate) fn all_disjoint(&self, members: &[ShapeId], steps: &mut usize) -> bool {
        members.iter().enumerate().all(|(position, &left)| {
            members[..position].iter().all(|&right| {
                *steps = steps.saturating_sub(self.breadth(left) * self.breadth(right));
                *steps > 0 && self.disjoint(left, right)
            })
        })
    }

    /// Comparing two shapes takes steps in the product of their breadths.
    pub(crate) fn breadth(&self, id: ShapeId) -> usize {
        match self.form(id) {
            Form::Object(object) => 2 + object.properties.len(),
            Form::Choice(choices) => 2 + choices.len(),
            _ => 2,
        }
    }

    /// Whether it is plain that no value fits both.
    pub(crate) fn disjoint(&self, left: ShapeId, right: ShapeId) -> bool {
        match (self.form(left), self.form(right)) {
            (Form::Object(left), Form::Object(right)) => self.excludes(left, right) || self.excludes(right, left),
            _ => self.leaves_disjoint(left, right),
        }
    }

    fn leaves_disjoint(&self, left: ShapeId, right: ShapeId) -> bool {
        match (self.form(left), self.form(right)) {
            (Form::Choice(left), Form::Choice(right)) if left.len() * right.len() <= 1 << 16 => {
                left.iter().all(|left| right.iter().all(|right| !equal(left.wire(), right.wire())))
            }
            _ => !self.kinds(left).meets(self.kinds(right)),
        }
    }

    /// Whether `object` requires a key or a tag that `other` cannot take.
    fn excludes(&self, object: &Object<'_>, other: &Object<'_>) -> bool {
        let mut required = object.properties.iter().filter(|property| property.presence == Presence::Required);
        required.any(|own| match other.on_wire(own.wire_name()) {
            None => self.is_never(other.rest),
            Some(theirs) => {
                self.leaves_disjoint(own.shape, theirs.shape) && !(self.takes_null(own) && self.takes_null(theirs))
            }
        })
    }

    pub(crate) fn takes_null(&self, property: &Property<'_>) -> bool {
        property.presence == Presence::NullIsAbsent || self.kinds(property.shape).meets(Kinds::NULL)
    }

    /// Whether the wire form differs from the declared form, here or anywhere inside. A shape that was added since
    /// `forget` is taken to.
    pub(crate) fn decodes(&self, id: ShapeId) -> bool {
        self.decoding.get_or_init(|| self.all_that_decode()).get(id.index()).is_none_or(|&decodes| decodes)
    }

    fn all_that_decode(&self) -> Vec<bool> {
        let differs = |&id: &ShapeId| match &self[id].form {
            Form::Pairs { .. } | Form::Embedded(_) => true,
            Form::Choice(choices) => choices.iter().any(|choice| choice.spelled.is_some()),
            Form::Object(object) => {
                object.assembly != Assembly::Object
                    || object.overflow.is_some()
                    || object
                        .properties
                        .iter()
                        .any(|own| own.renamed.is_some() || own.presence == Presence::NullIsAbsent)
            }
            _ => false,
        };
        let (mut pending, mut decodes): (Vec<_>, _) = (self.ids().filter(differs).collect(), vec![false; self.len()]);
        let mut parents = vec![Vec::new(); self.len()];
        for id in self.ids().filter(|_| !pending.is_empty()) {
            self[id].children().into_iter().for_each(|child| parents[child.index()].push(id));
        }
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut decodes[id.index()], true) {
                pending.append(&mut parents[id.index()]);
            }
        }
        decodes
    }
}
