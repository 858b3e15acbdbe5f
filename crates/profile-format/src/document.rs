//! The envelope that every JSON result shares: a kind, a version, and atomic writing.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Which rank of which launch wrote a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The same on all ranks of a launch, and different for any two launches.
    pub launch: String,
    /// The writer's rank.
    pub rank: u32,
    /// How many ranks the launch had.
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
struct Envelope<Kind, Body> {
    haloscope: Kind,
    version: u32,
    data: Body,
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

    /// Writes `rank-<rank>.<kind>.json` into `folder`. Readers see the old file or the new one.
    fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        let envelope = Envelope { haloscope: Self::KIND, version: Self::VERSION, data: self };
        let json = serde_json::to_vec(&envelope).map_err(io::Error::from)?;
        // Temporary files are private by default, and results get shared: let the umask decide.
        let mut draft = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        draft.write_all(&json)?;
        let path = folder.join(format!("rank-{:05}.{}.json", self.origin().rank, Self::KIND));
        draft.persist(&path).map_err(io::Error::from)?;
        Ok(path)
    }

    /// Reads a file of this kind.
    fn load(path: &Path) -> Result<Self, Error> {
        Self::from_json(&fs::read(path)?)
    }

    /// Reads the contents of a file of this kind.
    fn from_json(json: &[u8]) -> Result<Self, Error> {
        let malformed = |cause| Error::Malformed { kind: Self::KIND, cause };
        let check = |kind: &str, found: u32| match found {
            _ if kind != Self::KIND => Err(malformed(format!("it holds a {kind}"))),
            _ if found > Self::VERSION => Err(Error::Newer { found, known: Self::VERSION }),
            _ => Ok(()),
        };
        match serde_json::from_slice::<Envelope<String, Self>>(json) {
            Ok(file) => check(&file.haloscope, file.version).map(|()| file.data),
            Err(error) if error.is_eof() => Err(Error::CutOff),
            Err(error) => {
                // A newer version explains a body that does not parse.
                type Unread = Envelope<String, Option<serde::de::IgnoredAny>>;
                if let Ok(file) = serde_json::from_slice::<Unread>(json) {
                    check(&file.haloscope, file.version)?;
                }
                Err(malformed(error.to_string()))
            }
        }
    }
}
