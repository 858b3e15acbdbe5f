//! What `calls.txt` says of an MPI function.

use profile_format::profile::RegionKind;
use profile_format::profile::Role;

#[derive(Debug)]
pub(crate) struct Function {
    /// Its place in the table.
    pub(crate) number: u16,
    /// Its C name, which is its region's.
    pub(crate) name: &'static str,
    pub(crate) kind: RegionKind,
    pub(crate) role: Option<Role>,
    /// Whether it tests or probes without blocking.
    pub(crate) polls: bool,
}
