//! Rules that the `jsonschema` crate judges, on the decoded value.

use super::{Json, Mode, Output, Run, Step, Stop};
use crate::issue::Issue;
use crate::json::Input;
use crate::plan::Judged;

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn judged<O: Output>(&mut self, judged: &'p Judged, at: &I::Value, out: &mut O) -> Step<O::Value> {
        if self.mode.proven || self.mode.trusting {
            return self.outlined(&judged.inner, at, out);
        }
        let json = self.outlined(&judged.inner, at, &mut Json(self.plan))?;
        let broken = judged.rules.iter().filter(|rule| !rule.judge.accepts(&json));
        match broken.map(|rule| self.invalid(1, || Issue::new(rule.code, &rule.message)).0).sum() {
            0 => match O::adopt(json) {
                Some(value) => Ok(value),
                None => self.in_mode(Mode { proven: true, ..self.mode }, |run| run.outlined(&judged.inner, at, out)),
            },
            distance => Err(Stop(distance)),
        }
    }
}
