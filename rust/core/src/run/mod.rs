//! The one executor: it reads, checks and builds in a single pass, from any [`Input`] into any [`Output`].
//!
//! Nothing is spent on errors until one happens. A container that holds an invalid value adds its key to the new issues
//! and reads on, so an invalid value is always read to its end.

mod array;
mod closest;
mod digest;
mod foreign;
mod hooks;
pub(crate) mod issues;
mod lax;
mod object;
mod other_keys;
mod output;
mod rare;
mod rules;
mod scalar;
mod trial;
mod union;
mod written;

use std::ops::Range;

pub(crate) use object::Seen;
pub use output::{Aborted, Discard, Json, Output, Rejection};

use crate::issue::{Issue, Segment};
use crate::json::{Fault, FaultKind, Input, Kind, Reader, Str};
use crate::plan::{ANY_ARRAY, ANY_OBJECT, Node, Plan};
use crate::{limits, stack};

/// Why a value was not built: how far it is from valid, or that the run is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stop(usize);

impl Stop {
    const FATAL: Self = Self(usize::MAX);

    fn after(distance: usize) -> Self {
        Self(distance.min(1 << 24))
    }
}

impl From<Aborted> for Stop {
    fn from(_: Aborted) -> Self {
        Self::FATAL
    }
}

/// Up to this many containers or indirections deep, a run does not look at the stack.
const SHALLOW: usize = 8;

type Step<T> = Result<T, Stop>;

#[derive(Debug, Clone, Copy, Default)]
struct Mode {
    /// Issues are weighed but not written, as when trying the members of a union.
    muted: bool,
    /// A trial: it ends at the first issue, without reading on.
    hasty: bool,
    lax: bool,
    /// Another library will judge the value, so only the wire form is insisted on.
    trusting: bool,
    /// The value has already passed its rules.
    proven: bool,
    /// Another library will be asked later, so its part is read on trust.
    defers: bool,
    allows_repeats: bool,
    /// The object at this depth keeps its nulls, which tell another library which member of a union it is.
    keeps_nulls_at: u8,
}

pub struct Run<'p, I: Input> {
    plan: &'p Plan,
    input: I,
    /// Open containers.
    depth: usize,
    indirections: usize,
    pattern_steps: usize,
    mode: Mode,
    /// The result differs from the input, so parsed data cannot be handed back as it came.
    decoded: bool,
    /// True while another library's value is being built here. See [`foreign`].
    is_direct: bool,
    /// Paths are innermost first, each with the depth that it has been completed to.
    issues: Vec<(Issue, usize)>,
    trials: trial::Trials,
}

/// Turns an input's fault into the end of the run.
macro_rules! read {
    ($run:ident, $read:expr) => {
        match $read {
            Ok(value) => value,
            Err(fault) => return Err($run.unreadable(fault)),
        }
    };
}
use read;

/// Runs `plan` over the one value in `span`.
#[inline(always)]
pub fn run_text<O: Output>(
    plan: &Plan,
    text: Str<'_>,
    span: Range<usize>,
    lax: bool,
    out: &mut O,
) -> Result<O::Value, Vec<Issue>> {
    let (reader, root) = Reader::new(text, span);
    let mut run = Run::new(plan, reader, lax);
    let Some(value) = run.root(&root, out) else { return Err(run.take_issues()) };
    // Dropping an empty list of issues would still cost a call.
    if run.issues.capacity() == 0 {
        std::mem::forget(run.issues);
    }
    Ok(value)
}

/// Runs `plan` over the value at `start` of a longer text. Also gives where the value ends, unless it is unreadable.
pub fn run_part<O: Output>(
    plan: &Plan,
    text: Str<'_>,
    start: usize,
    lax: bool,
    out: &mut O,
) -> (Result<O::Value, Vec<Issue>>, Option<usize>) {
    let (reader, root) = Reader::new(text, start..text.as_str().len());
    let mut run = Run::new(plan, reader, lax);
    let result = run.top(&plan.root, &root, out);
    let end = (!matches!(result, Err(Stop::FATAL))).then(|| run.input.position());
    (result.map_err(|_| run.take_issues()), end)
}

