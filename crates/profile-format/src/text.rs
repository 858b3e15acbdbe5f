//! Users' text on its way to a terminal.

use std::fmt::{self, Display, Write};

/// Displays a value on one line, with its control characters spelled out, so that a name cannot
/// move the cursor or change colours.
///
/// ```
/// assert_eq!(profile_format::Plain("µ\x1b[2J\n").to_string(), r"µ\u{1b}[2J\n");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Plain<T>(pub T);

impl<T: Display> Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| match character.is_control() {
            true => write!(f, "{}", character.escape_default()),
            false => f.write_char(character),
        })
    }
}
