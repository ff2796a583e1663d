//! What `extract` and `repair` do once the plain reading of a text has failed.

use ahash::AHashSet;
use jsonschema::json::cmp::equal;

use super::extract::{Candidate, Scan, scan};
use super::repeats::without_repeats;
use super::unfence;
use crate::issue::{Issue, JSON_INVALID};
use crate::json::{Fault, Repair, Repairer, Str};
use crate::plan::{Node, Plan};
use crate::run::{Aborted, Discard, Json, run_text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    pub extract: bool,
    pub repair: bool,
}

/// The plan for a text without a contract. It refuses a repeated key, to which [`second_chance`] then sees.
pub fn plan_for_any_json() -> Plan {
    Plan { allows_repeats: false, ..Plan::unconstrained() }
}

/// The contract that strict JSON is read under.
pub trait Target {
    type Value;
    /// Whether any JSON will do, so that a key which is repeated with the same value is no error.
    fn takes_any_json(&self) -> bool {
        false
    }

    fn read(&mut self, json: Str<'_>, lax: bool) -> Result<Result<Self::Value, Vec<Issue>>, Aborted>;
}

/// The schema alone.
impl Target for &Plan {
    type Value = ();

    fn takes_any_json(&self) -> bool {
        matches!(self.root, Node::Any)
    }

    fn read(&mut self, json: Str<'_>, lax: bool) -> Result<Result<(), Vec<Issue>>, Aborted> {
        Ok(run_text(self, json, 0..json.as_str().len(), lax, &mut Discard))
    }
}

pub struct Reading<V> {
    pub value: V,
    pub repairs: Vec<Repair>,
}

pub enum Failure {
    Aborted,
    Invalid(Vec<Issue>),
}

impl From<Aborted> for Failure {
    fn from(_: Aborted) -> Self {
        Self::Aborted
    }
}

/// Goes on from `issues`, the result of the plain reading. A failure names the option that would have helped, as far
/// as `plan` alone can tell.
pub fn second_chance<T: Target>(
    text: Str<'_>,
    issues: Vec<Issue>,
    options: Options,
    plan: &Plan,
    target: &mut T,
) -> Result<Reading<T::Value>, Failure> {
    let mut failure = match retry(text, &issues, options, target) {
        Err(Failure::Invalid(failure)) => failure,
        result => return result,
    };
    let hints =
        [(true, false, "extract=True"), (false, true, "repair=True"), (true, true, "extract=True and repair=True")];
    let hint = hints.into_iter().find(|&(extract, repair, _)| {
        let wider = Options { extract, repair };
        wider != options
            && extract >= options.extract
            && repair >= options.repair
            && retry(text, &issues, wider, &mut { plan }).is_ok_and(|reading| {
                (extract != options.extract && issues[0].is_unreadable()) || !reading.repairs.is_empty()
            })
    });
    if let (Some((.., hint)), Some(first)) = (hint, failure.first_mut()) {
        first.message = format!("{}; {hint} would read this text", first.message);
    }
    Err(Failure::Invalid(failure))
}

fn retry<T: Target>(
    text: Str<'_>,
    issues: &[Issue],
    options: Options,
    target: &mut T,
) -> Result<Reading<T::Value>, Failure> {
    let source = text.as_str();
    let span = unfence(source);
    match issues.first() {
        Some(issue) if issue.code == JSON_INVALID => {}
        Some(issue) if !issue.is_unreadable() && (options.repair || target.takes_any_json()) => {
            return read(target, text.slice(span), Vec::new(), options.repair);
        }
        _ => return Err(Failure::Invalid(issues.to_vec())),
    }
    let mut repairer = Repairer::new(&source[..span.end], span.start);
    if options.repair {
        match repairer.whole() {
            Ok(()) => return read(target, Str::new(&repairer.json), repairer.repairs, true),
            Err(fault) if !options.extract => return Err(Failure::Invalid(vec![Issue::in_text(fault, source)])),
            Err(_) => {}
        }
    }
    if options.extract { extract(source, options.repair, target) } else { Err(Failure::Invalid(issues.to_vec())) }
}

fn read<T: Target>(
    target: &mut T,
    json: Str<'_>,
    mut repairs: Vec<Repair>,
    lax: bool,
) -> Result<Reading<T::Value>, Failure> {
    let mut result = target.read(json, false)?;
    if target.takes_any_json()
        && result.as_ref().is_err_and(|issues| repeats_key(issues))
        && let Some(tree) = without_repeats(json.as_str())
    {
        result = target.read(Str::new(&tree.to_string()), false)?;
    }
    if lax && result.is_err() {
        repairs.push(Repair::Lax);
        result = target.read(json, true)?;
    }
    result.map(|value| Reading { value, repairs }).map_err(Failure::Invalid)
}

fn repeats_key(issues: &[Issue]) -> bool {
    issues.iter().any(|issue| issue.code == "repeated_key")
}

fn extract<T: Target>(source: &str, repair: bool, target: &mut T) -> Result<Reading<T::Value>, Failure> {
    let Scan { candidates, format } = scan(source);
    let candidates = candidates.map_err(|fault| Failure::Invalid(vec![Issue::in_text(fault, source)]));
    let mut result = candidates.and_then(|all| choose(source, all, repair, target));
    if let (Err(Failure::Invalid(issues)), Some(format)) = (&mut result, format)
        && let Some(first) = issues.first_mut()
    {
        first.message += &format!("; the text holds tool calls, which tools.read_text(text, '{format}') reads");
    }
    result
}

/// The one candidate that the contract accepts.
fn choose<T: Target>(
    source: &str,
    mut all: Vec<Candidate<'_>>,
    repair: bool,
    target: &mut T,
) -> Result<Reading<T::Value>, Failure> {
    let unreadable = |fault: Fault| Failure::Invalid(vec![Issue::in_text(fault, source)]);
    let doubtful: Vec<_> = all.extract_if(.., |candidate| candidate.doubtful_key.is_some()).collect();
    let mut rejection = None;
    for structured in [true, false] {
        let mut survivor: Option<(&str, Reading<T::Value>)> = None;
        let mut tried = AHashSet::new();
        for candidate in all.iter().filter(|candidate| candidate.is_structured == structured) {
            let (json, repairs) = candidate.read.as_ref().map_err(|&fault| unreadable(fault))?;
            if !tried.insert(json) {
                continue;
            }
            match (read(target, Str::new(json), repairs.clone(), repair), &survivor) {
                // With a repeated key, it may still be the answer.
                (Err(Failure::Invalid(issues)), _) if !repeats_key(&issues) => drop(rejection.get_or_insert(issues)),
                (Err(failure), _) => return Err(failure),
                (Ok(_), _) if !repair && !repairs.is_empty() => return Err(damaged(source, candidate)),
                (Ok(reading), None) => survivor = Some((json, reading)),
                (Ok(_), Some((first, _))) if same_value(first, json) => {}
                (Ok(_), Some(_)) => {
                    return Err(invalid("ambiguous", "the text holds more than one JSON value; send exactly one"));
                }
            }
        }
        if let Some((json, reading)) = survivor {
            let is_answer = |candidate: &Candidate<'_>| {
                !candidate.may_be_citation && candidate.read.as_ref().is_ok_and(|(own, _)| own == json)
            };
            if !all.iter().any(is_answer) {
                return Err(invalid("ambiguous", "the only list in the text may be a citation; send the JSON alone"));
            }
            return rival(&doubtful, structured.then_some(json)).map_or(Ok(reading), |fault| Err(unreadable(fault)));
        }
    }
    if let (None, Some(fault)) = (&rejection, rival(&doubtful, None)) {
        return Err(unreadable(fault));
    }
    Err(Failure::Invalid(
        rejection.unwrap_or_else(|| vec![Issue::new(JSON_INVALID, "the text holds no JSON object or array")]),
    ))
}