/// How far `text` is from satisfying `node`: zero if it does.
pub(crate) fn distance(plan: &Plan, node: &Node, text: &str) -> usize {
    let (reader, root) = Reader::whole(Str::new(text));
    Run::new(plan, reader, false).muted().whole(node, &root, &mut Discard).map_or_else(|stop| stop.0, |()| 0)
}

/// Whether `text` satisfies `node` as it is, with no second chance for the letter case of a choice.
pub(crate) fn fits_exactly(plan: &Plan, node: &Node, text: &str) -> bool {
    let (reader, root) = Reader::whole(Str::new(text));
    Run::new(plan, reader, false).remembering(|run| run.fits(node, &root)) == Ok(true)
}

/// Whether the schema alone accepts `text`.
pub fn accepts_text(plan: &Plan, text: Str<'_>) -> bool {
    let (reader, root) = Reader::whole(text);
    Run::new(plan, reader, false).muted().root(&root, &mut Discard).is_some()
}

impl<'p, I: Input> Run<'p, I> {
    #[inline]
    pub fn new(plan: &'p Plan, input: I, lax: bool) -> Self {
        let mode = Mode { lax, allows_repeats: plan.allows_repeats, ..Mode::default() };
        Self {
            plan,
            input,
            depth: 0,
            indirections: 0,
            pattern_steps: 0,
            mode,
            decoded: false,
            is_direct: false,
            issues: Vec::new(),
            trials: Default::default(),
        }
    }

