//! The program and the libraries that are loaded into this process.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};
use std::{env, fs, path, slice};

use super::lock;
use super::symbols::Symbols;

/// How the files of Open MPI, MPICH and their Fortran bindings begin.
const MPI_FILES: [&str; 7] =
    ["libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-", "libmca_", "mca_"];

/// Every object that has been seen, since stacks and call sites outlive a closed library.
static SEEN: Mutex<Vec<&Object>> = Mutex::new(Vec::new());
static UNLOADS: AtomicU64 = AtomicU64::new(0);

/// Where the loader has put a file.
#[derive(Debug, PartialEq)]
pub(crate) struct Mapping {
    /// Empty for the program.
    name: CString,
    /// What was added to the addresses in its file.
    pub(crate) bias: usize,
    pub(crate) segments: Vec<Range<usize>>,
    /// Its `.eh_frame_hdr`.
    pub(crate) unwind_index: Option<Range<usize>>,
    /// Its first bytes, which hold the build id, and so tell it from a rebuilt file.
    pub(crate) head: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub(crate) mapping: Mapping,
    /// Made absolute at once, since the program may change its folder.
    opened_as: PathBuf,
    path: OnceLock<PathBuf>,
    symbols: OnceLock<Symbols>,
}

impl Object {
    /// The one that has this address.
    pub(crate) fn at(address: usize) -> Option<&'static Self> {
        mappings().into_iter().find(|mapping| mapping.contains(address)).map(Self::of)
    }

    pub(crate) fn all() -> Vec<&'static Self> {
        mappings().into_iter().map(Self::of).collect()
    }

    fn of(mapping: Mapping) -> &'static Self {
        let mut seen = lock(&SEEN);
        if let Some(known) =
            seen.iter().find(|it| it.mapping.bias == mapping.bias && it.mapping == mapping)
        {
            return known;
        }
        let name = Path::new(OsStr::from_bytes(mapping.name.as_bytes()));
        let opened_as = path::absolute(name).or_else(|_| env::current_exe()).unwrap_or_default();
        let new = Box::leak(Box::new(Self {
            mapping,
            opened_as,
            path: OnceLock::new(),
            symbols: OnceLock::new(),
        }));
        seen.push(new);
        new
    }

    /// Without links, so that it is the same on every rank.
    pub(crate) fn path(&self) -> &Path {
        self.path
            .get_or_init(|| fs::canonicalize(&self.opened_as).unwrap_or(self.opened_as.clone()))
    }

    /// The program's file stays at hand even if it is rebuilt while it runs.
    pub(crate) fn readable_path(&self) -> &Path {
        if self.mapping.name.is_empty() { Path::new("/proc/self/exe") } else { &self.opened_as }
    }

    pub(crate) fn file_name(&self) -> String {
        self.opened_as.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Reads its symbol tables the first time.
    pub(crate) fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of(self))
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.mapping.contains((&raw const UNLOADS).addr())
    }

    pub(crate) fn is_part_of_mpi(&self) -> bool {
        let file = self.file_name();
        self.is_ours() || MPI_FILES.iter().any(|start| file.starts_with(start))
    }

    /// Looks in it and in the libraries that it needs.
    pub(crate) fn find(&self, name: &CStr) -> Option<NonNull<c_void>> {
        let handle = self.open()?;
        let found = find_in(handle.as_ptr(), name);
        // SAFETY: this undoes the opening above, so nothing is unloaded.
        unsafe { close(handle.as_ptr()) };
        found
    }

    /// Keeps it loaded until the handle is closed.
    pub(crate) fn open(&self) -> Option<NonNull<c_void>> {
        // SAFETY: the name is a C string, and with `RTLD_NOLOAD` no code is loaded or run.
        NonNull::new(unsafe {
            libc::dlopen(self.mapping.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
        })
    }
}

