//! Union members that one wire value could fit with different meanings.

use ahash::AHashSet;

use super::{Site, wrapper};
use crate::dialect::Trail;
use crate::limits;
use crate::shape::{Form, Kinds, Object, Presence, Shape, ShapeId, Shapes};

/// Wraps each such member in an object with a key of its own.
pub(super) fn separate_members(shapes: &mut Shapes<'_>, sites: &[Site], trail: &mut Trail<'_>) {
    let (mut wrappers, mut steps) = (AHashSet::new(), limits::PROOF_STEPS);
    // Wrapping turns members into objects, which can make an enclosing union ambiguous in turn.
    loop {
        let (settled, mut proofs) = (wrappers.len(), Proofs { apart: AHashSet::new(), steps });
        for site in sites {
            let Form::Union(union) = &shapes[site.id].form else { continue };
            let mut members = union.members.clone();
            let needs_key = proofs.need_keys(shapes, &members, site.is_combined);
            let before = wrappers.len();
            for (position, member) in members.iter_mut().enumerate() {
                if needs_key[position] && !wrappers.contains(member) {
                    *member = shapes.push(Shape::of(wrapper(format!("option_{}", position + 1), *member)));
                    wrappers.insert(*member);
                }
            }
            if let (true, Form::Union(union)) = (wrappers.len() > before, &mut shapes[site.id].form) {
                union.members = members;
                shapes[site.id].kinds.set(None);
                site.note(
                    trail,
                    None,
                    r#"members of the union would look alike, so each is sent as {"option_N": ...}"#,
                );
            }
        }
        if wrappers.len() == settled {
            return;
        }
        steps = proofs.steps;
        shapes.forget();
    }
}

struct Proofs {
    /// Pairs of shapes that are known not to clash.
    apart: AHashSet<(ShapeId, ShapeId)>,
    /// Once none are left, members that might clash are taken to.
    steps: usize,
}

impl Proofs {
    fn need_keys(&mut self, shapes: &Shapes<'_>, members: &[ShapeId], is_combined: bool) -> Vec<bool> {
        let (mut is_ambiguous, mut needs_key) = (false, vec![false; members.len()]);
        let decoding: Vec<_> = (0..members.len()).filter(|&at| shapes.decodes(members[at])).collect();
        for &position in &decoding {
            let others = (0..members.len()).filter(|&other| other < position || !shapes.decodes(members[other]));
            for other in others {
                let (left, right) = (members[position], members[other]);
                self.steps = self.steps.saturating_sub(1);
                if self.steps == 0 {
                    return vec![true; members.len()];
                }
                if !shapes.kinds(left).meets(shapes.kinds(right))
                    || (needs_key[position] && needs_key[other])
                    || !clash(shapes, left, right, self)
                {
                    continue;
                }
                // The combining member gives way, so that the others keep their form.
                if is_combined && position.max(other) == members.len() - 1 {
                    needs_key[members.len() - 1] = true;
                } else {
                    (is_ambiguous, needs_key[position], needs_key[other]) = (true, true, true);
                }
            }
        }
        // No other object may remain that a wrapper could be taken for.
        let is_object = |member: ShapeId| is_ambiguous && shapes.kinds(member).meets(Kinds::OBJECT);
        needs_key.into_iter().zip(members).map(|(needs_key, &member)| needs_key || is_object(member)).collect()
    }
}

/// Whether some wire value might fit both shapes and decode differently. In doubt, yes.
fn clash(shapes: &Shapes<'_>, left: ShapeId, right: ShapeId, proofs: &mut Proofs) -> bool {
    /// A pair costs as much as this many comparisons of keys.
    const PAIR: usize = 16;
    let mut seen = AHashSet::new();
    let mut pending = vec![(left, right)];
    while let Some((left, right)) = pending.pop() {
        let (left, right) = (shapes.resolve(left), shapes.resolve(right));
        proofs.steps = proofs.steps.saturating_sub(PAIR);
        if left == right || proofs.apart.contains(&(left, right)) || seen.contains(&(left, right)) {
            continue;
        }
        proofs.steps = proofs.steps.saturating_sub(shapes.breadth(left) * shapes.breadth(right));
        if proofs.steps == 0 {
            return true;
        } else if shapes.disjoint(left, right) {
            continue;
        }
        seen.insert((left, right));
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
        if differs {
            return true;
        }
    }
    proofs.apart.extend(seen);
    false
}

/// Whether a key of `own` means something else in `other`. The shapes of shared keys go to `pending`.
fn keys_differ(
    shapes: &Shapes<'_>,
    own: &Object<'_>,
    other: &Object<'_>,
    pending: &mut Vec<(ShapeId, ShapeId)>,
) -> bool {
    match (&own.overflow, &other.overflow) {
        (Some((key, _)), _) if other.on_wire(key).is_some() => return true,
        (Some((key, own)), Some((their_key, theirs))) if key == their_key => pending.push((*own, *theirs)),
        _ => {}
    }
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
