//! Objects.

use ahash::{AHashMap, AHashSet};

use super::rare::Rare;
use super::{Output, Run, Step, Stop, issues, read};
use crate::issue::Segment;
use crate::json::{Input, Key, Kind, Next};
use crate::plan::{Field, Object};
use crate::shape::{Assembly, Presence};

/// The keys that an object has had so far.
#[derive(Default)]
pub(crate) struct Seen {
    first_fields: u64,
    /// Those of the first fields whose null stood for an absent key.
    absent_fields: u64,
    /// How many fields that was, the later ones included.
    absent: u32,
    /// How many keys were no fields.
    pub(super) others: u32,
    /// Most objects never need it.
    more: Rare<MoreSeen>,
}

#[derive(Default)]
struct MoreSeen {
    fields: AHashSet<usize>,
    others: AHashSet<String>,
    hashes: AHashMap<isize, usize>,
}

impl Seen {
    /// Whether the field is new.
    #[inline]
    pub(crate) fn field(&mut self, index: usize) -> bool {
        if index >= 64 {
            return self.far_field(index);
        }
        let before = self.first_fields;
        self.first_fields |= 1 << index;
        self.first_fields != before
    }

    #[inline(never)]
    fn far_field(&mut self, index: usize) -> bool {
        self.more.get_or_insert_default().fields.insert(index)
    }

    #[inline]
    pub(crate) fn lacks_required(&self, object: &Object) -> bool {
        self.first_fields & object.first_required != object.first_required
            || (object.far_required > 0 && self.far_required(object) < object.far_required as usize)
    }

    #[cold]
    fn far_required(&self, object: &Object) -> usize {
        let far_fields = self.more.iter().flat_map(|more| &more.fields);
        far_fields.filter(|&&index| object.fields[index].presence == Presence::Required).count()
    }

    #[inline]
    fn absent(&mut self, index: usize) {
        self.absent_fields |= 1u64.unbounded_shl(index as u32);
        self.absent += 1;
    }

    pub(super) fn has_values_for(&self, fields: u64) -> bool {
        self.first_fields & !self.absent_fields & fields == fields
    }

    /// How many keys the decoded object has.
    pub(super) fn count(&self) -> usize {
        let far_fields = self.more.as_ref().map_or(0, |more| more.fields.len());
        far_fields + (self.first_fields.count_ones() + self.others) as usize - self.absent as usize
    }

    /// How many keys have had this hash, with the one at hand.
    pub(super) fn hash(&mut self, hash: isize) -> usize {
        let count = self.more.get_or_insert_default().hashes.entry(hash).or_default();
        *count += 1;
        *count
    }

