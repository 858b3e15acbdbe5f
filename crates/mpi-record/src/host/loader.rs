//! The program and the libraries that are loaded into this process.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::{env, fs, slice};

use memmap2::Mmap;

/// How the files of Open MPI, MPICH and their Fortran bindings begin, and how ours does.
const MPI_FILES: [&str; 8] =
    ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-", "libmca_", "mca_", "mpi-record"];

pub(crate) struct Object {
    /// Empty for the program.
    name: CString,
    /// What was added to the addresses in its file.
    pub(crate) bias: usize,
    segments: Vec<Range<usize>>,
}

impl Object {
    /// The one that has this address.
    pub(crate) fn at(address: usize) -> Option<Self> {
        loaded().into_iter().find(|object| object.contains(address))
    }

    pub(crate) fn path(&self) -> PathBuf {
        let name = Path::new(OsStr::from_bytes(self.name.as_bytes()));
        if self.name.is_empty() { env::current_exe() } else { fs::canonicalize(name) }
            .unwrap_or_else(|_| name.to_owned())
    }

    pub(crate) fn is_part_of_mpi(&self) -> bool {
        let file = self.name.as_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        MPI_FILES.iter().any(|start| file.starts_with(start.as_bytes()))
    }

    fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    /// Looks in it and in the libraries that it needs. A find keeps it loaded for good.
    fn find(&self, name: &CStr, is_wanted: impl Fn(usize) -> bool) -> Option<NonNull<c_void>> {
        // SAFETY: both names are C strings, and with `RTLD_NOLOAD` no code is loaded or run.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let handle = NonNull::new(handle)?.as_ptr();
            let found = NonNull::new(libc::dlsym(handle, name.as_ptr()))
                .filter(|found| is_wanted(found.addr().get()));
            if found.is_none() {
                libc::dlclose(handle);
            }
            found
        }
    }
}

/// The function that this library's of the same name hides.
pub(crate) fn find_next(name: &CStr) -> Option<NonNull<c_void>> {
    find_from(libc::RTLD_NEXT, name)
}

/// A variable, which the linker may have moved into the program.
pub(crate) fn find_variable(name: &CStr) -> Option<NonNull<c_void>> {
    find_from(libc::RTLD_DEFAULT, name)
}

/// Python opens MPI late and keeps its names private, so each library is asked in turn at last.
fn find_from(start: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name is a C string, and the handle is one of the two that need no opening.
    let found = NonNull::new(unsafe { libc::dlsym(start, name.as_ptr()) }).or_else(|| {
        let objects = loaded();
        let own = objects.iter().find(|object| object.contains(MPI_FILES[0].as_ptr().addr()))?;
        let mut libraries = objects.iter().filter(|object| !object.name.is_empty());
        libraries.find_map(|library| library.find(name, |address| !own.contains(address)))
    });
    // SAFETY: it has no preconditions. It clears an error that is not the program's.
    unsafe { libc::dlerror() };
    found
}

fn loaded() -> Vec<Object> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader lends a whole description, and the list is the vector below.
        let (info, name, headers, list) = unsafe {
            let info = &*info;
            let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info, CStr::from_ptr(info.dlpi_name), headers, &mut *list.cast::<Vec<Object>>())
        };
        let bias = info.dlpi_addr as usize;
        let segments =
            headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
                let start = bias.wrapping_add(header.p_vaddr as usize);
                start..start + header.p_memsz as usize
            });
        list.push(Object { name: name.to_owned(), bias, segments: segments.collect() });
        0
    }
    let mut list = Vec::new();
    // SAFETY: the list outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}

/// The contents of a program or a library.
pub(crate) fn map(path: &Path) -> Option<Mmap> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    // SAFETY: the loader maps it too, and so relies just as much on no one changing it in place.
    unsafe { Mmap::map(&file) }.ok()
}
