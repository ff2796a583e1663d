//! ECMA 262 patterns: in linear time where the syntax allows, else under a step budget.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use ahash::AHashMap;

use super::SchemaError;
use crate::limits;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Linear(regex::Regex),
    /// One step may scan the whole string, so each longer class of strings gets an engine with fewer steps.
    Backtracking {
        translated: String,
        by_length: Box<[OnceLock<Option<fancy_regex::Regex>>; 4]>,
    },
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

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, BudgetSpent> {
        match &self.engine {
            Engine::Linear(regex) => Ok(regex.is_match(text)),
            Engine::Backtracking { translated, by_length } => {
                let class = [1 << 10, 1 << 14, 1 << 18].iter().filter(|&&length| text.len() > length).count();
                let regex = by_length[class].get_or_init(|| backtracking(translated, class));
                regex.as_ref().and_then(|regex| regex.is_match(text).ok()).ok_or(BudgetSpent)
            }
        }
    }
}

impl Engine {
    fn new(source: &str) -> Option<Self> {
        let translated = jsonschema_regex::to_rust_regex(source).ok()?;
        if let Ok(regex) = regex::Regex::new(&translated) {
            return Some(Self::Linear(regex));
        }
        let by_length: [OnceLock<_>; 4] = Default::default();
        by_length[0].get_or_init(|| backtracking(&translated, 0)).as_ref()?;
        Some(Self::Backtracking { translated: translated.into_owned(), by_length: Box::new(by_length) })
    }
}

fn backtracking(translated: &str, class: usize) -> Option<fancy_regex::Regex> {
    fancy_regex::RegexBuilder::new(translated).backtrack_limit(limits::PATTERN_STEPS >> (4 * class)).build().ok()
}
