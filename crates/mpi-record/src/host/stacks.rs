//! Walking a thread's stack by `.eh_frame`, which stripped libraries keep and which needs no frame
//! pointer. A signal handler may do it.

use std::ops::Range;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use addr2line::gimli::{self, BaseAddresses, EhFrameHdr, NativeEndian};
use framehop::{ExplicitModuleSectionInfo, Module, MustNotAllocateDuringUnwind, Unwinder as _};

use super::loader::{self, Object};
use super::{lock, names};

/// Frames further out than this are left off.
pub(crate) const MOST_FRAMES: usize = 256;

type Unwinder = framehop::UnwinderNative<&'static [u8], MustNotAllocateDuringUnwind>;
pub(crate) type Cache = framehop::CacheNative<MustNotAllocateDuringUnwind>;

/// Null while a library is being closed, since its tables are read where the loader has them.
static UNWINDER: AtomicPtr<Unwinder> = AtomicPtr::new(ptr::null_mut());
static WALKERS: AtomicUsize = AtomicUsize::new(0);
static KNOWN: Mutex<Known> = Mutex::new(Known { changes: None, closing: 0, objects: Vec::new() });

struct Known {
    /// The loader's counts when the unwinder was made.
    changes: Option<(u64, u64)>,
    /// How many threads are in `dlclose`.
    closing: usize,
    /// By address.
    objects: Vec<&'static Object>,
}

/// Where a thread stands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Registers {
    pub(crate) instruction: u64,
    pub(crate) stack: u64,
    pub(crate) frame: u64,
    #[cfg(target_arch = "aarch64")]
    pub(crate) link: u64,
}

/// Writes the address of each frame's instruction, the innermost first. For a caller that is the
/// byte before its return address. Returns how many there are, and whether they reach the outermost.
///
/// It reads only within `bounds`, the thread's stack, and neither locks nor allocates.
pub(crate) fn walk(
    at: Registers,
    bounds: &Range<u64>,
    cache: &mut Cache,
    frames: &mut [u64],
) -> (usize, bool) {
    /// A function that calls nothing may keep its saved registers this far below the stack pointer.
    const RED_ZONE: u64 = 128;
    frames[0] = at.instruction;
    if !bounds.contains(&at.stack) {
        return (1, false);
    }
    let readable = at.stack.saturating_sub(RED_ZONE).max(bounds.start)..bounds.end - 7;
    let mut read = |address: u64| match readable.contains(&address) {
        // SAFETY: a stack is mapped from its pointer up to its top.
        true => Ok(unsafe { (address as *const u64).read_unaligned() }),
        false => Err(()),
    };
    #[cfg(target_arch = "x86_64")]
    let registers = framehop::UnwindRegsNative::new(at.instruction, at.stack, at.frame);
    #[cfg(target_arch = "aarch64")]
    let registers = framehop::UnwindRegsNative::new(at.link, at.stack, at.frame);

    let (mut count, mut is_whole) = (0, false);
    WALKERS.fetch_add(1, SeqCst);
    // SAFETY: an unwinder is freed only once no walker is counted.
    if let Some(unwinder) = unsafe { UNWINDER.load(SeqCst).as_ref() } {
        let mut callers = unwinder.iter_frames(at.instruction, registers, cache, &mut read);
        while count < frames.len() {
            match callers.next() {
                Ok(Some(frame)) => frames[count] = frame.address_for_lookup(),
                end => {
                    is_whole = end.is_ok();
                    break;
                }
            }
            count += 1;
        }
    }
    WALKERS.fetch_sub(1, SeqCst);
    (count.max(1), is_whole)
}

/// Takes in the libraries that have been opened or closed since the last time.
pub(crate) fn refresh() {
    let mut known = lock(&KNOWN);
    let changes = Some(loader::changes());
    if known.closing > 0 || known.changes == changes {
        return;
    }
    let (mut objects, mut unwinder) = (Object::all(), Unwinder::new());
    objects.sort_by_key(|object| object.mapping.segments.first().map(|first| first.start));
    objects.iter().filter_map(|object| module(object)).for_each(|it| unwinder.add_module(it));
    replace(Box::into_raw(Box::new(unwinder)));
    (known.changes, known.objects) = (changes, objects);
}

/// Runs `close` while no stack is walked.
pub(crate) fn without_walking<T>(close: impl FnOnce() -> T) -> T {
    {
        let mut known = lock(&KNOWN);
        (known.closing, known.changes) = (known.closing + 1, None);
        replace(ptr::null_mut());
    }
    let outcome = close();
    lock(&KNOWN).closing -= 1;
    outcome
}

fn replace(new: *mut Unwinder) {
    let old = UNWINDER.swap(new, SeqCst);
    if old.is_null() {
        return;
    }
    // A walk takes microseconds. If walkers never pause, the old one is left to them.
    for _ in 0..100_000 {
        if WALKERS.load(SeqCst) == 0 {
            // SAFETY: it came from a box, and no walker can still have it.
            return drop(unsafe { Box::from_raw(old) });
        }
        std::thread::yield_now();
    }
}

