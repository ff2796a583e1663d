//! Rules that the `jsonschema` crate judges, on the decoded value.

use super::{Discard, Json, Mode, Output, Run, Step, Stop};
use crate::issue::Issue;
use crate::json::Input;
use crate::plan::{Node, Ruled};

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn ruled<O: Output>(&mut self, ruled: &'p Ruled, at: &I::Value, out: &mut O) -> Step<O::Value> {
        if self.mode.proven || self.mode.trusting {
            return self.outlined(&ruled.inner, at, out);
        }
        self.check_size::<O>(at)?;
        let json = self.outlined(&ruled.inner, at, &mut Json(self.plan))?;
        let broken = ruled.rules.iter().filter(|rule| !rule.fallback.accepts(&json));
        match broken.map(|rule| self.invalid(1, || Issue::new(rule.code, &rule.message)).0).sum() {
            0 => match O::adopt(json) {
                Some(value) => Ok(value),
                None => self.in_mode(Mode { proven: true, ..self.mode }, |run| run.outlined(&ruled.inner, at, out)),
            },
            distance => Err(Stop(distance)),
        }
    }

    /// Shared references in parsed data can stand for a tree that would not fit in memory, so it is walked first.
    pub(super) fn check_size<O: Output>(&mut self, at: &I::Value) -> Step<()> {
        if !I::IS_PARSED || O::IS_TREE {
            return Ok(());
        }
        let mode = Mode { muted: true, ..Mode::default() };
        match self.in_mode(mode, |run| run.outlined(&Node::Any, at, &mut Discard)) {
            Err(Stop::FATAL) => Err(Stop::FATAL),
            _ => Ok(()),
        }
    }
}
