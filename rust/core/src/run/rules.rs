//! Rules, tested on the input itself once a node has read it. A value that was decoded is tested in its declared form.

use serde_json::Value;
use smallvec::SmallVec;

use super::digest::Digest;
use super::{Discard, Json, Mode, Output, Run, Step, Stop, issues, read};
use crate::issue::Issue;
use crate::json::{Input, Kind, Next, Number, Reader, Str};
use crate::plan::{Divisor, Node, Patterned, Rule, Ruled, Test};
use crate::schema::all_distinct;

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn ruled<O: Output>(&mut self, ruled: &'p Ruled, at: &I::Value, out: &mut O) -> Step<O::Value> {
        // In a lax run, a null or a string may have passed only on its second chance, so it has to fail again.
        let may_be_coerced = self.mode.lax && matches!(self.input.kind(at), Kind::Null | Kind::String);
        if (self.mode.proven && !may_be_coerced) || self.mode.trusting {
            return self.outlined(&ruled.inner, at, out);
        }
        self.remembering(|run| {
            if let (Node::Union(union), true, 1) = (&ruled.inner, ruled.is_exclusive, ruled.rules.len())
                && let Some(value) = run.only_fit(union, at, out)?
            {
                return Ok(value);
            }
            run.read_and_test(ruled, at, out)
        })
    }

    #[inline(never)]
    fn read_and_test<O: Output>(&mut self, ruled: &'p Ruled, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let decoded_before = std::mem::take(&mut self.decoded);
        // The host's code sees no value that breaks a rule.
        let built = if self.runs_user_code::<O>() {
            self.outlined(&ruled.inner, at, &mut Discard).map(|()| None)
        } else {
            self.outlined(&ruled.inner, at, out).map(Some)
        };
        let (is_decoded, end) = (self.decoded, self.input.position());
        let tested = built.and_then(|built| {
            self.outside_direct_run(|run| match is_decoded {
                true => run.test_decoded(ruled, at),
                false => run.test_all(&ruled.rules, at),
            })?;
            Ok(built)
        });
        self.decoded = decoded_before || is_decoded;
        self.input.resume(end);
        tested?.map_or_else(|| self.reread(&ruled.inner, at, out), Ok)
    }

    /// Reads a value again that is known to pass its rules.
    fn reread<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        self.in_mode(Mode { proven: true, hasty: false, ..self.mode }, |run| run.outlined(node, at, out))
    }

    #[inline(never)]
    fn test_decoded(&mut self, ruled: &'p Ruled, at: &I::Value) -> Step<()> {
        self.check_size(at)?;
        let text = self.reread(&ruled.inner, at, &mut Json(self.plan))?.to_string();
        let (reader, root) = Reader::whole(Str::new(&text));
        let mut inner = self.nested(reader);
        let result = inner.remembering(|inner| inner.test_all(&ruled.rules, &root));
        self.pattern_steps = inner.pattern_steps;
        if result == Err(Stop::FATAL) {
            self.issues.clear();
        }
        self.issues.extend(inner.issues.into_iter().take(crate::limits::ISSUES - self.issues.len()));
        result
    }

    #[inline(never)]
    fn test_all(&mut self, rules: &'p [Rule<Test>], at: &I::Value) -> Step<()> {
        let mut distance = 0;
        for rule in rules {
            if !rule.logic.holds(&mut |test| self.passes(test, at))? {
                distance += self.invalid(1, || Issue::new(rule.code, &rule.message)).0;
            }
        }
        if distance == 0 { Ok(()) } else { Err(Stop(distance)) }
    }

    fn passes(&mut self, test: &'p Test, at: &I::Value) -> Step<bool> {
        match (test, self.input.kind(at)) {
            (Test::Is(wanted), kind) => Ok(kind == *wanted),
            (Test::Fits(node), _) => self.also_fits(node, at),
            (Test::MultipleOf(divisor), Kind::Number) => self.is_multiple(divisor, at),
            (Test::Unique, Kind::Array) => self.is_unique(at),
            (Test::Contains { item, min, max }, Kind::Array) => self.contains(item, *min, *max, at),
            (Test::Has(key), Kind::Object) => Ok(self.find_member(at, key)?.is_some()),
            (Test::KeyCount { min, max }, Kind::Object) => {
                let mut count = 0;
                self.all_members(at, |_, _, _| {
                    count += 1;
                    Ok(count <= *max)
                })?;
                Ok((*min..=*max).contains(&count))
            }
            (Test::Names(node), Kind::Object) => self.all_members(at, |run, key, _| run.also_fits(node, key)),
            (Test::Patterned { by_key, named }, Kind::Object) => self.all_members(at, |run, key, value| {
                let mut nodes = run.matching(by_key, key)?;
                if nodes.is_empty() && !named.contains(read!(run, run.input.string(key)).as_str()) {
                    nodes.push(&by_key.rest);
                }
                nodes.into_iter().try_fold(true, |all, node| Ok(all && run.also_fits(node, value)?))
            }),
            (Test::Listed(_) | Test::Delegated(_), _) => self.passes_as_tree(test, at),
            _ => Ok(true),
        }
    }

    #[inline(never)]
    fn passes_as_tree(&mut self, test: &Test, at: &I::Value) -> Step<bool> {
        let tree = self.tree(at)?;
        Ok(match test {
            Test::Listed(choices) => choices.has(&tree),
            Test::Delegated(fallback) => {
                fallback.accepts(&tree, &mut self.pattern_steps).map_err(|_| self.fatal(issues::reread_budget()))?
            }
            _ => tree.as_array().is_none_or(|items| all_distinct(items)),
        })
    }

    fn tree(&mut self, at: &I::Value) -> Step<Value> {
        self.check_size(at)?;
        self.in_mode(Mode { muted: true, ..Mode::default() }, |run| run.outlined(&Node::Any, at, &mut Json(run.plan)))
    }

    #[inline(never)]
    fn is_multiple(&mut self, divisor: &Divisor, at: &I::Value) -> Step<bool> {
        let number = read!(self, self.input.number(at));
        let literal = self.input.literal(at);
        Ok(match number {
            // Digits that a float does not keep are no part of the value.
            Number::Float(float) if literal.len() > 15 && float.fract() != 0.0 => divisor.divides(&float.to_string()),
            _ => divisor.divides(&literal),
        })
    }

    /// Different digests settle it. Only where two agree are the items themselves compared.
    #[inline(never)]
    fn is_unique(&mut self, at: &I::Value) -> Step<bool> {
        let (mut digest, mut digests) = (Digest::default(), SmallVec::<[u64; 16]>::new());
        let mut items = read!(self, self.input.items(at));
        while let Some(item) = read!(self, self.input.next_item(at, &mut items)) {
            digests.extend(self.attempt(&Node::Any, &item, &mut digest)?);
        }
        digests.sort_unstable();
        Ok(digests.windows(2).all(|pair| pair[0] != pair[1]) || self.passes_as_tree(&Test::Unique, at)?)
    }

    #[inline(never)]
    fn contains(&mut self, node: &'p Node, min: usize, max: usize, at: &I::Value) -> Step<bool> {
        let mut count = 0;
        self.find_item(at, |run, _, item| {
            count += usize::from(run.also_fits(node, item)?);
            Ok(count > max || (count >= min && max == usize::MAX))
        })?;
        Ok((min..=max).contains(&count))
    }

    #[inline(never)]
    fn all_members(
        &mut self,
        at: &I::Value,
        mut passes: impl FnMut(&mut Self, &I::Value, &I::Value) -> Step<bool>,
    ) -> Step<bool> {
        let mut members = read!(self, self.input.members(at));
        while let Next::Key(key) = read!(self, self.input.next_member(at, &mut members, None)) {
            read!(self, self.input.string(&key));
            let value = read!(self, self.input.member_value(&mut members));
            if !passes(self, &key, &value)? {
                return Ok(false);
            }
            self.skip(&value)?;
        }
        Ok(true)
    }

    /// The nodes of the patterns that `key` matches.
    pub(super) fn matching(&mut self, by_key: &'p Patterned, key: &I::Value) -> Step<SmallVec<[&'p Node; 2]>> {
        let name = read!(self, self.input.string(key)).as_str();
        let mut nodes = SmallVec::new();
        for (pattern, node) in &by_key.patterns {
            match pattern.is_match(name, &mut self.pattern_steps) {
                Ok(matches) => nodes.extend(matches.then_some(node)),
                Err(_) => return Err(self.fatal(issues::pattern_budget())),
            }
        }
        Ok(nodes)
    }

    /// Shared references in parsed data can stand for a tree that would not fit in memory, so it is walked first.
    fn check_size(&mut self, at: &I::Value) -> Step<()> {
        if !I::IS_PARSED {
            return Ok(());
        }
        let mode = Mode { muted: true, ..Mode::default() };
        match self.in_mode(mode, |run| run.outlined(&Node::Any, at, &mut Discard)) {
            Err(Stop::FATAL) => Err(Stop::FATAL),
            _ => Ok(()),
        }
    }
}
