//! How much room a chart's text takes.

use crate::display::shortened;

pub(super) const FONT_SIZE: f64 = 12.0;

/// A generous guess, since the reader's font is unknown.
fn char_width(c: char) -> f64 {
    FONT_SIZE
        * match c {
            ' ' | '.' | ',' | ':' | '(' | ')' | 'f' | 'i' | 'j' | 'l' | 'r' | 't' | 'I' => 0.38,
            'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 0.96,
            'A'..='Z' | '+' | '<' | '>' | '=' | '&' => 0.75,
            ..'\u{2e80}' => 0.62,
            _ => 1.0,
        }
}

pub(super) fn text_width(text: &str) -> f64 {
    text.chars().map(char_width).sum()
}

/// A name as a chart shows it.
pub(super) fn short(name: &str) -> String {
    fitted(&shortened(name, 22), 150.0)
}

/// Cuts the middle out of a `text` that is too wide: a title's end says whether its run was
/// emulated, and a name's end tells it from its siblings.
pub(super) fn fitted(text: &str, width: f64) -> String {
    if text_width(text) <= width {
        return text.to_owned();
    }
    let half = (width - char_width('…')) / 2.0;
    let fits = |used: &mut f64, c: char| {
        *used += char_width(c);
        (*used < half).then_some(c)
    };
    let ending = Vec::from_iter(text.chars().rev().scan(0.0, fits));
    text.chars().scan(0.0, fits).chain(['…']).chain(ending.into_iter().rev()).collect()
}
