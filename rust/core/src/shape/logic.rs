//! Yes-or-no formulas over tests of any kind.

#[derive(Debug, Clone)]
pub(crate) enum Logic<T> {
    Test(T),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    ExactlyOne(Vec<Self>),
    /// The condition, what must hold with it, and what must hold without it.
    If(Box<[Self; 3]>),
}

impl<T> Logic<T> {
    pub(crate) const TRUE: Self = Self::All(Vec::new());
    pub(crate) const FALSE: Self = Self::Any(Vec::new());

    pub(crate) fn implies(self, consequence: Self) -> Self {
        Self::If(Box::new([self, consequence, Self::TRUE]))
    }

    /// Asks `passes` only about the tests that decide.
    pub(crate) fn holds<'l, E>(&'l self, passes: &mut impl FnMut(&'l T) -> Result<bool, E>) -> Result<bool, E> {
        let mut count = |parts: &'l [Self], wanted: bool, enough: usize| {
            let mut found = 0;
            for part in parts {
                found += usize::from(part.holds(passes)? == wanted);
                if found == enough {
                    break;
                }
            }
            Ok(found)
        };
        Ok(match self {
            Self::All(parts) => count(parts, false, 1)? == 0,
            Self::Any(parts) => count(parts, true, 1)? == 1,
            Self::ExactlyOne(parts) => count(parts, true, 2)? == 1,
            Self::Test(test) => passes(test)?,
            Self::Not(inner) => !inner.holds(passes)?,
            Self::If(parts) => parts[if parts[0].holds(passes)? { 1 } else { 2 }].holds(passes)?,
        })
    }

    /// The same formula, with another in place of each test.
    pub(crate) fn expand<U, E>(&self, replace: &mut impl FnMut(&T) -> Result<Logic<U>, E>) -> Result<Logic<U>, E> {
        let mut each = |parts: &[Self]| parts.iter().map(|part| part.expand(replace)).collect::<Result<_, E>>();
        Ok(match self {
            Self::All(parts) => Logic::All(each(parts)?),
            Self::Any(parts) => Logic::Any(each(parts)?),
            Self::ExactlyOne(parts) => Logic::ExactlyOne(each(parts)?),
            Self::Test(test) => replace(test)?,
            Self::Not(inner) => Logic::Not(Box::new(inner.expand(replace)?)),
            Self::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                Logic::If(Box::new([condition.expand(replace)?, then.expand(replace)?, otherwise.expand(replace)?]))
            }
        })
    }
}
