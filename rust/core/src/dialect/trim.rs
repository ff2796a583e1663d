//! Which parts to send as JSON strings, so that a document comes within a limit.
//!
//! The costs are estimates from the wire shapes. `measure` has the last word, on the document itself.

use ahash::{AHashMap, AHashSet};
use serde_json::Value;

use super::features::{Dialect, References};
use crate::shape::{Form, Kinds, Presence, Shape, ShapeId, Shapes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quantity {
    Optionals,
    Unions,
    Properties,
    Characters,
    Subschemas,
    Bytes,
}

/// About the length of `value` as JSON text.
pub(super) fn bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => 2 + text.len(),
        Value::Array(items) => 1 + items.iter().map(|item| 1 + bytes(item)).sum::<usize>(),
        Value::Object(members) => 1 + members.iter().map(|(key, member)| 4 + key.len() + bytes(member)).sum::<usize>(),
        _ => 4,
    }
}

/// What a shape adds to a document, without its children.
pub(super) fn own_cost(shapes: &Shapes<'_>, shape: &Shape<'_>, quantity: Quantity) -> usize {
    let (properties, choices) = match &shape.form {
        Form::Object(object) => (&object.properties[..], &[][..]),
        Form::Choice(choices) => (&[][..], &choices[..]),
        _ => (&[][..], &[][..]),
    };
    let characters = || {
        let names = properties.iter().map(|property| property.wire_name().len());
        names.chain(choices.iter().map(|choice| bytes(choice.wire()))).sum()
    };
    match (quantity, &shape.form) {
        (Quantity::Optionals, _) => properties.iter().filter(|own| own.presence == Presence::Optional).count(),
        (Quantity::Unions, Form::Union(union)) => usize::from(union.members.len() > 1),
        (Quantity::Unions, _) => {
            usize::from(choices.iter().any(|own| own.wire().is_string() != choices[0].wire().is_string()))
        }
        (Quantity::Properties, Form::Pairs { .. }) => 2,
        (Quantity::Properties, _) => properties.len(),
        (Quantity::Characters, _) => characters(),
        (Quantity::Subschemas, _) => 1,
        (Quantity::Bytes, &Form::Embedded(declared)) => string_bytes(&shapes[declared]),
        (Quantity::Bytes, form) => {
            let keywords = shape.keywords.iter().map(|&(keyword, value)| 4 + keyword.len() + bytes(value));
            let rules = shape.rules.iter().flat_map(|rule| rule.schema.values()).map(|value| 60 + bytes(value));
            let frame = match form {
                Form::Pairs { .. } => 200,
                Form::Object(_) => 70 + 8 * properties.len(),
                _ => 20,
            };
            frame + characters() + keywords.chain(rules).sum::<usize>()
        }
    }
}

/// A JSON string says its schema in words. A definition is said once, and only named after that.
fn string_bytes(declared: &Shape<'_>) -> usize {
    160 + declared.source.filter(|_| declared.name.is_none()).map_or(0, bytes)
}

pub(super) struct Trimmer<'a, 's> {
    shapes: &'a Shapes<'s>,
    root: ShapeId,
    quantity: Quantity,
    /// A shared shape is written once.
    has_references: bool,
    /// Without maps, the schema of an object's other keys is only said in words.
    has_maps: bool,
    /// The shapes that are being weighed. A way back to one costs nothing.
    open: AHashSet<ShapeId>,
    /// The cost of each shape with all that is in it, and the children that it pays for.
    costs: AHashMap<ShapeId, (usize, Vec<ShapeId>)>,
}

impl<'a, 's> Trimmer<'a, 's> {
    pub(super) fn new(
        shapes: &'a Shapes<'s>,
        root: ShapeId,
        quantity: Quantity,
        dialect: &Dialect,
        references: References,
    ) -> Self {
        let root = shapes.resolve(root);
        let mut trimmer = Self {
            shapes,
            root,
            quantity,
            has_references: references != References::Never,
            has_maps: dialect.maps,
            open: AHashSet::new(),
            costs: AHashMap::new(),
        };
        trimmer.weigh(root);
        trimmer
    }

    pub(super) fn total(&self) -> usize {
        self.costs[&self.root].0
    }

    fn weigh(&mut self, id: ShapeId) {
        self.open.insert(id);
        let (mut cost, mut paid) = (own_cost(self.shapes, &self.shapes[id], self.quantity), Vec::new());
        let mut children = self.shapes[id].children();
        if let (Form::Object(object), false) = (&self.shapes[id].form, self.has_maps) {
            children.remove(object.properties.len());
        }
        for child in children {
            if self.open.contains(&child) {
                continue;
            } else if !self.costs.contains_key(&child) {
                self.weigh(child);
            } else if self.has_references {
                continue;
            }
            cost = cost.saturating_add(self.costs[&child].0);
            paid.push(child);
        }
        self.open.remove(&id);
        self.costs.insert(id, (cost, paid));
    }

    fn declared(&self, id: ShapeId) -> ShapeId {
        self.shapes[id].origin.unwrap_or(id)
    }

    /// Whether the shape is a part to cut: a container, or a union whose members have no schema of their own to show.
    fn is_part(&self, id: ShapeId) -> bool {
        let has_source = |id| self.shapes[self.declared(id)].source.is_some();
        match &self.shapes[id].form {
            Form::Array(_) | Form::Object(_) | Form::Pairs { .. } => self.shapes[id].origin.is_some() || has_source(id),
            Form::Union(union) => {
                let is_bare = |&member: &ShapeId| !has_source(member) && self.is_part(member);
                has_source(id) && union.members.iter().any(is_bare) && !self.shapes.kinds(id).meets(Kinds::STRING)
            }
            _ => false,
        }
    }

    /// The outermost parts inside `id`, each with what cutting it saves, largest first.
    fn parts(&self, id: ShapeId) -> Vec<(usize, ShapeId)> {
        let (mut parts, mut pending) = (Vec::new(), self.costs[&id].1.clone());
        let mut searched = AHashSet::new();
        while let Some(id) = pending.pop() {
            let (cost, children) = &self.costs[&id];
            let remains = match self.quantity {
                _ if !self.is_part(id) => {
                    pending.extend(searched.insert(id).then_some(children).into_iter().flatten());
                    continue;
                }
                Quantity::Bytes => string_bytes(&self.shapes[self.declared(id)]),
                quantity => usize::from(quantity == Quantity::Subschemas),
            };
            parts.extend((*cost > remains).then(|| (cost - remains, id)));
        }
        parts.sort_by_key(|&(saving, _)| std::cmp::Reverse(saving));
        parts
    }

    /// Declared shapes whose strings save `excess`, or as much as can be saved: the fewest, and then the smallest.
    pub(super) fn cuts(&self, mut excess: usize) -> Vec<ShapeId> {
        let (mut cuts, mut parts) = (Vec::new(), self.parts(self.root));
        loop {
            let mut rest = &parts[..];
            while let [(saving, largest), smaller @ ..] = rest
                && *saving < excess
            {
                cuts.push(self.declared(*largest));
                (excess, rest) = (excess - saving, smaller);
            }
            let Some(&(_, enough)) = rest.iter().rfind(|(saving, _)| *saving >= excess) else { return cuts };
            parts = self.parts(enough);
            let inside = parts.iter().fold(0usize, |all, (saving, _)| all.saturating_add(*saving));
            let has_own_parts =
                self.shapes[enough].origin.is_some() && !matches!(self.shapes[enough].form, Form::Union(_));
            if inside < excess || !has_own_parts {
                cuts.push(self.declared(enough));
                return cuts;
            }
        }
    }
}
