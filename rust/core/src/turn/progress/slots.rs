//! How the events of a stream name the call that they add to.

use ahash::AHashMap;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Index(Option<u64>),
    Id(String),
    /// An index and an id together.
    Item(Option<u64>, String),
}

/// What a slot names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    /// The call at this position in the turn.
    Call(usize),
    /// A block of text, or one that the provider runs itself.
    Other,
}

/// How many of the lowest indices are looked up without hashing. Most streams need no others.
const LOW: usize = 6;

#[derive(Debug, Default)]
pub(crate) struct Slots {
    low: [Option<Holder>; LOW],
    others: Option<AHashMap<Slot, Holder>>,
}

impl Slot {
    #[inline]
    fn low_index(&self) -> Option<usize> {
        match *self {
            Self::Index(Some(index)) if index < LOW as u64 => Some(index as usize),
            _ => None,
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Index(_) => size_of::<(Self, Holder)>(),
            Self::Id(id) | Self::Item(_, id) => size_of::<(Self, Holder)>() + id.len(),
        }
    }
}

impl Slots {
    #[inline]
    pub(crate) fn get(&self, slot: &Slot) -> Option<Holder> {
        match slot.low_index() {
            Some(index) => self.low[index],
            None => self.others.as_ref()?.get(slot).copied(),
        }
    }

    /// Gives how much more memory the slots now take.
    #[inline]
    pub(crate) fn insert(&mut self, slot: Slot, holder: Holder) -> usize {
        if let Some(index) = slot.low_index() {
            self.low[index] = Some(holder);
            return 0;
        }
        let size = slot.size();
        let others = self.others.get_or_insert_with(|| AHashMap::with_capacity(7));
        match others.insert(slot, holder) {
            Some(_) => 0,
            None => size,
        }
    }

    pub(crate) fn remove(&mut self, slot: &Slot) {
        match (slot.low_index(), &mut self.others) {
            (Some(index), _) => self.low[index] = None,
            (None, Some(others)) => drop(others.remove(slot)),
            (None, None) => {}
        }
    }
}