fn invalid(code: &'static str, message: &str) -> Failure {
    Failure::Invalid(vec![Issue::new(code, message)])
}

/// The fault of the first of `doubtful` that shares a key with `object`; without an object, of the first at all.
fn rival(doubtful: &[Candidate<'_>], object: Option<&str>) -> Option<Fault> {
    let strings: Option<AHashSet<&str>> = object.filter(|_| !doubtful.is_empty()).map(|json| json.split('"').collect());
    let shares_key = |key| strings.as_ref().is_none_or(|strings| strings.contains(key));
    doubtful.iter().find(|candidate| candidate.doubtful_key.is_some_and(shares_key))?.read.as_ref().err().copied()
}

/// What the strict reader says of a candidate that needs repair.
fn damaged(source: &str, candidate: &Candidate<'_>) -> Failure {
    let start = super::fence::opening(source.as_bytes(), candidate.start).map_or(candidate.start, |fence| fence.body);
    let issues = run_text(&Plan::unconstrained(), Str::new(source), start..source.len(), false, &mut Discard).err();
    Failure::Invalid(issues.unwrap_or_default())
}

fn same_value(left: &str, right: &str) -> bool {
    let plan = Plan::unconstrained();
    let tree = |json: &str| run_text(&plan, Str::new(json), 0..json.len(), false, &mut Json(&plan)).ok();
    tree(left).zip(tree(right)).is_some_and(|(left, right)| equal(&left, &right))
}
