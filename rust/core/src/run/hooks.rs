//! Values that the host's own code builds or judges.

use super::{Output, Rejection, Run, Step, Stop, read};
use crate::issue::Segment;
use crate::json::{Input, Key, Kind};
use crate::plan::{Hook, Node, Object};
use crate::shape::Assembly;

impl<'p, I: Input> Run<'p, I> {
    #[inline(never)]
    pub(super) fn call<O: Output>(
        &mut self,
        inner: &'p Node,
        hook: Hook,
        at: &I::Value,
        out: &mut O,
    ) -> Step<O::Value> {
        self.decoded = true;
        let built = match if let Node::Ruled(ruled) = inner { ruled.set_of_scalars() } else { None } {
            // Making the set shows whether its items differ.
            Some(array) if out.refuses_repeats(hook) && self.input.kind(at) == Kind::Array => {
                let mut items = O::List::default();
                self.items(array, at, &mut items, out)?;
                out.set(hook, &mut items, self.is_direct)
            }
            _ => {
                let value = self.outlined(inner, at, out)?;
                out.call(hook, value, self.is_direct)
            }
        };
        built.map_err(|rejection| self.rejected(rejection, Some(inner), at))
    }

    /// Takes over the host's issues with the value at `at`, which `node` has read.
    #[cold]
    #[inline(never)]
    pub(super) fn rejected(&mut self, rejection: Rejection, node: Option<&'p Node>, at: &I::Value) -> Stop {
        let Rejection::Invalid(issues) = rejection else { return Stop::FATAL };
        let end = self.input.position();
        for mut issue in issues.into_iter().take(crate::limits::ISSUES) {
            if let Some(node) = node {
                let mut wire = Vec::new();
                if self.locate(node, at, &issue.path, &mut wire).is_err() {
                    return Stop::FATAL;
                }
                issue.path = wire;
            }
            issue.path.reverse();
            self.invalid(1, || issue);
        }
        self.input.resume(end);
        Stop(1)
    }

    /// Turns a path in the declared form into the path that the model sent.
    fn locate(&mut self, node: &'p Node, at: &I::Value, path: &[Segment], wire: &mut Vec<Segment>) -> Step<()> {
        if let Some(inner) = self.plan.inner(node) {
            return self.locate(inner, at, path, wire);
        }
        let child = match (node, self.input.kind(at), path) {
            (Node::Union(union), _, _) => {
                return self.member_for(union, at).and_then(|member| self.locate(member, at, path, wire));
            }
            (Node::Object(object), Kind::Object, _) => return self.locate_member(object, at, path, wire),
            (Node::Array(array), Kind::Array, [Segment::Index(index), ..]) => self
                .find_item(at, |_, position, _| Ok(position == *index))?
                .map(|(index, item)| (index, array.item(index), item)),
            (Node::Pairs(entry), Kind::Array, [Segment::Key(key), ..]) => {
                let found =
                    self.find_item(at, |run, _, item| match run.find_member(item, &entry.fields[0].key)? {
                        Some(own) if run.input.kind(&own) == Kind::String => {
                            Ok(read!(run, run.input.string(&own)).as_str() == key)
                        }
                        _ => Ok(false),
                    })?;
                if let Some((index, item)) = found {
                    wire.push(Segment::Index(index));
                    return self.locate_member(entry, &item, &[&[Segment::Index(1)], &path[1..]].concat(), wire);
                }
                None
            }
            _ => None,
        };
        let Some((index, node, item)) = child else {
            wire.extend_from_slice(path);
            return Ok(());
        };
        wire.push(Segment::Index(index));
        self.locate(node, &item, &path[1..], wire)
    }

    fn locate_member(
        &mut self,
        object: &'p Object,
        at: &I::Value,
        path: &[Segment],
        wire: &mut Vec<Segment>,
    ) -> Step<()> {
        let (field, rest) = match (object.assembly, path) {
            (Assembly::Unwrap, _) => (object.fields.first(), path),
            (Assembly::Tuple, [Segment::Index(index), rest @ ..]) => (object.fields.get(*index), rest),
            (Assembly::Object, [Segment::Key(name), rest @ ..]) => {
                (object.fields.iter().find(|field| self.plan.constants[field.name.0 as usize].json == **name), rest)
            }
            _ => (None, path),
        };
        let (key, node) = match (field, path) {
            (Some(field), _) => (field.key.clone(), &field.node),
            (None, [Segment::Key(name), ..]) => (Key::new(name), &object.rest),
            _ => return Ok(()),
        };
        wire.push(Segment::Key(key.name().into()));
        self.find_member(at, &key)?.map_or(Ok(()), |value| self.locate(node, &value, rest, wire))
    }
}
