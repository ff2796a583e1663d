//! The grammar of text and reasoning, which hold no marker that the reader knows.

use super::lark::Lark;
use super::unmarked::{Alphabet, Stems};
use crate::markup::syntax::{Body, Format};

/// Without code. Two tildes in a row open no fence.
const PLAIN: Alphabet = Alphabet { excluded: "`~", others: r"~~?[^`~<\u005b]" };
const CODE_SPAN: Alphabet = Alphabet { excluded: r"`\n", others: "" };

/// Makes terminals. Each method gives the name of one.
pub(super) struct Prose {
    stems: Stems,
    /// True if a call needs no marker, so that no text may start with a bracket.
    has_unmarked_calls: bool,
    any: Option<String>,
}

impl Prose {
    pub fn new(format: &'static Format) -> Self {
        let family = format.family;
        let mut markers = [family.stops, family.framing].concat();
        markers.extend(format.reasoning().flat_map(|reasoning| [reasoning.open, reasoning.close]));
        if family.channels.is_some() {
            markers.extend(["<|start|>", "<|channel|>", "<|message|>"]);
        }
        for syntax in family.syntaxes {
            markers.extend([syntax.open.read, syntax.marked_head(), syntax.string_end().unwrap_or_default()]);
            markers.extend(syntax.closing_tags());
        }
        let mut stems = Stems::default();
        markers.iter().for_each(|marker| stems.add(marker, true));
        let has_unmarked_calls =
            family.syntaxes.iter().any(|syntax| !syntax.is_marked && !matches!(syntax.body, Body::Json));
        Self { stems, has_unmarked_calls, any: None }
    }

    pub fn any(&mut self, lark: &mut Lark) -> String {
        let any = self.any.get_or_insert_with(|| {
            let unmarked = self.stems.unmarked(Alphabet::ALL, lark);
            lark.terminal(&unmarked.any())
        });
        any.clone()
    }

    /// The text of a turn without calls.
    pub fn answer(&mut self, lark: &mut Lark) -> String {
        let any = self.any(lark);
        self.without_leading_bracket(any, "", lark)
    }

    /// The text before a call. It leaves no code open, in which the call would only be quoted.
    pub fn remark(&mut self, lark: &mut Lark) -> String {
        let plain = self.stems.unmarked(PLAIN, lark).any();
        let plain = lark.terminal(&plain);
        let in_span = self.stems.unmarked(CODE_SPAN, lark).of_length(1, usize::MAX);
        let span = lark.terminal(&format!(r#""`" {in_span} "`""#));
        let fence = lark.terminal(&format!(r#"/```[A-Za-z0-9]*\n/ {plain} "\n```""#));
        let code = format!(r#"({span} /[^`~<\u005b]/ | {fence} "\n")"#);
        let remark = lark.terminal(&format!("{plain} ({code} {plain})* ({span} | {fence})?"));
        self.without_leading_bracket(remark, "`~", lark)
    }

    fn without_leading_bracket(&self, text: String, also_excluded: &str, lark: &mut Lark) -> String {
        if !self.has_unmarked_calls {
            return text;
        }
        lark.terminal(&format!(r"/[ \n]*/ (/[^ \n\r\t\ufeff<\u005b\u007b{also_excluded}]/ {text})?"))
    }
}
