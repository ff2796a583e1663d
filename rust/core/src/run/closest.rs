//! Which member of a union reads a value: the first that fits, or else the one that the value was meant for.

use ahash::AHashSet;

use super::{Discard, Mode, Run, Step, Stop};
use crate::json::{Input, Kind};
use crate::plan::{Node, Object, Plan, Union};

/// What trying the members of a union found.
#[derive(Clone, Copy)]
pub(super) struct Verdict {
    /// The first that fits, or else the closest.
    pub member: usize,
    pub distance: usize,
    /// It does not fit, but has nothing that would keep it from another library, which may coerce it.
    pub passes_on_trust: bool,
    pub end: usize,
    pub decoded: bool,
}

/// The union, the value, and how it was read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct VerdictKey {
    union: usize,
    value: usize,
    lax: bool,
    trusting: bool,
}

/// The objects that a member of a union may be.
fn objects_of<'p>(plan: &'p Plan, member: &'p Node) -> Vec<&'p Object> {
    let objects = alternatives(plan, member).into_iter().filter_map(|node| match node {
        Node::Object(object) => Some(&**object),
        _ => None,
    });
    objects.collect()
}

/// Whether `node` takes only listed values, as a tag does.
fn is_tag(plan: &Plan, node: &Node) -> bool {
    alternatives(plan, node).iter().all(|node| matches!(node, Node::Choice(_) | Node::Null))
}

/// The nodes that may read a value of `node`, behind its references and unions.
fn alternatives<'p>(plan: &'p Plan, node: &'p Node) -> Vec<&'p Node> {
    let mut found = Vec::new();
    let mut seen = AHashSet::new();
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        match (node, plan.inner(node)) {
            (Node::Ref(slot), _) if !seen.insert(slot) => {}
            (Node::Union(union), _) => pending.extend(&union.members),
            (_, Some(inner)) => pending.push(inner),
            (_, None) => found.push(node),
        }
    }
    found
}

impl<'p, I: Input> Run<'p, I> {
    /// Laxness never touches a value that some member accepts as it is. The flag says whether it was needed.
    pub(super) fn best_verdict(&mut self, union: &'p Union, at: &I::Value) -> Step<(Verdict, bool)> {
        let strict = self.verdict(union, at, false)?;
        if strict.distance == 0 || !self.mode.lax {
            return Ok((strict, false));
        }
        Ok((self.verdict(union, at, true)?, true))
    }

    fn verdict(&mut self, union: &'p Union, at: &I::Value, lax: bool) -> Step<Verdict> {
        let key = self.verdict_key(union, at, lax);
        if let Some(&verdict) = self.trials.memory.as_ref().and_then(|memory| memory.verdicts.get(&key)) {
            return Ok(verdict);
        }
        let decoded_before = std::mem::take(&mut self.decoded);
        let candidates = &union.by_kind[self.input.kind(at) as usize];
        for &member in candidates.iter().filter(|_| !lax) {
            if self.fits(&union.members[member], at)? {
                let verdict = self.verdict_here(member, 0);
                self.decoded = decoded_before;
                return Ok(verdict);
            }
        }
        let closest = self.closest(union, at, lax)?;
        self.decoded = decoded_before;
        self.remember(union, at, lax, closest);
        Ok(closest)
    }

    /// A tag counts first, then whether another library could take the value, and last how much is wrong with it.
    fn closest(&mut self, union: &'p Union, at: &I::Value, lax: bool) -> Step<Verdict> {
        let mode = Mode { muted: true, lax, ..Mode::default() };
        let mut verdicts = Vec::new();
        for &member in &union.by_kind[self.input.kind(at) as usize] {
            let verdict = self.weigh(union, member, at, mode)?;
            if verdict.distance == 0 {
                return Ok(verdict);
            }
            verdicts.push(verdict);
        }
        if self.input.kind(at) == Kind::Object {
            self.drop_wrong_tags(union, at, &mut verdicts)?;
        }
        verdicts.sort_by_key(|verdict| verdict.distance);
        let trusting = self.mode.trusting;
        for verdict in verdicts.iter().filter(|_| trusting) {
            let trusted = self.weigh(union, verdict.member, at, Mode { trusting: true, ..mode })?;
            if trusted.distance == 0 {
                return Ok(Verdict { distance: verdict.distance, passes_on_trust: true, ..trusted });
            }
        }
        Ok(verdicts.first().copied().unwrap_or_else(|| self.verdict_here(0, usize::MAX)))
    }

    /// Reads the whole value as one member.
    fn weigh(&mut self, union: &'p Union, member: usize, at: &I::Value, mode: Mode) -> Step<Verdict> {
        self.decoded = false;
        let distance = match self.in_mode(mode, |run| run.outlined(&union.members[member], at, &mut Discard)) {
            Ok(()) => 0,
            Err(Stop::FATAL) => return Err(Stop::FATAL),
            Err(Stop(distance)) => distance,
        };
        Ok(self.verdict_here(member, distance))
    }

    fn verdict_here(&self, member: usize, distance: usize) -> Verdict {
        Verdict { member, distance, passes_on_trust: false, end: self.input.position(), decoded: self.decoded }
    }

    /// Drops each member that refuses a tag which another member takes, unless none would be left.
    fn drop_wrong_tags(&mut self, union: &'p Union, at: &I::Value, verdicts: &mut Vec<Verdict>) -> Step<()> {
        let mut taken = AHashSet::new();
        // For each member, and each object that it may be, the keys whose values it refuses.
        let mut refused = Vec::new();
        for verdict in verdicts.iter() {
            let objects = objects_of(self.plan, &union.members[verdict.member]);
            let by_object = objects.into_iter().map(|object| self.refused_tags(object, at, &mut taken));
            refused.push(by_object.collect::<Step<Vec<_>>>()?);
        }
        let is_ruled_out = |by_object: &[Vec<&str>]| {
            !by_object.is_empty() && by_object.iter().all(|keys| keys.iter().any(|key| taken.contains(key)))
        };
        if !refused.iter().all(|by_object| is_ruled_out(by_object)) {
            let mut refused = refused.iter();
            verdicts.retain(|_| refused.next().is_none_or(|by_object| !is_ruled_out(by_object)));
        }
        Ok(())
    }

    /// The keys of the tags of `object` that have another value at `at`. Those that it takes go into `taken`.
    fn refused_tags(&mut self, object: &'p Object, at: &I::Value, taken: &mut AHashSet<&'p str>) -> Step<Vec<&'p str>> {
        let plan = self.plan;
        let mut refused = Vec::new();
        for field in object.fields.iter().filter(|field| is_tag(plan, &field.node)) {
            // A null may stand for an absent key.
            let value = self.find_member(at, &field.key)?.filter(|value| self.input.kind(value) != Kind::Null);
            let Some(value) = value else { continue };
            if self.fits(&field.node, &value)? {
                taken.insert(field.key.name());
            } else {
                refused.push(field.key.name());
            }
        }
        Ok(refused)
    }

    fn verdict_key(&self, union: &Union, at: &I::Value, lax: bool) -> VerdictKey {
        let union = std::ptr::from_ref(union).addr();
        VerdictKey { union, value: self.input.identity(at), lax, trusting: self.mode.trusting }
    }

    /// Keeps the verdict for as long as an outer union or rule may ask again.
    pub(super) fn remember(&mut self, union: &Union, at: &I::Value, lax: bool, verdict: Verdict) {
        if self.trials.open > 1 {
            let key = self.verdict_key(union, at, lax);
            self.trials.memory.get_or_insert_default().verdicts.insert(key, verdict);
        }
    }
}
