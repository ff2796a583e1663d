//! Values that belong to another library, such as Pydantic.
//!
//! Where the schema says exactly what the library would build, a direct run builds it here. It takes only values in
//! their declared form, and leaves every coercion and every error to the library.
//!
//! A direct run has no effects. Whatever needs the user's code or the library waits in the host's *steps*, which start
//! once the whole value has been accepted. So a value that is handed over after all runs nothing twice.

use super::written::Written;
use super::{Discard, Mode, Output, Run, Step, Stop};
use crate::json::{Input, Str};
use crate::plan::{Foreign, Hook, Node};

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
            match (built?, foreign.steps) {
                (Some(value), None) => return Ok(value),
                (Some(value), Some(steps)) => return self.take_steps(foreign, steps, value, at, out),
                (None, _) => {}
            }
        }
        self.hand_over(foreign, at, out)
    }

    /// Has the host finish `value`, which a direct run has built.
    #[inline(never)]
    fn take_steps<O: Output>(
        &mut self,
        foreign: &'p Foreign,
        steps: Hook,
        value: O::Value,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        let inner = &foreign.inner;
        let text = || self.with_declared_text(inner, at, str::to_owned).ok();
        let finished = out.take_steps(steps, foreign.hook, value, text);
        finished.map_err(|rejection| self.rejected(rejection, Some(inner), at))
    }

    /// Leaves the whole value to the library.
    #[inline(never)]
    fn hand_over<O: Output>(&mut self, foreign: &'p Foreign, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let inner = &foreign.inner;
        let verdict = self.with_declared_text(inner, at, |text| out.consult(foreign.hook, text))?;
        verdict.map_err(|rejection| self.rejected(rejection, Some(inner), at))
    }

    /// Gives `take` the declared form as JSON: the text as it came, unless something in it had to be decoded.
    fn with_declared_text<T>(&mut self, node: &'p Node, at: &I::Value, take: impl FnOnce(&str) -> T) -> Step<T> {
        if !I::IS_PARSED {
            self.decoded = false;
            let checked = self.on_trust(node, at, &mut Discard);
            let was_decoded = std::mem::replace(&mut self.decoded, true);
            checked?;
            if !was_decoded && let Some(text) = self.text_since(at) {
                return Ok(take(text));
            }
        }
        let text = self.on_trust(node, at, &mut Written(self.plan))?;
        Ok(take(&text))
    }

    /// A field that only the library can build. A direct run checks it, and keeps its JSON for a later step.
    #[inline(never)]
    pub(super) fn part<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        if !(O::IS_HOST && self.is_direct) {
            return self.outlined(node, at, out);
        }
        self.outside_direct_run(|run| {
            run.decoded = false;
            if !run.fits(node, at)? {
                return Err(Stop(1));
            }
            let was_decoded = std::mem::replace(&mut run.decoded, true);
            if !was_decoded && let Some(text) = run.text_since(at) {
                return Ok(out.string(Str::new(text))?);
            }
            // The value has been checked, so only decoding is left.
            let decoder = if was_decoded { node } else { &Node::Any };
            let text = run.in_mode(Mode::default(), |run| run.on_trust(decoder, at, &mut Written(run.plan)))?;
            Ok(out.string(Str::new(&text))?)
        })
    }

    /// The source of the value that has just been read, if the input is text.
    fn text_since(&self, at: &I::Value) -> Option<&str> {
        let text = self.input.source()?;
        Some(&text[self.input.identity(at)..self.input.position()])
    }

    /// For reading that builds nothing of the library's, and so need not stop at a value with two readings.
    #[inline]
    pub(super) fn outside_direct_run<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let was_direct = std::mem::take(&mut self.is_direct);
        let result = action(self);
        self.is_direct = was_direct;
        result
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
