//! One stream as another: a turn goes out to a client, in the events of the client's API, while it arrives.
//!
//! A relay reads nothing itself. It follows the [`Progress`] of a provider's stream or of a model's text, and sends
//! what is new there. Nothing that it has sent is taken back, so whatever may still change waits.

mod arguments;
mod declared;
mod signatures;
mod writers;

use ahash::AHashSet;

pub use arguments::{Form, Tool};
pub use writers::Client;

use crate::issue::TRUNCATED;
use crate::provider::Conversation;
use crate::turn::{Call, Ending, Evidence, Growing, Item, Progress, State, Stop, Unreadable, has_no_members, made_id};
use arguments::{Arguments, Outcome, SPACE};
use writers::{End, Head, Prose, Writer};

/// How much of the arguments is looked at anew for each event, so that endless white space takes linear time.
const GLANCE: usize = 64;

/// The tool of a call, if it has one.
pub type Tools<'a, 'p> = &'a dyn Fn(&Growing) -> Option<Tool<'p>>;

pub struct Relay {
    writer: Writer,
    /// The API whose stream is followed, or `None` for a model's own text.
    source: Option<&'static Conversation>,
    /// True if signatures and unknown blocks can go on as they are. Chat has no blocks, so it does not count.
    is_same_api: bool,
    /// True if both ends speak Chat, whose [`signatures`] are keys of a call or of the message.
    is_within_chat: bool,
    /// How much of the turn's text, reasoning and kept fragments has been dealt with.
    text_sent: usize,
    reasoning_sent: usize,
    fragments_sent: usize,
    prose_revision: usize,
    text_revision: usize,
    /// What became of each call before the current one.
    fates: Vec<Fate>,
    /// The arguments of the call that is open at the client. Clients take one call after another.
    open: Option<Arguments>,
    ids: Option<AHashSet<String>>,
}

/// What the client has of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// All of its arguments, valid or not, as they were at this length.
    Delivered(usize),
    /// Nothing, or arguments that do not parse, and the stop reason must say so.
    Withheld(Stop),
    /// Nothing, because it is no call of this turn.
    Skipped,
}

impl Relay {
    pub fn new(client: Client, model: &str, source: Option<&'static Conversation>) -> Self {
        let is_own_api = source.is_some_and(|source| source.turns.api == client.name());
        Self {
            writer: Writer::new(client, model),
            source,
            is_same_api: is_own_api && client != Client::Chat,
            is_within_chat: is_own_api && client == Client::Chat,
            text_sent: 0,
            reasoning_sent: 0,
            fragments_sent: 0,
            prose_revision: 0,
            text_revision: 0,
            fates: Vec::new(),
            open: None,
            ids: None,
        }
    }

    /// The events that the host has yet to take. It clears them when it has.
    #[inline]
    pub fn events(&mut self) -> &mut String {
        self.writer.events()
    }

    /// Writes the events for what is new in `progress`.
    #[inline]
    pub fn follow(&mut self, progress: &mut Progress, tools: Tools<'_, '_>) {
        progress.changed.clear();
        loop {
            if self.may_have_prose(progress) {
                self.send_prose(progress);
            }
            let Some(call) = progress.turn.calls.get(self.fates.len()) else { return };
            let tool = tools(&call.parts);
            if self.open.is_none() {
                if !may_start(call) {
                    return;
                }
                self.start_call(progress, tool);
            }
            let call = &progress.turn.calls[self.fates.len()];
            self.send_arguments(&call.parts, tool);
            if !self.is_whole(progress, tool) {
                return;
            }
            self.finish_call(&call.parts, tool);
        }
    }

    /// Writes the last events, once the reader has finished. `failure` is the first error that it gave.
    pub fn close(&mut self, progress: &mut Progress, tools: Tools<'_, '_>, failure: Option<&Unreadable>) {
        let sent_early = self.fates.len();
        while self.fates.len() < progress.turn.calls.len() {
            self.send_prose(progress);
            self.close_call(progress, tools);
        }
        self.send_prose(progress);
        if let Some(source) = self.source.filter(|_| self.is_within_chat) {
            self.writer.sign(signatures::of_message(progress, source));
        }
        let is_regretted = |position: usize| {
            let call = &progress.turn.calls[position];
            let Fate::Delivered(len) = self.fates[position] else { return false };
            let has_grown = call.parts.arguments.trim_end_matches(SPACE).len() > len;
            has_grown
                || call.parts.is_left_out()
                || self.objection(progress.turn.ending, call, tools(&call.parts)).is_some()
        };
        let end = match (failure, progress.turn.ending) {
            (Some(failure), _) => End::failure(failure),
            (None, Ending::UNFINISHED) if progress.is_paused && self.is_same_api => End::Paused,
            (None, Ending::UNFINISHED) => End::because("The model's stream ended before its response did."),
            (None, ending) if stops_all(ending) => End::Stop(self.stop(ending)),
            _ if (0..sent_early).any(is_regretted) => End::because("A call that was already sent must not run."),
            (None, ending) => End::Stop(self.stop(ending)),
        };
        let has_calls = self.fates.iter().any(|fate| matches!(fate, Fate::Delivered(_)));
        self.writer.end(&end, has_calls, progress.turn.usage);
    }

