//! Enums, where a dialect lacks their kinds or does not keep their letter case.

use ahash::{AHashMap, AHashSet};

use super::{Rewriter, Site};
use crate::dialect::features::Enums;
use crate::shape::{Choice, Form, ShapeId, Shapes};

impl<'s> Rewriter<'_, 's> {
    pub(super) fn choices(&mut self, id: ShapeId, mut choices: Vec<Choice<'s>>) -> Vec<Choice<'s>> {
        if self.dialect.changes_case {
            self.sites.push(Site { id, path: None, is_combined: false });
        }
        let is_taken = |choice: &Choice<'_>| match self.dialect.enums {
            Enums::Scalars => true,
            Enums::StringsAndNumbers => !choice.declared.is_boolean(),
            Enums::Strings => choice.declared.is_string(),
        };
        if choices.iter().all(is_taken) {
            return choices;
        }
        self.trail.note("the choices are sent as strings");
        let strings: AHashSet<_> =
            choices.iter().filter_map(|choice| choice.declared.as_str().map(str::to_owned)).collect();
        // Where 1 and "1" are both choices, every choice is spelled as JSON.
        let collides =
            choices.iter().any(|choice| !choice.declared.is_string() && strings.contains(&choice.declared.to_string()));
        for choice in choices.iter_mut().filter(|choice| collides || !choice.declared.is_string()) {
            choice.spelled = Some(choice.declared.to_string().into());
        }
        choices
    }
}

/// Lets each enum read its strings in any letter case, unless a union might take one for a choice of another enum.
pub(super) fn ignore_case(shapes: &mut Shapes<'_>, sites: &[Site]) {
    let strings = |id: ShapeId| match &shapes[id].form {
        Form::Choice(choices) => &choices[..],
        _ => &[],
    };
    let mut spellings = AHashMap::<_, AHashSet<&str>>::new();
    for text in sites.iter().flat_map(|site| strings(site.id)).filter_map(|choice| choice.wire().as_str()) {
        spellings.entry(text.to_lowercase()).or_default().insert(text);
    }
    let is_rival = |id: ShapeId| {
        let own: AHashSet<_> = strings(id).iter().filter_map(|choice| choice.wire().as_str()).collect();
        own.iter().any(|text| !spellings[&text.to_lowercase()].is_subset(&own))
    };
    let is_choosing = |site: &Site| {
        let Form::Union(union) = &shapes[site.id].form else { return false };
        union.members.iter().filter(|&&member| !matches!(shapes.form(member), Form::Null)).count() > 1
    };
    let has_unions = sites.iter().any(is_choosing);
    let free: Vec<_> = sites.iter().map(|site| site.id).filter(|&id| !(has_unions && is_rival(id))).collect();
    free.into_iter().for_each(|id| shapes[id].ignores_case = true);
}
