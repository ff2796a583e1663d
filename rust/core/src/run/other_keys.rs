//! The keys of an object that are no fields, and the rules about its keys as a whole.

use super::{Discard, Mode, Output, Run, Seen, Step, Stop, issues, read};
use crate::issue::{Issue, Segment};
use crate::json::{Input, Kind};
use crate::limits;
use crate::plan::{KeyRules, KeyTest, Node, Object, Overflow, Patterned};

impl<'p, I: Input> Run<'p, I> {
    /// Adds `key` to the issues of the member that just failed. The result is its distance from valid.
    #[cold]
    #[inline(never)]
    pub(super) fn blame_key(&mut self, stop: Stop, key: &I::Value) -> Step<usize> {
        if self.issues.is_empty() {
            return self.blame(stop, || Segment::Index(0));
        }
        let end = self.input.position();
        let name = self.input.string(key).map(|name| name.as_str().to_owned()).unwrap_or_default();
        self.input.resume(end);
        self.blame(stop, || Segment::Key(name))
    }

    /// A member whose key is no field, and needs no checking.
    #[inline(never)]
    pub(super) fn plain_entry<O: Output>(
        &mut self,
        object: &'p Object,
        built_key: O::Value,
        at: &I::Value,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        let built = match (&object.rest, self.input.kind(at)) {
            (Node::Any, Kind::String) => out.string(read!(self, self.input.string(at)))?,
            (node, _) => self.value(node, at, out).or_else(|stop| self.recover(stop, node, at, out))?,
        };
        if out.entry(record, built_key, built)? || self.mode.allows_repeats {
            Ok(())
        } else {
            Err(self.invalid(1, issues::repeated_key))
        }
    }

    /// Any other member whose key is no field.
    #[inline(never)]
    pub(super) fn entry<O: Output>(
        &mut self,
        object: &'p Object,
        key: &I::Value,
        members: &mut I::Members,
        seen: &mut Seen,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        let name = read!(self, self.input.string(key));
        seen.others += 1;
        if object.refuses(name.as_str()) {
            if self.mode.hasty && object.overflow().is_none() {
                return Err(Stop(3));
            }
            let name = name.as_str().to_owned();
            let value = read!(self, self.input.member_value(members));
            if let Some(overflow) = object.overflow().filter(|overflow| overflow.key.is(&name)) {
                return self.overflow(overflow, &value, seen, record, out);
            }
            self.skip(&value)?;
            return Err(self.invalid(3, || issues::unknown_key(object, &name)));
        }
        let is_unseen = O::KEEPS_KEYS || I::IS_PARSED || self.mode.allows_repeats || seen.other(name.as_str());
        let built_key = match &object.keys {
            None => Ok(out.other_key(name)?),
            Some(keys) => self.key(keys, key, out),
        };
        if matches!(built_key, Err(Stop::FATAL)) {
            return Err(Stop::FATAL);
        }
        let value = read!(self, self.input.member_value(members));
        let built_key = match built_key {
            Ok(built_key) => built_key,
            Err(stop) => {
                let recent = self.recent();
                self.issues[recent..].iter_mut().for_each(|(issue, _)| issue.message.insert_str(0, "invalid key: "));
                return Err(self.skip(&value).err().unwrap_or(stop));
            }
        };
        let built = match object.key_rules.as_ref().and_then(|rules| rules.patterned.as_ref()) {
            Some(by_key) => self.patterned_value(object, by_key, key, &value, out)?,
            None => self
                .outlined(&object.rest, &value, out)
                .or_else(|stop| self.recover(stop, &object.rest, &value, out))?,
        };
        self.count_hash(&built_key, seen, out)?;
        if (out.entry(record, built_key, built)? && is_unseen) || self.mode.allows_repeats {
            return Ok(());
        }
        Err(self.invalid(1, issues::repeated_key))
    }

    /// The key of a map. Another library may take one that `node` refuses, such as a UUID without hyphens.
    fn key<O: Output>(&mut self, node: &'p Node, key: &I::Value, out: &mut O) -> Step<O::Value> {
        match self.outlined(node, key, out) {
            Err(stop) if stop != Stop::FATAL && self.mode.trusting => {
                self.issues.truncate(self.recent());
                self.outlined(&Node::Any, key, out)
            }
            built => built,
        }
    }

    /// Ends the run once too many keys of one map collide. A small map is not looked at.
    #[inline]
    pub(super) fn count_hash<O: Output>(&mut self, key: &O::Value, seen: &mut Seen, out: &mut O) -> Step<()> {
        let is_crowded = seen.others as usize > limits::EQUAL_HASHES
            && out.chosen_hash(key)?.is_some_and(|hash| seen.hash(hash) > limits::EQUAL_HASHES);
        if is_crowded { Err(self.fatal(issues::equal_hashes())) } else { Ok(()) }
    }

    /// The value of `key`, which every pattern that the key matches has a say in.
    #[inline(never)]
    fn patterned_value<O: Output>(
        &mut self,
        object: &'p Object,
        by_key: &'p Patterned,
        key: &I::Value,
        value: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        let nodes = self.matching(by_key, key)?;
        let node = nodes.first().copied().unwrap_or(&by_key.rest);
        if matches!(node, Node::Never) && !self.mode.hasty {
            let name = read!(self, self.input.string(key)).as_str().to_owned();
            self.skip(value)?;
            return Err(self.invalid(3, || issues::unmatched_key(object, by_key, &name)));
        }
        if nodes.len() <= 1 {
            return self.outlined(node, value, out).or_else(|stop| self.recover(stop, node, value, out));
        }
        self.remembering(|run| {
            for node in &nodes {
                if !run.fits(node, value)? {
                    let mode = Mode { lax: false, ..run.mode };
                    return Err(if mode.hasty {
                        Stop(1)
                    } else {
                        run.in_mode(mode, |run| run.outlined(node, value, &mut Discard)).err().unwrap_or(Stop(1))
                    });
                }
            }
            run.outlined(&Node::Any, value, out)
        })
    }

    #[inline(never)]
    fn overflow<O: Output>(
        &mut self,
        overflow: &'p Overflow,
        at: &I::Value,
        seen: &mut Seen,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        let kind = self.input.kind(at);
        if !seen.other(overflow.key.name()) {
            self.skip(at)?;
            return Err(self.invalid(1, issues::repeated_key));
        }
        if kind != Kind::Array {
            self.skip(at)?;
            return Err(self.invalid(2, || issues::not_pairs(kind)));
        }
        self.pairs_into(&overflow.entry, Some(&overflow.reserved), at, record, out)
    }

    /// The distance of an object that is otherwise valid.
    #[inline(never)]
    pub(super) fn test_keys(&mut self, key_rules: &KeyRules, seen: &Seen) -> usize {
        if self.mode.trusting {
            return 0;
        }
        let mut passes = |test: &KeyTest| {
            Ok::<_, ()>(match *test {
                KeyTest::Given(fields) => seen.has_values_for(fields),
                KeyTest::Count { min, max } => (min..=max).contains(&seen.count()),
            })
        };
        let broken = key_rules.rules.iter().filter(|rule| rule.logic.holds(&mut passes) == Ok(false));
        broken.map(|rule| self.invalid(1, || Issue::new(rule.code, &rule.message)).0).sum()
    }
}