fn module(object: &Object) -> Option<Module<&'static [u8]>> {
    // The C library closes its own plug-ins without a call that we could see.
    let path = object.readable_path().to_string_lossy();
    if path.contains("/gconv/") || path.contains("/libnss_") {
        return None;
    }
    let (mapping, bias) = (&object.mapping, object.mapping.bias);
    // SAFETY: these lie in a loaded segment, and no walk goes on while a library is closed.
    let bytes = |range: &Range<usize>| unsafe {
        std::slice::from_raw_parts(range.start as *const u8, range.len())
    };
    let in_file = |range: &Range<usize>| (range.start - bias) as u64..(range.end - bias) as u64;

    // The index gives the start of the tables. Their end is not stored, and their segment's will do.
    let index = mapping.unwind_index.as_ref()?;
    let bases = BaseAddresses::default().set_eh_frame_hdr(index.start as u64);
    let parsed = EhFrameHdr::new(bytes(index), NativeEndian).parse(&bases, 8).ok()?;
    let gimli::Pointer::Direct(start) = parsed.eh_frame_ptr() else { return None };
    let tables =
        start as usize..mapping.segments.iter().find(|it| it.contains(&(start as usize)))?.end;
    let sections = ExplicitModuleSectionInfo {
        eh_frame_svma: Some(in_file(&tables)),
        eh_frame: Some(bytes(&tables)),
        eh_frame_hdr_svma: Some(in_file(index)),
        eh_frame_hdr: Some(bytes(index)),
        ..ExplicitModuleSectionInfo::default()
    };
    let span = mapping.segments.first()?.start as u64..mapping.segments.last()?.end as u64;
    Some(Module::new(String::new(), span, bias as u64, sections))
}

/// An instruction, by its file and its address in that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) object: &'static Object,
    pub(crate) offset: u64,
}

impl Place {
    /// Among the objects of the last [`refresh`].
    pub(crate) fn of(address: u64) -> Option<Self> {
        let known = lock(&KNOWN);
        let starts_below = |it: &&Object| {
            it.mapping.segments.first().is_none_or(|first| first.start as u64 <= address)
        };
        let object = *known.objects[..known.objects.partition_point(starts_below)].last()?;
        let offset = address.wrapping_sub(object.mapping.bias as u64);
        object.mapping.contains(address as usize).then_some(Self { object, offset })
    }

    /// Its function, if that has a symbol.
    pub(crate) fn function(self) -> Option<String> {
        let name = names::brief(self.object.symbols().at(self.offset)?);
        // Our kernels go by the C function that leads to them, which says what they do.
        let is_our_kernel =
            self.object.file_name().starts_with("libhaloscope") && name.contains("::");
        (!is_our_kernel).then_some(name)
    }
}

/// The calling thread's stack, from its lowest address to its top.
pub(crate) fn own_bounds() -> Range<u64> {
    // SAFETY: the attributes are made by the first call, and used only if that succeeds.
    unsafe {
        let (mut attributes, mut lowest, mut size) = (std::mem::zeroed(), ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
        lowest as u64..lowest as u64 + size as u64
    }
}

/// What lies above the call that returns to `return_address`, if the calling thread is in one.
pub(crate) enum Above {
    /// The innermost first, beginning with that call.
    Callers(Vec<Place>),
    /// The whole stack was walked, and has no such call.
    Absent,
    Unknown,
}

/// It takes locks and some microseconds, so it is for a few calls only.
#[inline(never)]
pub(crate) fn above(return_address: usize) -> Above {
    /// The unwinder needs this much room itself.
    const LEAST_STACK: u64 = 256 << 10;
    thread_local!(static BOUNDS: Range<u64> = own_bounds());
    static CACHE: Mutex<Option<Cache>> = Mutex::new(None);

    let mut at = Registers::default();
    // SAFETY: the instructions only read registers.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") at.instruction, out("rcx") at.stack, out("rdx") at.frame);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x30", out("x0") at.instruction, out("x1") at.stack, out("x2") at.frame, out("x3") at.link);
    }
    let bounds = BOUNDS.with(Range::clone);
    // A signal's handler that calls MPI may have interrupted a walk.
    let (true, Ok(mut cache)) = (at.stack > bounds.start + LEAST_STACK, CACHE.try_lock()) else {
        return Above::Unknown;
    };
    refresh();
    let mut frames = [0; MOST_FRAMES];
    let (count, is_whole) = walk(at, &bounds, cache.get_or_insert_with(Cache::new_in), &mut frames);
    match frames[..count].iter().position(|&frame| frame + 1 == return_address as u64) {
        Some(call) => {
            Above::Callers(frames[call..count].iter().filter_map(|&it| Place::of(it)).collect())
        }
        None if is_whole => Above::Absent,
        None => Above::Unknown,
    }
}

/// [`above`], where it makes no difference why there are none.
pub(crate) fn callers(return_address: usize) -> Vec<Place> {
    const MOST_CALLERS: usize = 48;
    let Above::Callers(mut places) = above(return_address) else { return Vec::new() };
    places.truncate(MOST_CALLERS);
    places
}
