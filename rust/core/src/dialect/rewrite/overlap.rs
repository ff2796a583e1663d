//! Union members that one wire value could fit with different meanings.

use ahash::AHashSet;

use super::wrapper;
use crate::dialect::Trail;
use crate::shape::{Form, Kinds, Object, Presence, Shape, ShapeId, Shapes};

/// Wraps each such member in an object with a key of its own.
pub(super) fn separate_members(shapes: &mut Shapes<'_>, paths: &[(ShapeId, Vec<String>)], trail: &mut Trail<'_>) {
    let mut wrappers = AHashSet::new();
    // Wrapping turns members into objects, which can make an enclosing union ambiguous in turn.
    loop {
        let settled = wrappers.len();
        for (id, path) in paths {
            let Form::Union(union) = &shapes[*id].form else { continue };
            let mut members = union.members.clone();
            let ambiguous = ambiguous_members(shapes, &members);
            if ambiguous.is_empty() {
                continue;
            }
            trail.path.clone_from(path);
            trail.note(r#"members of the union would look alike, so each is sent as {"option_N": ...}"#);
            for (position, member) in members.iter_mut().enumerate() {
                // No other object may remain that a wrapper could be taken for.
                let needs_key = ambiguous.contains(&position) || shapes.kinds(*member).meets(Kinds::OBJECT);
                if needs_key && !wrappers.contains(member) {
                    *member = shapes.push(Shape::of(wrapper(format!("option_{}", position + 1), *member)));
                    wrappers.insert(*member);
                }
            }
            if let Form::Union(union) = &mut shapes[*id].form {
                union.members = members;
            }
            shapes.forget_kinds();
        }
        if wrappers.len() == settled {
            return;
        }
    }
}

fn ambiguous_members(shapes: &Shapes<'_>, members: &[ShapeId]) -> AHashSet<usize> {
    let mut ambiguous = AHashSet::new();
    let mut decodes = vec![None; members.len()];
    for (position, &left) in members.iter().enumerate() {
        for (earlier, &right) in members[..position].iter().enumerate() {
            let mut either_decodes = || {
                [position, earlier].iter().any(|&at| *decodes[at].get_or_insert_with(|| shapes.decodes(members[at])))
            };
            if shapes.kinds(left).meets(shapes.kinds(right)) && either_decodes() && clash(shapes, left, right) {
                ambiguous.extend([position, earlier]);
            }
        }
    }
    ambiguous
}

/// Whether some wire value might fit both shapes and decode differently. In doubt, yes.
fn clash(shapes: &Shapes<'_>, left: ShapeId, right: ShapeId) -> bool {
    const WORTH_PROVING: usize = 10_000;
    let mut seen = AHashSet::new();
    let mut pending = vec![(left, right)];
    while let Some((left, right)) = pending.pop() {
        let (left, right) = (shapes.resolve(left), shapes.resolve(right));
        if left == right || !seen.insert((left, right)) || shapes.disjoint(left, right) {
            continue;
        }
        let differs = match (&shapes[left].form, &shapes[right].form) {
            (Form::Union(union), _) => {
                pending.extend(union.members.iter().map(|&member| (member, right)));
                false
            }
            (_, Form::Union(_)) => {
                pending.push((right, left));
                false
            }
            (Form::Embedded(_), Form::Embedded(_)) => false,
            (Form::Pairs { value: left, .. }, Form::Pairs { value: right, .. }) => {
                pending.push((*left, *right));
                false
            }
            (Form::Array(left), Form::Array(right)) => {
                let at =
                    |array: &crate::shape::Array, position| array.prefix.get(position).copied().unwrap_or(array.rest);
                let positions = 0..=left.prefix.len().max(right.prefix.len());
                pending.extend(positions.map(|position| (at(left, position), at(right, position))));
                false
            }
            (Form::Object(left), Form::Object(right)) => {
                pending.push((left.rest, right.rest));
                left.assembly != right.assembly
                    || keys_differ(shapes, left, right, &mut pending)
                    || keys_differ(shapes, right, left, &mut pending)
            }
            (Form::Choice(left), Form::Choice(right)) => left
                .iter()
                .any(|left| right.iter().any(|right| left.wire() == right.wire() && left.declared != right.declared)),
            _ => shapes.decodes(left) || shapes.decodes(right),
        };
        if differs || seen.len() > WORTH_PROVING {
            return true;
        }
    }
    false
}

/// Whether a key of `own` means something else in `other`. The shapes of shared keys go to `pending`.
fn keys_differ(
    shapes: &Shapes<'_>,
    own: &Object<'_>,
    other: &Object<'_>,
    pending: &mut Vec<(ShapeId, ShapeId)>,
) -> bool {
    own.properties.iter().any(|property| {
        let drops_null = property.presence == Presence::NullIsAbsent;
        let Some(theirs) = other.on_wire(property.wire_name()) else {
            pending.push((property.shape, other.rest));
            return !shapes.is_never(other.rest) && (drops_null || property.renamed.is_some());
        };
        pending.push((property.shape, theirs.shape));
        property.name != theirs.name
            || (drops_null && theirs.presence != Presence::NullIsAbsent && shapes.takes_null(theirs))
    })
}
