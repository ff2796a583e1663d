//! Where recursion closes, for a dialect without references.
//!
//! Following every path until it meets itself would take exponential time and space. So each definition is written
//! only at its shortest distance from where the cycle is entered, and is cut wherever it is reached later.

use std::collections::VecDeque;
use std::rc::Rc;

use ahash::{AHashMap, AHashSet};

use crate::dialect::graph;
use crate::shape::{Form, ShapeId, Shapes};

/// The cycles of the declared shapes.
#[derive(Default)]
pub(in crate::dialect) struct Cycles(Vec<Option<usize>>);

/// The shapes that a rewrite goes on to.
fn followed(shapes: &Shapes<'_>, id: ShapeId) -> Vec<ShapeId> {
    let mut children = shapes[id].children();
    if let Form::Object(object) = &shapes[id].form {
        children.extend(object.conditional.iter().map(|property| property.shape).chain(object.implied_rest));
    }
    children
}

fn is_container(form: &Form<'_>) -> bool {
    matches!(form, Form::Array(_) | Form::Object(_))
}

impl Cycles {
    pub(in crate::dialect) fn of(shapes: &Shapes<'_>) -> Self {
        let ids: Vec<_> = shapes.ids().collect();
        if ids.iter().all(|&id| shapes[id].name.is_none()) {
            return Self::default();
        }
        let groups = graph::cycles(ids.len(), |at| followed(shapes, ids[at]).into_iter().map(ShapeId::index).collect());
        Self(if groups.iter().any(Option::is_some) { groups } else { Vec::new() })
    }

    pub(super) fn group(&self, id: ShapeId) -> Option<usize> {
        self.0.get(id.index()).copied().flatten()
    }
}

/// One way into one or more cycles.
struct Entry<'s> {
    first: ShapeId,
    /// What applies to the value of `first` itself.
    in_place: AHashSet<ShapeId>,
    /// By definition, the fewest containers between `first` and it.
    levels: AHashMap<&'s str, usize>,
}

/// Where a rewrite stands in a cycle.
#[derive(Clone)]
pub(super) struct Position<'s> {
    entry: Rc<Entry<'s>>,
    /// The containers since the entry, and the cycle of the latest.
    level: usize,
    group: Option<usize>,
}

impl Position<'_> {
    pub(super) fn entry(&self) -> ShapeId {
        self.entry.first
    }
}

pub(super) struct Recursion<'a, 's> {
    pub cycles: &'a Cycles,
    entries: AHashMap<ShapeId, Option<Rc<Entry<'s>>>>,
    pub position: Option<Position<'s>>,
    /// Shapes visited, to map entries or to be rewritten inside one.
    pub work: usize,
}

impl<'a, 's> Recursion<'a, 's> {
    pub(super) fn new(cycles: &'a Cycles) -> Self {
        Self { cycles, entries: AHashMap::new(), position: None, work: 0 }
    }

    /// Whether going on to `id` stays in the cycle at hand. A shape that the rewrite made belongs where it was made.
    fn stays(&self, id: ShapeId) -> bool {
        self.position.as_ref().is_some_and(|position| match position.level {
            _ if id.index() >= self.cycles.0.len() => true,
            0 => position.entry.in_place.contains(&id),
            _ => position.group.is_some() && self.cycles.group(id) == position.group,
        })
    }

    /// The name of the definition behind `id`, if it has been written nearer to the entry.
    pub(super) fn closes(&self, shapes: &Shapes<'s>, id: ShapeId) -> Option<&'s str> {
        let position = self.position.as_ref().filter(|_| self.stays(id))?;
        shapes[id].name.filter(|name| position.entry.levels.get(name).is_none_or(|&level| level < position.level))
    }

    /// Moves on to the parts of `id`. The result is the position to return to.
    pub(super) fn enter(&mut self, shapes: &Shapes<'s>, id: ShapeId) -> Option<Position<'s>> {
        let outer = self.position.clone();
        if !self.stays(id) {
            self.position = self.entry(shapes, id).map(|entry| Position { entry, level: 0, group: None });
        }
        if let Some(position) = &mut self.position {
            self.work += 1;
            if is_container(&shapes[id].form) {
                position.level += 1;
                position.group = if id.index() < self.cycles.0.len() { self.cycles.group(id) } else { position.group };
            }
        }
        outer
    }

    fn entry(&mut self, shapes: &Shapes<'s>, first: ShapeId) -> Option<Rc<Entry<'s>>> {
        if self.cycles.0.is_empty() || (is_container(&shapes[first].form) && self.cycles.group(first).is_none()) {
            return None;
        }
        if let Some(known) = self.entries.get(&first) {
            return known.clone();
        }
        let (mut in_place, mut levels, mut seen) = (AHashSet::new(), AHashMap::new(), AHashSet::new());
        let (mut pending, mut definitions) = (VecDeque::from([(first, 0)]), 0);
        while let Some((id, level)) = pending.pop_front() {
            if !seen.insert(id) {
                continue;
            }
            let group = self.cycles.group(id);
            in_place.extend((level == 0).then_some(id));
            definitions += usize::from(group.is_some() && shapes[id].name.is_some());
            if shapes[id].name.is_some_and(|name| *levels.entry(name).or_insert(level) < level) {
                continue;
            }
            let is_on_cycle = |child: &ShapeId| group.is_some() && self.cycles.group(*child) == group;
            let children = followed(shapes, id).into_iter();
            if is_container(&shapes[id].form) {
                pending.extend(children.filter(is_on_cycle).map(|child| (child, level + 1)));
            } else {
                children
                    .filter(|child| level == 0 || is_on_cycle(child))
                    .for_each(|child| pending.push_front((child, level)));
            }
        }
        let entry = (definitions > 0).then(|| Rc::new(Entry { first, in_place, levels }));
        self.work += if entry.is_some() { seen.len() } else { 0 };
        self.entries.insert(first, entry.clone());
        entry
    }
}
