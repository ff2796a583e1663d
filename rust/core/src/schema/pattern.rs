//! ECMA 262 patterns: in linear time where the syntax allows, else under a step budget.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use ahash::AHashMap;
use jsonschema_regex::{PatternAnalysis, RepeatedClass, Search, Sequence};
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;

use super::{Budget, SchemaError, web_syntax};
use crate::{limits, stack};

#[derive(Debug)]
pub(crate) struct Pattern {
    pub source: String,
    engine: Engine,
    /// The memory that the engine can come to take.
    bytes: usize,
}

#[derive(Debug)]
enum Engine {
    Exact(String),
    Prefix(String),
    /// A row of character classes. The automaton is built only if a string that is not ASCII needs it.
    Sequence {
        ascii: Sequence,
        translated: String,
        automaton: OnceLock<Option<Regex>>,
    },
    Linear(Regex),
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

/// The patterns of one schema.
#[derive(Debug, Default)]
pub(super) struct Patterns {
    by_source: AHashMap<String, Arc<Pattern>>,
    pub budget: Budget,
}

impl Patterns {
    pub(super) fn add(&mut self, source: &str) -> Result<(), SchemaError> {
        if !self.by_source.contains_key(source) {
            let pattern = Pattern::compile(source)?;
            self.budget.spend(pattern.bytes);
            self.by_source.insert(source.into(), pattern);
        }
        self.budget.check("with its patterns compiled")
    }

    pub(super) fn get(&self, source: &str) -> Result<Arc<Pattern>, SchemaError> {
        self.by_source.get(source).cloned().map_or_else(|| Pattern::compile(source), Ok)
    }
}

impl Pattern {
    /// Compiled patterns are shared: tools repeat them, and compiling one costs more than the rest of a schema.
    pub(super) fn compile(source: &str) -> Result<Arc<Self>, SchemaError> {
        const CACHED_BYTES: usize = 32 << 20;
        #[derive(Default)]
        struct Cache(AHashMap<String, Arc<Pattern>>, usize);
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pattern) = cache().0.get(source) {
            return Ok(Arc::clone(pattern));
        }
        let (engine, bytes) = Engine::new(source).ok_or_else(|| {
            let shown: String = source.chars().take(200).collect();
            SchemaError(format!("the pattern {shown:?} is not a valid regular expression, or is too large"))
        })?;
        let pattern =
            Arc::new(Self { source: source.into(), engine, bytes: bytes + Budget::SHAPE + 16 * source.len() });
        let mut cache = cache();
        if cache.1 + pattern.bytes > CACHED_BYTES {
            *cache = Cache::default();
        }
        cache.0.insert(source.into(), Arc::clone(&pattern));
        cache.1 += pattern.bytes;
        Ok(pattern)
    }

    /// The parts of the pattern; `None` if it needs backtracking.
    pub(crate) fn syntax_tree(&self) -> Option<regex_syntax::hir::Hir> {
        let source = web_syntax::strict(&self.source);
        stack::with_room(|| regex_syntax::parse(&jsonschema_regex::to_rust_regex(&source).ok()?).ok())
    }

    pub(crate) fn backtracks(&self) -> bool {
        matches!(self.engine, Engine::Backtracking { .. })
    }

    /// `spent` counts the backtracking steps of a run, beyond what its text allows for.
    pub(crate) fn is_match(&self, text: &str, spent: &mut usize) -> Result<bool, BudgetSpent> {
        match &self.engine {
            Engine::Exact(exact) => Ok(text == exact),
            Engine::Prefix(prefix) => Ok(text.starts_with(prefix)),
            Engine::Sequence { ascii, translated, automaton } => ascii.is_match(text.as_bytes()).map_or_else(
                || {
                    let regex = automaton.get_or_init(|| stack::with_room(|| linear(translated)));
                    regex.as_ref().map(|regex| regex.is_match(text)).ok_or(BudgetSpent)
                },
                Ok,
            ),
            Engine::Linear(regex) => Ok(regex.is_match(text)),
            Engine::Counted(class) => Ok(class.is_match(text)),
            Engine::Backtracking { translated, by_budget } => {
                *spent = spent.saturating_sub(limits::PATTERN_STEPS_PER_BYTE * text.len());
                for (level, regex) in by_budget.iter().enumerate() {
                    let regex = regex.get_or_init(|| stack::with_room(|| backtracking(translated, level))).as_ref();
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
    /// The engine, and the bytes that it can come to take.
    fn new(source: &str) -> Option<(Self, usize)> {
        if source.len() > limits::PATTERN_BYTES {
            return None;
        }
        match jsonschema_regex::analyze_pattern(source) {
            Some(PatternAnalysis::Exact(exact)) => return Some((Self::Exact(exact.into()), 0)),
            Some(PatternAnalysis::Prefix(prefix)) => return Some((Self::Prefix(prefix.into()), 0)),
            _ => {}
        }
        let source = web_syntax::strict(source);
        let translated = jsonschema_regex::to_rust_regex(&source).ok()?;
        let translated = match jsonschema_regex::search_form(&source, &translated) {
            Some(Search::RepeatedClass(class)) => return Some((Self::Counted(class), 8 << 10)),
            Some(Search::Collapsed(shorter)) => shorter,
            None => translated.into_owned(),
        };
        // A Unicode class can make an automaton of any size, which has to be built to be measured.
        if let Some(ascii) =
            Sequence::compile(&translated).filter(|_| !source.contains(r"\p") && !source.contains(r"\P"))
        {
            return Some((Self::Sequence { ascii, translated, automaton: OnceLock::new() }, 32 << 10));
        }
        if let Some(regex) = linear(&translated) {
            let bytes = regex.memory_usage() + SEARCH_BYTES;
            return Some((Self::Linear(regex), bytes));
        }
        let bytes = BUDGETS * (regular_part(&translated)?.memory_usage() + SEARCH_BYTES);
        let by_budget: [OnceLock<_>; BUDGETS] = Default::default();
        by_budget[0].get_or_init(|| backtracking(&translated, 0)).as_ref()?;
        Some((Self::Backtracking { translated, by_budget: Box::new(by_budget) }, bytes))
    }
}

/// Set aside for the states that an automaton builds while it searches.
const SEARCH_BYTES: usize = 16 << 10;

fn linear(translated: &str) -> Option<Regex> {
    Regex::builder().configure(Regex::config().which_captures(WhichCaptures::Implicit)).build(translated).ok()
}

/// The pattern without what needs backtracking. That engine does not tell its size, so this stands in for it.
fn regular_part(translated: &str) -> Option<Regex> {
    static IRREGULAR: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"(?s)\\(?:[1-9][0-9]*|k<[^>]*>)|(?<kept>\\.)|(?<group>\()\?(?:<?[=!]|\([^)]*\))")
            .expect("it is a valid pattern")
    });
    linear(&IRREGULAR.replace_all(translated, "$kept$group"))
}

fn backtracking(translated: &str, level: usize) -> Option<fancy_regex::Regex> {
    fancy_regex::RegexBuilder::new(translated).backtrack_limit(budget(level)).build().ok()
}