impl Mapping {
    pub(crate) fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    /// # Safety
    /// The loader has lent `info`, and keeps the object loaded meanwhile.
    unsafe fn new(info: &libc::dl_phdr_info) -> Self {
        const HEAD_BYTES: usize = 1024;
        let bias = info.dlpi_addr as usize;
        // SAFETY: as promised.
        let (name, headers) = unsafe {
            (
                CStr::from_ptr(info.dlpi_name),
                slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            )
        };
        let mut mapping = Self {
            name: name.to_owned(),
            bias,
            segments: Vec::new(),
            unwind_index: None,
            head: Vec::new(),
        };
        for header in headers {
            let start = bias.wrapping_add(header.p_vaddr as usize);
            let range = start..start + header.p_memsz as usize;
            match header.p_type {
                libc::PT_LOAD => mapping.segments.push(range),
                libc::PT_GNU_EH_FRAME => mapping.unwind_index = Some(range),
                _ => {}
            }
            let is_readable = header.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R;
            if header.p_type == libc::PT_LOAD && header.p_offset == 0 && is_readable {
                let length = HEAD_BYTES.min(header.p_filesz as usize);
                // SAFETY: the segment is mapped, and has so many bytes.
                mapping.head =
                    unsafe { slice::from_raw_parts(start as *const u8, length) }.to_vec();
            }
        }
        mapping
    }
}

/// `handle` is an open one, `RTLD_NEXT` or `RTLD_DEFAULT`.
pub(crate) fn find_in(handle: *mut c_void, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name is a C string. The second call clears an error that is not the program's.
    unsafe {
        let found = NonNull::new(libc::dlsym(handle, name.as_ptr()));
        if found.is_none() {
            libc::dlerror();
        }
        found
    }
}

/// A function of another library. Python keeps the names of what it opens private, so at last
/// each library is asked in turn.
pub(crate) fn find_next(name: &CStr) -> Option<NonNull<c_void>> {
    find_in(libc::RTLD_NEXT, name).or_else(|| find_in_any(name))
}

/// A variable, which the linker may have moved into the program.
pub(crate) fn find_variable(name: &CStr) -> Option<NonNull<c_void>> {
    find_in(libc::RTLD_DEFAULT, name).or_else(|| find_in_any(name))
}

pub(crate) fn find_in_any(name: &CStr) -> Option<NonNull<c_void>> {
    let mut libraries = Object::all().into_iter().filter(|object| !object.mapping.name.is_empty());
    libraries.find_map(|library| library.find(name))
}

/// The C library's own `dlclose`.
///
/// # Safety
/// The handle is open.
pub(crate) unsafe fn close(handle: *mut c_void) -> c_int {
    type Close = unsafe extern "C" fn(*mut c_void) -> c_int;
    // SAFETY: the C library has the function, with this signature.
    unsafe {
        std::mem::transmute::<*mut c_void, Close>(libc::dlsym(libc::RTLD_NEXT, c"dlclose".as_ptr()))(
            handle,
        )
    }
}

/// Rises whenever the program has closed a library. What is known of an address holds until then.
pub(crate) fn unloads() -> u64 {
    UNLOADS.load(SeqCst)
}

pub(crate) fn note_unload() {
    UNLOADS.fetch_add(1, SeqCst);
}

/// How many objects the loader has added so far, and how many it has removed.
pub(crate) fn changes() -> (u64, u64) {
    unsafe extern "C" fn first(
        info: *mut libc::dl_phdr_info,
        _: usize,
        counts: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader lends a whole description, and the counts are the pair below.
        unsafe { *counts.cast() = ((*info).dlpi_adds, (*info).dlpi_subs) };
        1
    }
    let mut counts = (0_u64, 0_u64);
    // SAFETY: the pair outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut counts).cast()) };
    counts
}

fn mappings() -> Vec<Mapping> {
    unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
        // SAFETY: the loader lends a whole description, and the list is the vector below.
        unsafe { (*list.cast::<Vec<Mapping>>()).push(Mapping::new(&*info)) };
        0
    }
    let mut list = Vec::new();
    // SAFETY: the list outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut list).cast()) };
    list
}
