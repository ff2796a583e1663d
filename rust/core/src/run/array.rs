//! Arrays, and maps that travel as arrays.

use ahash::AHashSet;

use super::{Output, Run, Seen, Step, Stop, issues, read};
use crate::issue::Segment;
use crate::json::{Input, Kind};
use crate::plan::{Array, Object};

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn array<O: Output>(&mut self, array: &'p Array, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let mut list = O::List::default();
        self.items(array, at, &mut list, out)?;
        Ok(out.list(&mut list)?)
    }

    #[inline(always)]
    pub(super) fn items<O: Output>(
        &mut self,
        array: &'p Array,
        at: &I::Value,
        list: &mut O::List,
        out: &mut O,
    ) -> Step<()> {
        self.enter()?;
        let mut items = read!(self, self.input.items(at));
        let (mut count, mut distance) = (0, 0);
        while let Some(item) = read!(self, self.input.next_item(at, &mut items)) {
            let node = array.item(count);
            match self.value(node, &item, out) {
                Ok(value) => out.push(list, value),
                Err(stop) => distance += self.item_failed(stop, array, count, &item, list, out)?,
            }
            count += 1;
        }
        self.depth -= 1;
        if (count < array.min || count > array.max) && !self.mode.trusting {
            let (keyword, bound) = if count < array.min { ("minItems", array.min) } else { ("maxItems", array.max) };
            distance += self.invalid(1, || issues::length(keyword, bound)).0;
        }
        if distance == 0 { Ok(()) } else { Err(Stop::after(distance)) }
    }

    #[cold]
    #[inline(never)]
    fn item_failed<O: Output>(
        &mut self,
        stop: Stop,
        array: &'p Array,
        index: usize,
        item: &I::Value,
        list: &mut O::List,
        out: &mut O,
    ) -> Step<usize> {
        match self.recover(stop, array.item(index), item, out) {
            Ok(value) => out.push(list, value),
            // The issue with the array's length says it all.
            Err(stop) if stop != Stop::FATAL && index >= array.max && !self.mode.trusting && !self.mode.hasty => {
                self.issues.truncate(self.recent())
            }
            Err(stop) => return self.blame(stop, || Segment::Index(index)),
        }
        Ok(0)
    }

    #[inline(never)]
    pub(super) fn pairs<O: Output>(&mut self, entry: &'p Object, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let mut map = O::Record::default();
        self.pairs_into(entry, None, at, &mut map, out)?;
        Ok(out.object(&mut map)?)
    }

    /// Adds the entries of the array at `at` to `map`. None may have a `reserved` key.
    pub(super) fn pairs_into<O: Output>(
        &mut self,
        entry: &'p Object,
        reserved: Option<&AHashSet<String>>,
        at: &I::Value,
        map: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        self.enter()?;
        self.decoded = true;
        let mut items = read!(self, self.input.items(at));
        let mut seen = Seen::default();
        let (mut index, mut distance) = (0, 0);
        while let Some(item) = read!(self, self.input.next_item(at, &mut items)) {
            if let Err(stop) = self.pair(entry, reserved, &item, map, &mut seen, out) {
                distance += self.blame(stop, || Segment::Index(index))?;
            }
            index += 1;
        }
        self.depth -= 1;
        if distance == 0 { Ok(()) } else { Err(Stop::after(distance)) }
    }

    fn pair<O: Output>(
        &mut self,
        entry: &'p Object,
        reserved: Option<&AHashSet<String>>,
        at: &I::Value,
        map: &mut O::Record,
        seen: &mut Seen,
        out: &mut O,
    ) -> Step<()> {
        let kind = self.input.kind(at);
        if kind != Kind::Object {
            self.skip(at)?;
            return Err(self.invalid(2, || issues::not_a_wrapper(entry, kind)));
        }
        let mut record = O::Record::default();
        self.members(entry, at, &mut record, out)?;
        let (mut is_new, mut is_reserved) = (true, false);
        if !O::KEEPS_KEYS || reserved.is_some() {
            let end = self.input.position();
            if let Some(key) =
                self.find_member(at, &entry.fields[0].key)?.filter(|key| self.input.kind(key) == Kind::String)
            {
                let key = read!(self, self.input.string(&key)).as_str();
                is_reserved = reserved.is_some_and(|reserved| reserved.contains(key));
                is_new = seen.other(key);
            }
            self.input.resume(end);
        }
        if is_reserved {
            return Err(self.invalid(1, || issues::at_key("key", issues::reserved_key())));
        }
        let mut fields = O::into_fields(record);
        if let (Some(key), Some(value)) = (fields.next(), fields.next()) {
            seen.others += 1;
            self.count_hash(&key, seen, out)?;
            is_new &= out.entry(map, key, value)?;
        }
        if is_new { Ok(()) } else { Err(self.invalid(1, || issues::at_key("key", issues::repeated_key()))) }
    }

    pub(super) fn find_item(
        &mut self,
        at: &I::Value,
        mut is_wanted: impl FnMut(&mut Self, usize, &I::Value) -> Step<bool>,
    ) -> Step<Option<(usize, I::Value)>> {
        let mut items = read!(self, self.input.items(at));
        let mut index = 0;
        while let Some(item) = read!(self, self.input.next_item(at, &mut items)) {
            if is_wanted(self, index, &item)? {
                return Ok(Some((index, item)));
            }
            self.skip(&item)?;
            index += 1;
        }
        Ok(None)
    }
}
