//! Ids of calls that are valid and distinct.

use std::borrow::Cow;

use ahash::AHashSet;

use super::{Call, Ids};
use crate::turn::made_id;

/// Whether `id` has nothing but ASCII letters, digits and `others`.
pub(crate) fn is_spelled_with(id: &str, others: &[u8]) -> bool {
    id.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

/// Hands out ids in the order of the calls. An id depends only on the calls up to its own, so a conversation that
/// grows keeps the ids that it had, and with them its prompt cache.
pub(super) struct Registry<'a> {
    rule: Ids,
    is_foreign: bool,
    taken: AHashSet<Cow<'a, str>>,
}

impl<'a> Registry<'a> {
    pub(super) fn new(rule: Ids, is_foreign: bool, calls: usize) -> Self {
        Self { rule, is_foreign, taken: AHashSet::with_capacity(calls) }
    }

    /// The id to send in place of the call's own, if that will not do.
    pub(super) fn replacement(&mut self, call: &Call<'a>) -> Option<Cow<'a, str>> {
        let is_fine = match &call.id {
            // A call without an id that asks for an echo is in Chat's form from before tools.
            None => !self.rule.is_required || call.echo.is_some(),
            Some(id) => self.accepts(id) && self.taken.insert(id.clone()),
        };
        if is_fine {
            return None;
        }
        let traits = [call.id.as_deref().unwrap_or_default(), &call.name];
        let mut candidates = (self.taken.len()..).map(|position| Cow::from(made_id(position, &traits)));
        candidates.find(|id| self.taken.insert(id.clone()))
    }

    fn accepts(&self, id: &str) -> bool {
        (self.rule.is_valid)(id) && (!self.is_foreign || (self.rule.is_portable)(id))
    }
}
