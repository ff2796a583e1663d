//! ECMA 262 patterns: in linear time where the syntax allows, else under a step budget.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use ahash::AHashMap;
use jsonschema_regex::{RepeatedClass, Search};

use super::{SchemaError, web_syntax};
use crate::limits;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Linear(regex::Regex),
    /// `^[a-z]{1,10000}$`, which as an automaton would be too large.
    Counted(RepeatedClass),
    /// The engine does not say how many steps it took, so a match climbs through engines with growing budgets.
    Backtracking {
        translated: String,
        by_budget: Box<[OnceLock<Option<fancy_regex::Regex>>; BUDGETS]>,
    },
}

const BUDGETS: usize = 7;

fn budget(level: usize) -> usize {
    limits::PATTERN_STEPS >> (2 * (BUDGETS - 1 - level))
}

pub(crate) struct BudgetSpent;

impl Pattern {
    /// Compiled patterns are shared: tools repeat them, and compiling one costs more than the rest of a schema.
    pub(crate) fn compile(source: &str) -> Result<Arc<Self>, SchemaError> {
        const CACHED: usize = 512;
        static CACHE: LazyLock<Mutex<AHashMap<String, Arc<Pattern>>>> = LazyLock::new(Mutex::default);
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pattern) = cache().get(source) {
            return Ok(Arc::clone(pattern));
        }
        let engine = Engine::new(source).ok_or_else(|| {
            SchemaError(format!("the pattern {source:?} is not a valid regular expression, or is too large"))
        })?;
        let pattern = Arc::new(Self { source: source.into(), engine });
        let mut cache = cache();
        if cache.len() >= CACHED {
            cache.clear();
        }
        cache.insert(source.into(), Arc::clone(&pattern));
        Ok(pattern)
    }

    /// `spent` counts the backtracking steps of a run, beyond what its text allows for.
    pub(crate) fn is_match(&self, text: &str, spent: &mut usize) -> Result<bool, BudgetSpent> {
        match &self.engine {
            Engine::Linear(regex) => Ok(regex.is_match(text)),
            Engine::Counted(class) => Ok(class.is_match(text)),
            Engine::Backtracking { translated, by_budget } => {
                *spent = spent.saturating_sub(limits::PATTERN_STEPS_PER_BYTE * text.len());
                for (level, regex) in by_budget.iter().enumerate() {
                    let regex = regex.get_or_init(|| backtracking(translated, level)).as_ref();
                    if let Some(Ok(verdict)) = regex.map(|regex| regex.is_match(text)) {
                        return Ok(verdict);
                    }
                    *spent += budget(level);
                    // One step may scan the whole string, so a longer one gets fewer.
                    if *spent > limits::PATTERN_STEPS_IN_ALL || budget(level) * text.len() > 1 << 26 {
                        break;
                    }
                }
                Err(BudgetSpent)
            }
        }
    }
}

impl Engine {
    fn new(source: &str) -> Option<Self> {
        let source = web_syntax::strict(source);
        let translated = jsonschema_regex::to_rust_regex(&source).ok()?;
        let translated = match jsonschema_regex::search_form(&source, &translated) {
            Some(Search::RepeatedClass(class)) => return Some(Self::Counted(class)),
            Some(Search::Collapsed(shorter)) => shorter.into(),
            None => translated,
        };
        if let Ok(regex) = regex::Regex::new(&translated) {
            return Some(Self::Linear(regex));
        }
        let by_budget: [OnceLock<_>; BUDGETS] = Default::default();
        by_budget[0].get_or_init(|| backtracking(&translated, 0)).as_ref()?;
        Some(Self::Backtracking { translated: translated.into_owned(), by_budget: Box::new(by_budget) })
    }
}

fn backtracking(translated: &str, level: usize) -> Option<fancy_regex::Regex> {
    fancy_regex::RegexBuilder::new(translated).backtrack_limit(budget(level)).build().ok()
}
