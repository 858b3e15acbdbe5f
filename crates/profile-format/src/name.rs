//! The name of a region, a function, a source file or a backend.
//!
//! Ten thousand ranks' files hold nearly the same names, and C++ makes long ones. So a thread that
//! reads files keeps each name once, and all that it has read share it.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Text that is cheap to clone, and takes one pointer where `Arc<str>` would take two. In a file it
/// is a plain string.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(Arc<String>);

impl Name {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl<Text: Into<String>> From<Text> for Name {
    fn from(text: Text) -> Self {
        Self(Arc::new(text.into()))
    }
}

impl PartialEq<str> for Name {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Name {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl PartialEq<String> for Name {
    fn eq(&self, other: &String) -> bool {
        self.as_str() == other
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.as_str(), f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Sharing)
    }
}

thread_local! {
    static KNOWN: RefCell<HashSet<Name>> = RefCell::default();
}

struct Sharing;

impl de::Visitor<'_> for Sharing {
    type Value = Name;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Name, E> {
        KNOWN.with_borrow_mut(|known| {
            if let Some(name) = known.get(text) {
                return Ok(name.clone());
            }
            let name = Name::from(text);
            known.insert(name.clone());
            Ok(name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_read_twice_is_kept_once() {
        let json = r#"["operator\"\"_m","solve","operator\"\"_m"]"#;
        let names: Vec<Name> = serde_json::from_str(json).unwrap();
        assert_eq!(names, ["operator\"\"_m", "solve", "operator\"\"_m"]);
        assert!(Arc::ptr_eq(&names[0].0, &names[2].0));
        assert_eq!(serde_json::to_string(&names).unwrap(), json);
    }
}
