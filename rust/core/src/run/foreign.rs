//! Values that belong to another library, such as Pydantic.
//!
//! Where the schema says exactly what the library would build, a direct run builds it here. A direct run takes only
//! values that have one reading, and leaves every coercion and every error to the library.

use super::written::Written;
use super::{Discard, Mode, Output, Run, Step};
use crate::json::Input;
use crate::plan::{Foreign, Node};

impl<'p, I: Input> Run<'p, I> {
    #[inline]
    pub(super) fn foreign<O: Output>(&mut self, foreign: &'p Foreign, at: &I::Value, out: &mut O) -> Step<O::Value> {
        self.decoded = true;
        if !O::IS_HOST {
            let inner = &foreign.inner;
            return if self.mode.defers { self.on_trust(inner, at, out) } else { self.outlined(inner, at, out) };
        }
        if foreign.is_direct {
            self.is_direct = true;
            let built = self.attempt(&foreign.inner, at, out);
            self.is_direct = false;
            if let Some(value) = built? {
                return Ok(value);
            }
        }
        self.hand_over(foreign, at, out)
    }

    /// Gives the library the declared form as JSON: the text as it came, unless something in it had to be decoded.
    #[inline(never)]
    fn hand_over<O: Output>(&mut self, foreign: &'p Foreign, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let Foreign { inner, hook, .. } = foreign;
        let mut is_as_written = false;
        if !I::IS_PARSED {
            self.decoded = false;
            let checked = self.on_trust(inner, at, &mut Discard);
            is_as_written = !std::mem::replace(&mut self.decoded, true);
            checked?;
        }
        let verdict = match self.input.source().filter(|_| is_as_written) {
            Some(text) => out.consult(*hook, &text[self.input.identity(at)..self.input.position()]),
            None => {
                let text = self.on_trust(inner, at, &mut Written(self.plan))?;
                out.consult(*hook, &text)
            }
        };
        verdict.map_err(|rejection| self.rejected(rejection, Some(inner), at))
    }

    fn on_trust<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        self.in_mode(Mode { trusting: true, ..self.mode }, |run| {
            run.outlined(node, at, out).or_else(|stop| run.recover(stop, node, at, out))
        })
    }

    /// True if building may run the user's code, which must see only values that are known to be valid, and only once.
    #[inline]
    pub(super) fn runs_user_code<O: Output>(&self) -> bool {
        O::IS_HOST && self.plan.calls_host && !self.is_direct
    }
}
