//! Text or reasoning as it grows. White space between it and the markers at its ends is framing, and is left out.

use crate::markup::SPACE;

#[derive(Debug, Default)]
pub(super) struct Prose {
    /// White space that counts only if more text follows.
    gap: String,
    /// True if a marker has come since the last text.
    is_at_marker: bool,
}

impl Prose {
    #[inline]
    pub fn mark(&mut self) {
        self.is_at_marker = true;
    }

    /// Whether no text has come on this line, or since the last marker.
    pub fn starts_line(&self, out: &str) -> bool {
        out.is_empty() || self.is_at_marker || self.gap.contains('\n')
    }

    /// Adds `piece` to `out`, but for the white space at its end.
    pub fn push(&mut self, piece: &str, out: &mut String) {
        let (solid, trailing) = piece.split_at(piece.trim_end_matches(SPACE).len());
        if !solid.is_empty() {
            let (leading, solid) = solid.split_at(solid.len() - solid.trim_start_matches(SPACE).len());
            self.gap.push_str(leading);
            if !out.is_empty() || !self.is_at_marker {
                out.push_str(&self.gap);
            } else if let Some((_, indentation)) = self.gap.rsplit_once('\n') {
                out.push_str(indentation);
            }
            out.push_str(solid);
            self.gap.clear();
            self.is_at_marker = false;
        }
        self.gap.push_str(trailing);
    }

    #[inline]
    pub fn finish(&self, out: &mut String) {
        if !self.is_at_marker {
            out.push_str(&self.gap);
        }
    }
}
