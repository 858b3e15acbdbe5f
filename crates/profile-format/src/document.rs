//! What every JSON result shares: a kind, a version, and atomic writing.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Which rank of which launch wrote a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The same on all ranks of a launch, and different for any two launches.
    pub launch: String,
    /// The writer's rank.
    pub rank: u32,
    /// How many ranks the launch had, or 0 where the launcher did not say.
    pub ranks: u32,
    /// The writer's host name.
    pub host: String,
}

/// Why a result file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file ends early.
    #[error("the file is cut off")]
    CutOff,
    /// The file is something else, or damaged.
    #[error("not a Haloscope {kind} file: {cause}")]
    Malformed {
        /// The kind of file that was expected.
        kind: &'static str,
        /// What was wrong with it.
        cause: String,
    },
    /// A later release wrote the file.
    #[error(
        "format version {found} is newer than version {known}, the latest that this release reads"
    )]
    Newer {
        /// The file's version.
        found: u32,
        /// The latest version that this release reads.
        known: u32,
    },
}

#[derive(Serialize, Deserialize)]
struct Stored<Kind, Data> {
    haloscope: Kind,
    version: u32,
    data: Data,
}

/// A result file that one rank writes into its launch's folder.
///
/// ```
/// use profile_format::{Document, profile::Profile};
///
/// let folder = tempfile::tempdir()?;
/// let path = Profile::default().save(folder.path())?;
/// assert!(path.ends_with("rank-00000.profile.json"));
/// assert_eq!(Profile::load(&path)?.origin().rank, 0);
/// # Ok::<(), profile_format::Error>(())
/// ```
pub trait Document: Serialize + DeserializeOwned {
    /// The kind's name, in the file and in the file's name.
    const KIND: &'static str;
    /// The version that this release writes.
    const VERSION: u32;

    /// Who wrote it.
    fn origin(&self) -> &Origin;

    /// Whether `path` is named like a file of this kind.
    fn is_named(path: &Path) -> bool {
        let suffix = format!(".{}.json", Self::KIND);
        path.as_os_str().as_encoded_bytes().ends_with(suffix.as_bytes())
    }

    /// Reads a whole file of an earlier version.
    fn from_earlier(mut file: Value) -> serde_json::Result<Self> {
        serde_json::from_value(file["data"].take())
    }

    /// Puts right what an earlier release stored in another way, under the same version.
    fn migrate(&mut self) {}

    /// The contents of its file.
    fn to_json(&self) -> io::Result<Vec<u8>> {
        let stored = Stored { haloscope: Self::KIND, version: Self::VERSION, data: self };
        Ok(serde_json::to_vec(&stored)?)
    }

    /// Writes `rank-<rank>.<kind>.json` into `folder`. Readers see the old file or the new one.
    fn save(&self, folder: &Path) -> io::Result<PathBuf> {
        // Temporary files are private by default, and results get shared: let the umask decide.
        let mut draft = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        // Through the file itself, so that an error does not name the draft.
        draft.as_file_mut().write_all(&self.to_json()?)?;
        let path = folder.join(format!("rank-{:05}.{}.json", self.origin().rank, Self::KIND));
        draft.persist(&path)?;
        Ok(path)
    }

    /// Reads a file of this kind.
    fn load(path: &Path) -> Result<Self, Error> {
        Self::from_json(&fs::read(path)?)
    }

    /// Reads the contents of a file of this kind.
    fn from_json(json: &[u8]) -> Result<Self, Error> {
        let mut document = match serde_json::from_slice::<Stored<String, Self>>(json) {
            Ok(file) if file.haloscope == Self::KIND && file.version == Self::VERSION => file.data,
            _ => from_other_json(json)?,
        };
        document.migrate();
        Ok(document)
    }
}

/// Reads a file of an earlier version, or finds out what is wrong with it.
fn from_other_json<D: Document>(json: &[u8]) -> Result<D, Error> {
    let malformed = |cause| Error::Malformed { kind: D::KIND, cause };
    let refuse = |error: serde_json::Error| {
        if error.is_eof() { Error::CutOff } else { malformed(error.to_string()) }
    };
    let head: Stored<String, Option<IgnoredAny>> = serde_json::from_slice(json).map_err(refuse)?;
    if head.haloscope != D::KIND {
        return Err(malformed(format!("it holds a {}", head.haloscope)));
    }
    if head.version > D::VERSION {
        return Err(Error::Newer { found: head.version, known: D::VERSION });
    }
    let mut file: Value = serde_json::from_slice(json).map_err(refuse)?;
    if !file.is_object() {
        return Err(malformed("it is a list".to_owned()));
    }
    if head.version == D::VERSION {
        return serde_json::from_value(file["data"].take()).map_err(refuse);
    }
    D::from_earlier(file).map_err(refuse)
}
