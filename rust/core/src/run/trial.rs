//! Trials: whether a value fits a node, answered at the first thing that is wrong.

use ahash::AHashMap;

use super::closest::{Verdict, VerdictKey};
use super::rare::Rare;
use super::{Discard, Mode, Output, Run, Step, Stop};
use crate::json::Input;
use crate::plan::Node;

/// A trial is remembered if it followed this many references. Cheaper ones are faster to repeat.
const WORTH_REMEMBERING: usize = 16;

/// Under a union or a rule, the same value meets the same node again and again. Without a memory, time would double
/// with each level.
#[derive(Default)]
pub(super) struct Trials {
    /// Unions and rules that are being tried.
    pub open: usize,
    references: usize,
    /// How many unions have tried their members.
    pub unions: usize,
    /// Something costly was built for a member that did not fit. From here on, members are tried before they are built.
    pub is_wary: bool,
    pub memory: Rare<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    pub verdicts: AHashMap<VerdictKey, Verdict>,
    /// By shared node and value: where a value that fits ends, and whether it was decoded.
    fits: AHashMap<(usize, usize), Option<(usize, bool)>>,
}

impl<'p, I: Input> Run<'p, I> {
    /// What is learnt in `action` is kept until the outermost such call returns.
    #[inline]
    pub(super) fn remembering<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        self.trials.open += 1;
        let result = action(self);
        self.trials.open -= 1;
        if self.trials.open == 0 {
            (self.trials.memory, self.trials.is_wary) = Default::default();
        }
        result
    }

    /// The value, if it fits as it is. If not, the input is left somewhere inside it.
    #[inline(always)]
    pub(super) fn attempt<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<Option<O::Value>> {
        let before = (self.depth, self.decoded);
        match self.in_mode(
            Mode { muted: true, hasty: true, allows_repeats: self.mode.allows_repeats, ..Mode::default() },
            |run| run.outlined(node, at, out),
        ) {
            Ok(value) => Ok(Some(value)),
            Err(Stop::FATAL) => Err(Stop::FATAL),
            Err(_) => {
                (self.depth, self.decoded) = before;
                Ok(None)
            }
        }
    }

    pub(super) fn fits(&mut self, node: &'p Node, at: &I::Value) -> Step<bool> {
        Ok(self.attempt(node, at, &mut Discard)?.is_some())
    }

    /// Likewise, for a value that has been read before, so that its keys are known to differ.
    pub(super) fn also_fits(&mut self, node: &'p Node, at: &I::Value) -> Step<bool> {
        let decoded = self.decoded;
        let fits = self.in_mode(Mode { allows_repeats: true, ..self.mode }, |run| run.fits(node, at));
        self.decoded = decoded;
        fits
    }

    /// Follows a reference inside a trial.
    #[inline(never)]
    pub(super) fn try_shared(&mut self, slot: usize, at: &I::Value) -> Step<()> {
        let key = (slot, self.input.identity(at));
        if let Some(&known) = self.trials.memory.as_ref().and_then(|memory| memory.fits.get(&key)) {
            let (end, decoded) = known.ok_or(Stop(1))?;
            self.input.resume(end);
            self.decoded |= decoded;
            return Ok(());
        }
        let (references, decoded) = (self.trials.references, std::mem::take(&mut self.decoded));
        self.trials.references += 1;
        let result = self.outlined(&self.plan.shared[slot], at, &mut Discard);
        if self.trials.references - references >= WORTH_REMEMBERING {
            let known = result.ok().map(|()| (self.input.position(), self.decoded));
            self.trials.memory.get_or_insert_default().fits.insert(key, known);
        }
        self.decoded |= decoded;
        result
    }
}
