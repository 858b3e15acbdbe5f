//! From a filter's text to its rules.

use std::ffi::CString;

use super::error::Error;
use super::rule::{Reads, Rule};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Regions,
    Files,
}

#[derive(Clone, Copy)]
enum Keyword {
    Begin(Block),
    End(Block),
    Action { excludes: bool },
    Read(Reads),
}

fn keyword(token: &[u8]) -> Option<Keyword> {
    Some(match token {
        b"SCOREP_REGION_NAMES_BEGIN" => Keyword::Begin(Block::Regions),
        b"SCOREP_REGION_NAMES_END" => Keyword::End(Block::Regions),
        b"SCOREP_FILE_NAMES_BEGIN" => Keyword::Begin(Block::Files),
        b"SCOREP_FILE_NAMES_END" => Keyword::End(Block::Files),
        b"EXCLUDE" => Keyword::Action { excludes: true },
        b"INCLUDE" => Keyword::Action { excludes: false },
        b"MANGLED" => Keyword::Read(Reads::MangledName),
        b"DEMANGLED" => Keyword::Read(Reads::Name),
        _ => return None,
    })
}

/// The pattern that matches the region `name`, here and in Score-P. It matches nothing else, unless
/// the name has a character that the language cannot spell, or that a terminal would obey, which
/// becomes a wildcard.
pub fn pattern_for(name: &str) -> String {
    let mut pattern = String::from(if keyword(name.as_bytes()).is_some() { "\\" } else { "" });
    for character in name.chars() {
        match character {
            // Escaped by another, a backslash would still escape the blank after it.
            '\\' => pattern.push_str(r"[\\]"),
            '*' | '?' | '[' | ']' | '#' | ' ' | '\t' => pattern.extend(['\\', character]),
            _ if character.is_ascii_control() => pattern.push('?'),
            // Whether `?` is a byte or a character depends on the program's locale.
            _ if character.is_control() || character == char::REPLACEMENT_CHARACTER => {
                pattern.push('*')
            }
            _ if character.is_whitespace() || is_invisible(character) => {
                pattern.extend(['\\', character])
            }
            _ => pattern.push(character),
        }
    }
    pattern
}

pub(super) fn rules(text: &[u8]) -> Result<Vec<Rule>, Error> {
    let text = as_it_looks(&encoding_rs::UTF_8.decode(text).0);
    let mut parser = Parser::default();
    let mut lines = lines(text.as_bytes()).zip(1..).peekable();
    while let Some((text, line)) = lines.next() {
        let is_last = lines.peek().is_none();
        parser.line(text, line, is_last).map_err(|cause| Error::Syntax { line, cause })?;
    }
    Ok(parser.rules)
}

/// Text from a web page or a word processor has blanks of other kinds, and characters that show as
/// nothing. After a backslash they stay what they are.
fn as_it_looks(text: &str) -> String {
    let before = std::iter::once('\n').chain(text.chars());
    let looks = |(before, character): (char, char)| match character {
        '\n' | '\r' => Some(character),
        _ if before == '\\' => Some(character),
        '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        _ if character.is_whitespace() => Some(' '),
        _ => (!is_invisible(character)).then_some(character),
    };
    before.zip(text.chars()).filter_map(looks).collect()
}

/// The soft hyphen, characters without width, marks of direction, and a byte-order mark.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n');
    lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'))
}

/// Splits at the first of `marks` that does not directly follow a backslash.
fn cut<'a>(text: &'a [u8], marks: &[u8]) -> (&'a [u8], &'a [u8]) {
    let at = (0..text.len()).find(|&at| marks.contains(&text[at]) && !text[..at].ends_with(b"\\"));
    at.map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

#[derive(Default)]
struct Parser {
    block: Option<Block>,
    /// Whether the current list excludes, and what its patterns read.
    list: Option<(bool, Reads)>,
    rules: Vec<Rule>,
}

impl Parser {
    fn line(&mut self, text: &[u8], line: u32, is_last: bool) -> Result<(), String> {
        if text.contains(&0) {
            return Err("this is not plain text; save the filter as UTF-8".into());
        }
        let (mut rest, comment) = cut(text, b"#");
        if rest.windows(3).any(|bytes| bytes == "\u{fffd}".as_bytes()) {
            return Err("a character here is not UTF-8; save the filter as UTF-8".into());
        }
        while !rest.is_empty() {
            let token;
            (token, rest) = cut(rest, b" \t");
            match keyword(token) {
                _ if token.is_empty() => {}
                // Score-P drops a token that the end of the file leaves unfinished.
                _ if token.ends_with(b"\\") && is_last => {}
                _ if token.ends_with(b"\\") => {
                    return Err("a line cannot end in a backslash; lists go on without one".into());
                }
                Some(keyword) => self.keyword(keyword).map_err(|cause| blame(token, cause))?,
                None => {
                    let (excludes, reads) = self.list().map_err(|cause| blame(token, cause))?;
                    let pattern = CString::new(token).unwrap_or_default();
                    let last_remark =
                        comment.rsplit(|&byte| byte == b'#').next().unwrap_or_default();
                    let optional = last_remark.trim_ascii() == b"optional";
                    self.rules.push(Rule { pattern, reads, excludes, optional, line });
                }
            }
        }
        Ok(())
    }

    fn keyword(&mut self, keyword: Keyword) -> Result<(), &'static str> {
        match (keyword, self.block) {
            (Keyword::Begin(block), None) => self.block = Some(block),
            (Keyword::Begin(_), Some(_)) => return Err("comes before the END of the block above"),
            (Keyword::End(block), open) if open == Some(block) => {
                (self.block, self.list) = (None, None);
            }
            (Keyword::End(_), _) => return Err("has no matching BEGIN"),
            (_, None) => return Err(OUTSIDE),
            (Keyword::Action { excludes }, Some(block)) => {
                let reads = if block == Block::Files { Reads::File } else { Reads::Name };
                self.list = Some((excludes, reads));
            }
            (Keyword::Read(_), Some(Block::Files)) => return Err("belongs in a region block"),
            (Keyword::Read(reads), Some(Block::Regions)) => {
                self.list = Some((self.list()?.0, reads))
            }
        }
        Ok(())
    }

    fn list(&self) -> Result<(bool, Reads), &'static str> {
        self.block.ok_or(OUTSIDE)?;
        self.list.ok_or("needs INCLUDE or EXCLUDE, in upper case, before it")
    }
}

const OUTSIDE: &str =
    "is outside a block; begin one with SCOREP_REGION_NAMES_BEGIN or SCOREP_FILE_NAMES_BEGIN";

fn blame(token: &[u8], cause: &str) -> String {
    format!("`{:.60}` {cause}", String::from_utf8_lossy(token).escape_debug().to_string())
}
