//! Unions: by the kind of the value, else by its tag, else by trying each member.

use super::closest::Verdict;
use super::{Mode, Output, Run, Step, Stop, issues};
use crate::json::{Input, Kind};
use crate::plan::{Node, Tag, Union};

enum Tried<'p, V> {
    /// With the members that were not tried.
    Fit(V, &'p [usize]),
    NoneFits,
    Undecided,
}

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn union<O: Output>(
        &mut self,
        node: &'p Node,
        union: &'p Union,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        let kind = self.input.kind(at);
        match (&union.by_kind[kind as usize][..], &union.tag) {
            ([], _) => Err(self.mismatch(node, at)),
            (_, Some(tag)) if kind == Kind::Object && !self.mode.lax && !self.mode.trusting => {
                match self.tagged(tag, at) {
                    Ok(member) => self.outlined(&union.members[member], at, out),
                    Err(stop) if stop == Stop::FATAL || self.mode.hasty => Err(stop),
                    Err(stop) => Err(self.skip(at).err().unwrap_or(stop)),
                }
            }
            _ => self.remembering(|run| run.first_fit(union, at, out)),
        }
    }

    fn tagged(&mut self, tag: &Tag, at: &I::Value) -> Step<usize> {
        self.enter()?;
        let member = match self.find_member(at, &tag.key)? {
            Some(value) => self.chosen(&tag.choices, &value),
            None => Err(self.invalid(3, || issues::missing_tag(&tag.choices))),
        };
        if let Err(stop) = member {
            self.blame(stop, || crate::issue::Segment::Key(tag.key.name().into()))?;
        }
        self.depth -= 1;
        member.map(|member| member as usize)
    }

    fn first_fit<O: Output>(&mut self, union: &'p Union, at: &I::Value, out: &mut O) -> Step<O::Value> {
        match self.try_members(union, at, out)? {
            Tried::Fit(value, _) => Ok(value),
            Tried::NoneFits if self.mode.hasty => Err(Stop(1)),
            _ => self.best_fit(union, at, out),
        }
    }

    /// Builds each member in turn until one fits, where that runs none of the host's code and wastes little.
    #[inline]
    fn try_members<O: Output>(&mut self, union: &'p Union, at: &I::Value, out: &mut O) -> Step<Tried<'p, O::Value>> {
        if self.mode.trusting || self.runs_user_code::<O>() {
            return Ok(Tried::Undecided);
        }
        self.trials.unions += 1;
        let mut candidates = &union.by_kind[self.input.kind(at) as usize][..];
        while let [member, later @ ..] = candidates {
            if self.trials.is_wary && O::NOTHING.is_none() {
                return Ok(Tried::Undecided);
            }
            let unions = self.trials.unions;
            if let Some(value) = self.attempt(&union.members[*member], at, out)? {
                return Ok(Tried::Fit(value, later));
            }
            self.trials.is_wary |= O::NOTHING.is_none() && self.trials.unions > unions;
            candidates = later;
        }
        Ok(Tried::NoneFits)
    }

    /// The value of a `oneOf`, where it is quickly seen to fit just one member.
    #[inline(never)]
    pub(super) fn only_fit<O: Output>(
        &mut self,
        union: &'p Union,
        at: &I::Value,
        out: &mut O,
    ) -> Step<Option<O::Value>> {
        let (value, later) = match self.try_members(union, at, out)? {
            Tried::Fit(value, later) => (value, later),
            Tried::NoneFits if self.mode.hasty => return Err(Stop(1)),
            _ => return Ok(None),
        };
        let end = self.input.position();
        for &member in later {
            if self.also_fits(&union.members[member], at)? {
                self.trials.is_wary = true;
                return if self.mode.hasty { Err(Stop(1)) } else { Ok(None) };
            }
        }
        self.input.resume(end);
        Ok(Some(value))
    }

    #[inline(never)]
    fn best_fit<O: Output>(&mut self, union: &'p Union, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let (verdict, lax) = self.best_verdict(union, at)?;
        let fits = verdict.distance == 0;
        let passes = fits || verdict.passes_on_trust;
        if passes && let Some(nothing) = O::NOTHING {
            self.input.resume(verdict.end);
            self.decoded |= verdict.decoded;
            return Ok(nothing);
        }
        if !passes && self.mode.muted {
            self.input.resume(verdict.end);
            return Err(Stop(verdict.distance));
        }
        let mut mode = Mode { lax, proven: fits, ..self.mode };
        if mode.trusting && union.shadowed.unbounded_shr(verdict.member as u32) & 1 == 1 {
            mode.keeps_nulls_at = self.depth as u8 + 1;
        }
        let result = self.in_mode(mode, |run| run.outlined(&union.members[verdict.member], at, out));
        match result {
            Err(stop) if O::IS_HOST && fits && stop != Stop::FATAL => self.later_fit(union, verdict, lax, at, out),
            result => result,
        }
    }

    /// The host's own code has rejected the member that the schema chose. Its issues stand unless a later one fits.
    #[cold]
    fn later_fit<O: Output>(
        &mut self,
        union: &'p Union,
        rejected: Verdict,
        lax: bool,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        let issues = self.issues.split_off(self.recent());
        let mode = Mode { muted: true, lax, ..Mode::default() };
        let candidates = &union.by_kind[self.input.kind(at) as usize];
        for &member in candidates.iter().filter(|&&member| member > rejected.member) {
            match self.in_mode(mode, |run| run.outlined(&union.members[member], at, out)) {
                Ok(value) => {
                    self.remember(union, at, lax, Verdict { member, ..rejected });
                    return Ok(value);
                }
                Err(Stop::FATAL) => return Err(Stop::FATAL),
                Err(_) => {}
            }
        }
        self.remember(union, at, lax, Verdict { distance: 1, ..rejected });
        self.issues.extend(issues);
        Err(Stop(1))
    }

    /// The member that reads the value at `at`.
    pub(super) fn member_for(&mut self, union: &'p Union, at: &I::Value) -> Step<&'p Node> {
        let verdict = self.remembering(|run| run.best_verdict(union, at));
        Ok(&union.members[verdict?.0.member])
    }
}
