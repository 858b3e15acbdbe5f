//! What every JSON result shares: a kind, a version, and atomic writing.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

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
struct Stored<Kind, Data, Details> {
    haloscope: Kind,
    version: u32,
    data: Data,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Details>,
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
        replace(self, folder, &to_json::<Self, ()>(self, None)?)
    }

    /// Reads a file of this kind.
    fn load(path: &Path) -> Result<Self, Error> {
        Self::from_json(&fs::read(path)?)
    }

    /// Reads the contents of a file of this kind.
    fn from_json(json: &[u8]) -> Result<Self, Error> {
        from_json::<Self, Self, IgnoredAny>(json).map(|(data, _)| data)
    }
}

pub(crate) fn to_json<D: Document, Details: Serialize>(
    data: &impl Serialize,
    details: Option<&Details>,
) -> Result<Vec<u8>, Error> {
    let stored = Stored { haloscope: D::KIND, version: D::VERSION, data, details };
    Ok(serde_json::to_vec(&stored).map_err(io::Error::from)?)
}

pub(crate) fn replace<D: Document>(
    document: &D,
    folder: &Path,
    json: &[u8],
) -> Result<PathBuf, Error> {
    // Temporary files are private by default, and results get shared: let the umask decide.
    let mut draft = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    // Through the file itself, so that an error does not name the draft.
    draft.as_file_mut().write_all(json)?;
    let path = folder.join(format!("rank-{:05}.{}.json", document.origin().rank, D::KIND));
    draft.persist(&path).map_err(io::Error::from)?;
    Ok(path)
}

pub(crate) fn from_json<D: Document, Data: DeserializeOwned, Details: DeserializeOwned>(
    json: &[u8],
) -> Result<(Data, Option<Details>), Error> {
    let malformed = |cause| Error::Malformed { kind: D::KIND, cause };
    let check = |kind: &str, found: u32| match found {
        _ if kind != D::KIND => Err(malformed(format!("it holds a {kind}"))),
        _ if found > D::VERSION => Err(Error::Newer { found, known: D::VERSION }),
        _ => Ok(()),
    };
    match serde_json::from_slice::<Stored<String, Data, Details>>(json) {
        Ok(file) => check(&file.haloscope, file.version).map(|()| (file.data, file.details)),
        Err(error) if error.is_eof() => Err(Error::CutOff),
        Err(error) => {
            // A newer version explains a body that does not parse.
            type Unread = Stored<String, Option<IgnoredAny>, IgnoredAny>;
            if let Ok(file) = serde_json::from_slice::<Unread>(json) {
                check(&file.haloscope, file.version)?;
            }
            Err(malformed(error.to_string()))
        }
    }
}