    /// A run over text that stands for the value at hand. It shares this run's limits.
    fn nested<'t>(&self, reader: Reader<'t>) -> Run<'p, Reader<'t>> {
        let Self { depth, indirections, pattern_steps, is_direct, .. } = *self;
        let mode = Mode { hasty: false, ..self.mode };
        Run { depth, indirections, pattern_steps, mode, is_direct, ..Run::new(self.plan, reader, false) }
    }

    /// For a yes or no, without the cost of messages.
    #[inline]
    pub fn muted(mut self) -> Self {
        self.mode.muted = true;
        self
    }

    /// `None` leaves the reasons in [`Run::take_issues`], unless the output aborted.
    #[inline(always)]
    pub fn root<O: Output>(&mut self, at: &I::Value, out: &mut O) -> Option<O::Value> {
        self.whole(&self.plan.root, at, out).ok()
    }

    pub fn decoded(&self) -> bool {
        self.decoded
    }

    #[cold]
    pub fn take_issues(&mut self) -> Vec<Issue> {
        let issues = std::mem::take(&mut self.issues).into_iter();
        issues
            .map(|(mut issue, _)| {
                issue.path.reverse();
                issue
            })
            .collect()
    }

    /// The issues of one value under one node, as far as they are certain before the host's code has run.
    pub(crate) fn issues_of(mut self, node: &'p Node, at: &I::Value) -> Vec<Issue> {
        self.mode.defers = true;
        let _ = self.whole(node, at, &mut Discard);
        self.take_issues()
    }

    /// A value that is in no container of this run.
    #[inline(always)]
    fn top<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        match (node, self.input.kind(at)) {
            (Node::Object(object), Kind::Object) => self.object(object, at, out),
            (Node::Foreign(foreign), _) => {
                self.foreign(foreign, at, out).or_else(|stop| self.recover(stop, node, at, out))
            }
            _ => self.outlined(node, at, out).or_else(|stop| self.recover(stop, node, at, out)),
        }
    }

    /// A value that nothing may follow.
    #[inline(always)]
    fn whole<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let result = self.top(node, at, out);
        if !matches!(result, Err(Stop::FATAL)) {
            read!(self, self.input.finish());
        }
        result
    }

    /// Inlined into the loops of containers, so that a scalar costs no call.
    #[inline(always)]
    fn value<O: Output>(&mut self, mut node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        loop {
            return match node {
                &Node::String { min, max } if self.input.kind(at) == Kind::String => self.string(min, max, at, out),
                Node::Integer { min, max, bounds } if self.input.kind(at) == Kind::Number => {
                    self.integer(*min..=*max, bounds.as_deref(), at, out)
                }
                Node::Number { min, max, bounds, to_float } if self.input.kind(at) == Kind::Number => {
                    self.number(*min..=*max, bounds.as_deref(), *to_float, at, out)
                }
                Node::Boolean if self.input.kind(at) == Kind::Boolean => {
                    Ok(out.boolean(read!(self, self.input.boolean(at))))
                }
                Node::Choice(choices) => self.choice(choices, at, out),
                Node::Text(text) if self.input.kind(at) == Kind::String => self.text(text, at, out),
                Node::Object(object) if self.input.kind(at) == Kind::Object => self.object(object, at, out),
                Node::Array(array) if self.input.kind(at) == Kind::Array => self.array(array, at, out),
                Node::Nullable(inner) if self.input.kind(at) != Kind::Null => {
                    node = inner;
                    continue;
                }
                Node::Ref(slot) if !self.remembers_shared::<O>() => {
                    node = &self.plan.shared[*slot];
                    continue;
                }
                _ => self.outlined(node, at, out),
            };
        }
    }

    /// A trial that builds nothing keeps its verdicts on shared nodes, so it may not pass them by.
    #[inline]
    fn remembers_shared<O: Output>(&self) -> bool {
        O::NOTHING.is_some() && self.mode.hasty
    }

    /// The node behind whatever only points to another, given the kind of the value.
    #[inline]
    fn reader<O: Output>(&self, mut node: &'p Node, kind: Kind) -> &'p Node {
        loop {
            node = match node {
                Node::Nullable(inner) if kind != Kind::Null => inner,
                Node::Ref(slot) if !self.remembers_shared::<O>() => &self.plan.shared[*slot],
                Node::Union(union) => match union.by_kind[kind as usize][..] {
                    [only] => &union.members[only],
                    _ => return node,
                },
                _ => return node,
            };
        }
    }

    #[inline(never)]
    fn outlined<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        let kind = self.input.kind(at);
        let node = self.reader::<O>(node, kind);
        match (node, kind) {
            (Node::Object(object), Kind::Object) => self.object(object, at, out),
            (Node::Array(array), Kind::Array) => self.array(array, at, out),
            (&Node::String { min, max }, Kind::String) => self.string(min, max, at, out),
            (Node::Any, Kind::Array) => self.array(&ANY_ARRAY, at, out),
            (Node::Any, Kind::Object) => self.object(&ANY_OBJECT, at, out),
            (Node::Pairs(entry), Kind::Array) => self.pairs(entry, at, out),
            (Node::Embedded(inner), Kind::String) => self.embedded(inner, at, out),
            (Node::Ref(_) | Node::Union(_) | Node::Ruled(_) | Node::Call(..) | Node::Foreign(_) | Node::Part(_), _) => {
                if self.indirections >= SHALLOW {
                    self.check_limits(false)?;
                }
                self.indirections += 1;
                let result = self.indirect(node, at, out);
                self.indirections -= 1;
                result
            }
            _ => self.leaf(node, at, out),
        }
    }

    /// Apart from `outlined`, whose frame is on the stack at every level of a deep value.
    #[inline(never)]
    fn leaf<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        match (node, self.input.kind(at)) {
            (Node::Any | Node::Null | Node::Nullable(_), Kind::Null) => {
                read!(self, self.input.null(at));
                Ok(out.null())
            }
            (Node::Any, Kind::String) => self.string(0, usize::MAX, at, out),
            (Node::Integer { min, max, bounds }, Kind::Number) => self.integer(*min..=*max, bounds.as_deref(), at, out),
            (Node::Number { min, max, bounds, to_float }, Kind::Number) => {
                self.number(*min..=*max, bounds.as_deref(), *to_float, at, out)
            }
            (Node::Any, Kind::Number) => self.number(f64::MIN..=f64::MAX, None, false, at, out),
            (Node::Any | Node::Boolean, Kind::Boolean) => Ok(out.boolean(read!(self, self.input.boolean(at)))),
            (Node::Choice(choices), _) => self.choice(choices, at, out),
            (Node::Text(text), kind) if kind == Kind::String || self.plan.kinds(node).meets(kind) => {
                self.text(text, at, out)
            }
            _ => Err(self.mismatch(node, at)),
        }
    }

    #[inline]
    fn indirect<O: Output>(&mut self, node: &'p Node, at: &I::Value, out: &mut O) -> Step<O::Value> {
        match node {
            Node::Ref(slot) => self.try_shared(*slot, at).map(|()| out.null()),
            Node::Union(union) => self.union(node, union, at, out),
            Node::Ruled(ruled) => self.ruled(ruled, at, out),
            Node::Call(inner, hook) => self.call(inner, *hook, at, out),
            Node::Foreign(foreign) => self.foreign(foreign, at, out),
            Node::Part(inner) => self.part(inner, at, out),
            _ => Err(self.mismatch(node, at)),
        }
    }

    #[inline]
    fn enter(&mut self) -> Step<()> {
        if self.depth >= SHALLOW {
            self.check_limits(true)?;
        }
        self.depth += 1;
        Ok(())
    }

    #[inline(never)]
    fn check_limits(&mut self, enters_container: bool) -> Step<()> {
        match enters_container {
            true if self.depth >= limits::NESTING => Err(self.unreadable(FaultKind::TooDeep.into())),
            false if self.indirections >= limits::INDIRECTIONS => Err(self.fatal(issues::too_indirect())),
            _ if stack::is_low() => Err(self.fatal(issues::stack_too_small())),
            _ => Ok(()),
        }
    }

    fn in_mode<T>(&mut self, mode: Mode, action: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.mode, mode);
        let result = action(self);
        self.mode = outer;
        result
    }

    /// Passes over a value, checking only that it is JSON.
    fn skip(&mut self, at: &I::Value) -> Step<()> {
        if I::IS_PARSED {
            return Ok(());
        }
        if self.input.kind(at) == Kind::Other {
            read!(self, self.input.other(at));
        }
        self.in_mode(Mode { allows_repeats: true, ..Mode::default() }, |run| run.outlined(&Node::Any, at, &mut Discard))
    }

    #[cold]
    fn mismatch(&mut self, node: &'p Node, at: &I::Value) -> Stop {
        if self.mode.hasty {
            return Stop(2);
        }
        let (plan, kind) = (self.plan, self.input.kind(at));
        self.skip(at).err().unwrap_or_else(|| self.invalid(2, || issues::wrong_kind(plan, node, kind)))
    }

    /// Records an issue with the value at hand. `weight` counts against a union member.
    #[cold]
    #[inline(never)]
    fn invalid(&mut self, weight: usize, issue: impl FnOnce() -> Issue) -> Stop {
        if !self.mode.muted && self.issues.len() < limits::ISSUES {
            self.issues.push((issue(), self.depth));
        }
        Stop(weight)
    }

    #[cold]
    #[inline(never)]
    fn unreadable(&mut self, fault: Fault) -> Stop {
        self.fatal(self.input.source().map_or_else(|| fault.kind.into(), |text| Issue::in_text(fault, text)))
    }

    /// Ends the run with this issue alone. It has a path only where no line and column can say where.
    #[cold]
    fn fatal(&mut self, issue: Issue) -> Stop {
        let is_located = I::IS_PARSED && issue.code == crate::issue::JSON_INVALID;
        self.issues = vec![(issue, usize::from(is_located))];
        Stop::FATAL
    }

    /// Adds `segment` to the issues of the child that just failed. The result is that child's distance, unless the
    /// container is not to be read any further.
    #[cold]
    fn blame(&mut self, stop: Stop, segment: impl FnOnce() -> Segment) -> Step<usize> {
        if stop == Stop::FATAL {
            if let [(issue, 1)] = &mut self.issues[..] {
                issue.path.push(segment());
            }
            return Err(stop);
        }
        if self.mode.hasty {
            return Err(stop);
        }
        let recent = self.recent();
        if recent < self.issues.len() {
            let segment = segment();
            for (issue, depth) in &mut self.issues[recent..] {
                issue.path.push(segment.clone());
                *depth -= 1;
            }
        }
        Ok(stop.0)
    }

    /// Where the issues of the value that just failed begin.
    fn recent(&self) -> usize {
        self.issues.len() - self.issues.iter().rev().take_while(|(_, depth)| *depth == self.depth).count()
    }
}