    /// Some clients close the brackets of a call themselves, so only the stop reason keeps a withheld one from running.
    fn stop(&self, ending: Ending) -> Stop {
        let withheld = self.fates.iter().find_map(|&fate| match fate {
            Fate::Withheld(stop) => Some(stop),
            _ => None,
        });
        match ending.stop {
            Some(Stop::End) | None => withheld.unwrap_or(Stop::End),
            Some(stop) => stop,
        }
    }

    /// Most events have none, so this is asked first.
    #[inline]
    fn may_have_prose(&self, progress: &Progress) -> bool {
        self.is_same_api || self.has_unsent_prose(progress) || self.prose_revision != progress.prose_revision
    }

    /// Sends the new reasoning, text and fragments, unless they must wait for the end of a call.
    fn send_prose(&mut self, progress: &Progress) {
        let turn = &progress.turn;
        if self.prose_revision != progress.prose_revision {
            // The server has replaced its text, and the client keeps what it was sent.
            self.prose_revision = progress.prose_revision;
            self.reasoning_sent = turn.reasoning.len();
            if std::mem::replace(&mut self.text_revision, progress.text_revision) != progress.text_revision {
                self.text_sent = turn.text.len();
            }
        }
        if self.open.is_some() && !self.writer.takes_prose_in_calls() {
            return;
        }
        while self.is_same_api
            && let Some(fragment) = progress.kept.get(self.fragments_sent)
            && fragment.calls <= self.fates.len()
        {
            self.send_prose_until(progress, fragment.text, fragment.reasoning);
            self.writer.fragment(fragment.json);
            self.fragments_sent += 1;
        }
        self.send_prose_until(progress, turn.text.len(), turn.reasoning.len());
    }

    #[inline]
    fn send_prose_until(&mut self, progress: &Progress, text_end: usize, reasoning_end: usize) {
        if reasoning_end > self.reasoning_sent
            && let Some(piece) = progress.turn.reasoning.get(self.reasoning_sent..reasoning_end)
        {
            let item_id = progress.kept.id_of(Item::Reasoning).filter(|_| self.is_same_api);
            self.writer.prose(Prose::Reasoning, piece, item_id);
            self.reasoning_sent = reasoning_end;
        }
        if text_end > self.text_sent
            && let Some(piece) = progress.turn.text.get(self.text_sent..text_end)
        {
            let kind = if progress.is_in_commentary { Prose::Commentary } else { Prose::Text };
            let item_id = progress.kept.id_of(Item::Text).filter(|_| self.is_same_api);
            self.writer.prose(kind, piece, item_id);
            self.text_sent = text_end;
        }
    }

    fn start_call(&mut self, progress: &mut Progress, tool: Option<Tool<'_>>) {
        let position = self.fates.len();
        let signatures = self.is_within_chat.then(|| signatures::of_call(progress, position, &mut self.fragments_sent));
        let item_id = progress.kept.id_of(Item::Call(position)).filter(|_| self.is_same_api).map(str::to_owned);
        let (earlier, [call, ..]) = progress.turn.calls.split_at_mut(position) else { return };
        let call = &mut call.parts;
        if !self.is_new_id(call.id.as_deref(), earlier) {
            call.made_id = Some(made_id(position, &[self.writer.id()]));
        }
        let form = tool.map_or(Form::Json, |tool| tool.form);
        self.writer.start_call(&Head {
            id: call.made_id.as_deref().or(call.id.as_deref()).unwrap_or_default(),
            name: tool.map_or(&call.name, |tool| tool.name),
            namespace: tool.map_or(call.namespace.as_deref(), |tool| tool.namespace),
            is_free_text: form != Form::Json,
            is_from_same_api: self.is_same_api,
            item_id: item_id.as_deref(),
            echo: call.echo.as_deref().filter(|_| self.is_same_api),
            signatures: signatures.as_ref(),
        });
        self.open = Some(Arguments::new(call, form));
    }

    /// Whether a call has an id, and no earlier call has had it.
    fn is_new_id(&mut self, id: Option<&str>, earlier: &[Call<Growing>]) -> bool {
        /// Up to so many calls, a search is quicker than a set.
        const FEW: usize = 16;
        let Some(id) = id.filter(|id| !id.is_empty()) else { return false };
        let mut earlier_ids = earlier.iter().filter_map(|call| call.parts.id.as_deref());
        if earlier.len() < FEW {
            return !earlier_ids.any(|earlier| earlier == id);
        }
        self.ids.get_or_insert_with(|| earlier_ids.map(str::to_owned).collect()).insert(id.to_owned())
    }

