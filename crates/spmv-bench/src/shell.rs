//! Commands as people can paste them into a shell.

use std::ffi::OsStr;
use std::iter;
use std::process::Command;

/// One word for any POSIX shell. Control characters and bytes that are no UTF-8 are left for
/// `printf` to make, so that showing the word does nothing to a terminal.
pub(crate) fn word(text: impl AsRef<OsStr>) -> String {
    let mut word = String::new();
    for chunk in text.as_ref().as_encoded_bytes().utf8_chunks() {
        // The shell would drop a line break at the end of what `printf` prints.
        let is_hidden = |character: char| character.is_control() && character != '\n';
        for piece in chunk.valid().split_inclusive(is_hidden) {
            let (visible, hidden) = piece.split_at(piece.trim_end_matches(is_hidden).len());
            word += &(literal(visible) + &printed(hidden.as_bytes()));
        }
        word += &printed(chunk.invalid());
    }
    if word.is_empty() { "''".to_owned() } else { word }
}

fn literal(text: &str) -> String {
    // shlex would also quote for `=` and `,`, which most flags have.
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "-_=,.:/".contains(it)) {
        true => text.to_owned(),
        false => shlex::try_quote(text).unwrap_or_default().into_owned(),
    }
}

fn printed(bytes: &[u8]) -> String {
    let octal: String = bytes.iter().map(|byte| format!("\\{byte:03o}")).collect();
    if octal.is_empty() { octal } else { format!("\"$(printf '{octal}')\"") }
}

pub(crate) fn command_line(command: &Command) -> String {
    let words = iter::once(command.get_program()).chain(command.get_args());
    words.map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_shell_gets_back_any_word_and_a_terminal_sees_no_escape() {
        let texts: [&[u8]; 5] =
            [b"", b"it's $HOME; `a`", b"a\x1b[31m\x07\rb\x1b", "µ\u{9b}2J\n".as_bytes(), b"\xff%s"];
        for text in texts {
            let word = word(OsStr::from_bytes(text));
            assert!(!word.contains(|it: char| it.is_control() && it != '\n'), "{word:?}");
            let echo = Command::new("sh").arg("-c").arg(format!("printf '<%s>' {word}")).output();
            assert_eq!(echo.unwrap().stdout, [b"<", text, b">"].concat());
        }
    }
}