    pub(crate) fn other(&mut self, key: &str) -> bool {
        self.more.get_or_insert_default().others.insert(key.to_owned())
    }
}

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn object<O: Output>(&mut self, object: &'p Object, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let mut record = O::Record::default();
        self.members_inline(object, at, &mut record, out)?;
        self.decoded |= object.renames;
        match (object.assembly, object.class) {
            (Assembly::Object, None) => Ok(out.object(&mut record)?),
            (Assembly::Object, Some(class)) => {
                self.decoded = true;
                out.construct(&mut record, class).map_err(|rejection| self.rejected(rejection, None, at))
            }
            (assembly, _) => self.reassemble(assembly, &mut record, out),
        }
    }

    #[inline(never)]
    fn reassemble<O: Output>(&mut self, assembly: Assembly, record: &mut O::Record, out: &mut O) -> Step<O::Value> {
        self.decoded = true;
        let mut fields = O::into_fields(std::mem::take(record));
        if assembly == Assembly::Unwrap {
            return Ok(fields.next().unwrap_or_else(|| out.null()));
        }
        let mut list = O::List::default();
        fields.for_each(|field| out.push(&mut list, field));
        Ok(out.list(&mut list)?)
    }

    #[inline(never)]
    pub(super) fn members<O: Output>(
        &mut self,
        object: &'p Object,
        at: &I::Value,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        self.members_inline(object, at, record, out)
    }

    #[inline(always)]
    fn members_inline<O: Output>(
        &mut self,
        object: &'p Object,
        at: &I::Value,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<()> {
        self.enter()?;
        let mut members = read!(self, self.input.members(at));
        let (fields, mut seen) = (&object.fields[..], Seen::default());
        let (mut next, mut distance) = (0, 0);
        loop {
            let predicted = fields.get(next).map(|field| &field.key);
            let (index, field, value) = match read!(self, self.input.next_member(at, &mut members, predicted)) {
                Next::End => break,
                Next::Predicted(value) => (next, &fields[next], value),
                Next::Key(key) => {
                    let name = read!(self, self.input.string(&key));
                    match object.find(name.as_str(), next) {
                        Some(index) => (index, &fields[index], read!(self, self.input.member_value(&mut members))),
                        None if object.takes_any_key && (O::KEEPS_KEYS || I::IS_PARSED || self.mode.allows_repeats) => {
                            seen.others += 1;
                            let built_key = out.other_key(name)?;
                            let value = read!(self, self.input.member_value(&mut members));
                            if let Err(stop) = self.plain_entry(object, built_key, &value, record, out) {
                                distance += self.blame_key(stop, &key)?;
                            }
                            continue;
                        }
                        None => {
                            if let Err(stop) = self.entry(object, &key, &mut members, &mut seen, record, out) {
                                distance += self.blame_key(stop, &key)?;
                            }
                            continue;
                        }
                    }
                }
            };
            next = index + 1;
            if !seen.field(index) {
                distance += self.repeated_field(field, &value)?;
                continue;
            }
            if field.presence == Presence::NullIsAbsent
                && self.input.kind(&value) == Kind::Null
                && !self.keeps_null(field)
            {
                read!(self, self.input.null(&value));
                self.decoded = true;
                seen.absent(index);
                continue;
            }
            match self.value(&field.node, &value, out) {
                Ok(built) => out.field(record, field.name, built),
                Err(stop) if self.forgives_null(stop, field, &value) => seen.absent(index),
                Err(stop) => distance += self.field_failed(stop, field, &value, record, out)?,
            }
        }
        self.depth -= 1;
        if seen.lacks_required(object) {
            distance += self.missing_fields(object, &mut seen);
        }
        if let (Some(key_rules), 0) = (&object.key_rules, distance) {
            distance = self.test_keys(key_rules, &seen);
        }
        if distance == 0 { Ok(()) } else { Err(Stop::after(distance)) }
    }

    #[inline]
    fn keeps_null(&self, field: &Field) -> bool {
        usize::from(self.mode.keeps_nulls_at) == self.depth && self.plan.kinds(&field.node).meets(Kind::Null)
    }

    /// In a lax run, a null that an optional field does not take is an absent key.
    #[cold]
    #[inline(never)]
    fn forgives_null(&mut self, stop: Stop, field: &Field, at: &I::Value) -> bool {
        let forgives = stop != Stop::FATAL
            && self.mode.lax
            && field.presence != Presence::Required
            && self.input.kind(at) == Kind::Null;
        if forgives {
            self.issues.truncate(self.recent());
            self.decoded = true;
        }
        forgives
    }

    #[cold]
    #[inline(never)]
    fn field_failed<O: Output>(
        &mut self,
        stop: Stop,
        field: &'p Field,
        at: &I::Value,
        record: &mut O::Record,
        out: &mut O,
    ) -> Step<usize> {
        match self.recover(stop, &field.node, at, out) {
            Ok(built) => {
                out.field(record, field.name, built);
                Ok(0)
            }
            Err(stop) => self.blame(stop, || Segment::Key(field.key.name().into())),
        }
    }

    #[cold]
    #[inline(never)]
    fn repeated_field(&mut self, field: &Field, at: &I::Value) -> Step<usize> {
        self.skip(at)?;
        let stop = self.invalid(1, issues::repeated_key);
        self.blame(stop, || Segment::Key(field.key.name().into()))
    }

    #[cold]
    #[inline(never)]
    fn missing_fields(&mut self, object: &Object, seen: &mut Seen) -> usize {
        // Another library may have a default or an alias for it.
        if self.mode.trusting && object.assembly == Assembly::Object {
            return 0;
        }
        let fields = object.fields.iter().enumerate();
        let missing = fields.filter(|(index, field)| field.presence == Presence::Required && seen.field(*index));
        missing.map(|(_, field)| self.invalid(3, || issues::at_key(field.key.name(), issues::missing())).0).sum()
    }

    /// Looks ahead for a key. The input is left somewhere inside the object.
    pub(super) fn find_member(&mut self, at: &I::Value, wanted: &Key) -> Step<Option<I::Value>> {
        let mut members = read!(self, self.input.members(at));
        loop {
            let key = match read!(self, self.input.next_member(at, &mut members, Some(wanted))) {
                Next::End => return Ok(None),
                Next::Predicted(value) => return Ok(Some(value)),
                Next::Key(key) => key,
            };
            let is_wanted = wanted.is(read!(self, self.input.string(&key)).as_str());
            let value = read!(self, self.input.member_value(&mut members));
            if is_wanted {
                return Ok(Some(value));
            }
            self.skip(&value)?;
        }
    }
}