    #[inline]
    fn send_arguments(&mut self, call: &Growing, tool: Option<Tool<'_>>) {
        if let Some(arguments) = &mut self.open {
            self.writer.arguments(arguments.advance(call, tool));
        }
    }

    /// Whether the open call is known to be whole before the stop reason has come: the model has gone on from it, so
    /// that it could run even if the next token were the last.
    #[inline]
    fn is_whole(&self, progress: &Progress, tool: Option<Tool<'_>>) -> bool {
        let [call, later @ ..] = &progress.turn.calls[self.fates.len()..] else { return false };
        let has_gone_on = match later.first() {
            // To its very end, a model's text can show that a call was only quoted, or stood inside a raw value.
            _ if self.source.is_none() => false,
            // A call without arguments may turn out to be the start of the next one.
            Some(next) if call.parts.arguments.len() <= GLANCE && has_no_members(&call.parts.arguments) => {
                next.parts.twin.is_none() && next.parts.blank_start.is_none()
            }
            Some(_) => true,
            None => call.state == State::Followed || self.has_unsent_prose(progress),
        };
        has_gone_on
            && !call.parts.is_open
            && !stops_all(progress.turn.ending)
            && self.objection(Ending::LENGTH, call, tool).is_none()
            && self.open.as_ref().is_some_and(|arguments| arguments.may_end(call))
    }

    fn has_unsent_prose(&self, progress: &Progress) -> bool {
        progress.turn.text.len() > self.text_sent || progress.turn.reasoning.len() > self.reasoning_sent
    }

    /// If the call must not run, the stop reason that tells a client so.
    fn objection(&self, ending: Ending, call: &Call<Growing>, tool: Option<Tool<'_>>) -> Option<Stop> {
        let is_json_text =
            self.source.is_none_or(|source| source.sends_text) && tool.is_none_or(|tool| tool.form != Form::FreeText);
        let evidence = || if is_json_text { Evidence::of_text(&call.parts.arguments) } else { Evidence::Data };
        let is_cut = match &call.parts.flaw {
            Some(flaw) => flaw.code == TRUNCATED,
            None => ending.objection(call.state, evidence)?.code == TRUNCATED,
        };
        Some(if is_cut { Stop::Length } else { Stop::Malformed })
    }

    /// Sends the rest of the open call, which is whole.
    fn finish_call(&mut self, call: &Growing, tool: Option<Tool<'_>>) {
        let Some(arguments) = &mut self.open else { return };
        match arguments.rest(call, tool) {
            Outcome::Whole(rest) => self.deliver(call, &rest),
            Outcome::Invalid(rest) if self.writer.takes_any_text() => self.deliver(call, &rest),
            Outcome::Invalid(_) | Outcome::Lost => self.withhold(Stop::Malformed),
        }
    }

    fn deliver(&mut self, call: &Growing, rest: &str) {
        self.writer.arguments(rest);
        self.writer.end_call(true);
        self.open = None;
        self.fates.push(Fate::Delivered(call.arguments.len()));
    }

    fn withhold(&mut self, stop: Stop) {
        if let Some(arguments) = self.open.take() {
            self.writer.arguments(arguments.unparsable_rest());
            self.writer.end_call(false);
        }
        self.fates.push(Fate::Withheld(stop));
    }

    /// Settles the current call, now that the stop reason is known.
    fn close_call(&mut self, progress: &mut Progress, tools: Tools<'_, '_>) {
        let position = self.fates.len();
        let call = &progress.turn.calls[position];
        let tool = tools(&call.parts);
        let is_no_call = call.parts.is_left_out() || call.state == State::Stopped;
        if is_no_call && self.open.is_none() {
            return self.fates.push(Fate::Skipped);
        }
        if let Some(stop) = self.objection(progress.turn.ending, call, tool) {
            return self.withhold(stop);
        }
        if is_no_call || call.parts.name.is_empty() {
            return self.withhold(Stop::Malformed);
        }
        if self.open.is_none() {
            self.start_call(progress, tool);
        }
        let call = &progress.turn.calls[position].parts;
        self.send_arguments(call, tool);
        self.finish_call(call, tool);
    }
}

fn stops_all(ending: Ending) -> bool {
    matches!(ending.stop, Some(Stop::Blocked | Stop::Malformed))
}

/// Whether a call can go out before the end of the stream.
fn may_start(call: &Call<Growing>) -> bool {
    let parts = &call.parts;
    // Until the arguments begin, or the model goes on, more of the name may come.
    let has_begun = parts.arguments.bytes().take(GLANCE).any(|byte| !byte.is_ascii_whitespace());
    let is_without_arguments = parts.arguments.is_empty() && matches!(call.state, State::Followed | State::Complete);
    let has_name = !parts.name.is_empty() && (has_begun || is_without_arguments);
    let is_doubtful = parts.flaw.is_some() || parts.twin.is_some() || parts.is_answered;
    has_name && !is_doubtful && !matches!(call.state, State::Garbled | State::Stopped)
}
