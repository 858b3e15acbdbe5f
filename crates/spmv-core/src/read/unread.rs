//! Files that users give and that we do not read: what each is, and how to get one that we do.

use super::errors::is_binary;
use super::lines::{Lines, words};
use super::npz::NPY_MAGIC;
use super::number::{self, Implied};

const FROM_MATLAB: &str = "a MATLAB or Octave file. Save its matrix as Matrix Market there: \
    [i,j,v] = find(A); f = fopen('A.mtx','w'); \
    fprintf(f,'%%%%MatrixMarket matrix coordinate real general\\n%d %d %d\\n',size(A),nnz(A)); \
    fprintf(f,'%d %d %.17g\\n',[i(:) j(:) v(:)]'); fclose(f);";
const FROM_PETSC: &str = "PETSc's ASCII or MATLAB view of a matrix. Save it with \
    `-ksp_view_mat binary:A.bin:native`, or as Matrix Market with \
    `-ksp_view_mat ascii:A.mtx:ascii_matrixmarket`";
const FROM_PSBLAS: &str = "a binary matrix of PSBLAS. Save it as Matrix Market: \
    call mm_mat_write(a, 'A', info, filename='A.mtx')";
const FROM_NUMPY: &str = "a dense NumPy array. Save it as Matrix Market with Python: \
    scipy.io.mmwrite('A.mtx', scipy.sparse.coo_array(numpy.load(FILE)))";
const TRIPLETS: &str = "a list of triplets (row, column, value), which does not say the matrix's \
    size or where indices start. If they start at 1, save it as Matrix Market with Python: \
    i, j, v = numpy.loadtxt(FILE, comments=('#', '%'), unpack=True, ndmin=2); \
    scipy.io.mmwrite('A.mtx', scipy.sparse.coo_array((v, (i.astype(int) - 1, j.astype(int) - 1))))";
const EDGES: &str = "an edge list, which does not say the matrix's size or where indices start. If \
    they start at 0, save it as Matrix Market with Python: \
    i, j = numpy.loadtxt(FILE, int, unpack=True, ndmin=2); n = max(i.max(), j.max()) + 1; \
    scipy.io.mmwrite('A.mtx', scipy.sparse.coo_array((numpy.ones(len(i)), (i, j)), (n, n)))";

const PICKLED: &str = "a Python object, as numpy.save makes of a sparse matrix. Loading one can run any \
    code, so only if the file is your own, convert it with Python: \
    scipy.sparse.save_npz('A.npz', numpy.load(FILE, allow_pickle=True).item())";
const DEALII_PRINT: &str = "what deal.II's print writes, which does not say the matrix's size. Save it \
    as Matrix Market with Python: \
    i, j, v = numpy.loadtxt((s.replace('(', '').replace(',', ' ').replace(')', ' ') for s in open(FILE)), unpack=True, ndmin=2); \
    scipy.io.mmwrite('A.mtx', scipy.sparse.coo_array((v, (i.astype(int), j.astype(int)))))";
const THREE_LISTS: &str = "no format that we read. If it is deal.II's print_as_numpy_arrays, with values, \
    rows and columns on three lines, save it as Matrix Market with Python: \
    v, i, j = numpy.loadtxt(FILE); \
    scipy.io.mmwrite('A.mtx', scipy.sparse.coo_array((v, (i.astype(int), j.astype(int)))))";
const ONE_A_LINE: &str = "a list of numbers. If hypre_CSRMatrixPrint wrote it, save it as Matrix Market \
    with Python: x = numpy.loadtxt(FILE); n = int(x[0]); p = x[1:n + 2].astype(int) - 1; e = n + 2 + p[-1]; \
    scipy.io.mmwrite('A.mtx', scipy.sparse.csr_array((x[e:], x[n + 2:e].astype(int) - 1, p)))";
pub(super) const NPZ_OF_POINTERS: &str = "this zip archive is not one of scipy.sparse.save_npz, and does not say \
    whether it holds rows or columns. If it holds rows, convert it with Python: z = numpy.load(FILE); \
    scipy.sparse.save_npz('A.npz', scipy.sparse.csr_array((z['data'], z['indices'], z['indptr']), tuple(z['shape'])))";
pub(super) const NPZ_OF_COORDINATES: &str = "this zip archive is not one of scipy.sparse.save_npz. If its other \
    entries are zero, convert it with Python: z = numpy.load(FILE); \
    scipy.sparse.save_npz('A.npz', scipy.sparse.coo_array((z['data'], tuple(z['coords'])), tuple(z['shape'])))";

/// How a file starts, and what it is.
const BY_START: [(&[u8], &str); 14] = [
    (b"<", "an HTML or XML page, not a matrix; the download probably failed"),
    (b"version https://git-lfs", "a Git LFS pointer, not a matrix; run `git lfs pull`"),
    (b"MATLAB", FROM_MATLAB),
    (b"# Created by Octave", FROM_MATLAB),
    (b"%Mat Object:", FROM_PETSC),
    (b"Mat Object:", FROM_PETSC),
    (b"-matload_block_size", "PETSc's .info file; give the file beside it, without `.info`"),
    (b"\x01\xa0\x58\xa3\x4e\x10\x5a\x5a", FROM_PSBLAS),
    (NPY_MAGIC, FROM_NUMPY),
    (b"\x89HDF", "an HDF5 file; save its matrix as Matrix Market"),
    (b"BZh", "compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"\x1f\x9d", "compressed with `compress`; unpack it first"),
];

/// What a file that starts with `text` is, if its first bytes tell.
pub(super) fn by_start(text: &[u8]) -> Option<&'static str> {
    if text.starts_with(NPY_MAGIC) && text.windows(4).take(128).any(|it| it == b"'|O'") {
        return Some(PICKLED);
    }
    BY_START.iter().find(|(start, _)| text.starts_with(start)).map(|&(_, what)| what)
}

/// The same for a file with no mark of its own, by its first line that is no comment.
pub(super) fn by_content(text: &[u8]) -> Option<&'static str> {
    if is_binary(text) {
        return Some("a binary file of no format that we read; save its matrix as Matrix Market");
    }
    let mut lines = Lines::new(text);
    while lines.try_advance().ok()? && matches!(lines.text.first(), Some(b'#' | b'%')) {}
    let are_indices = |pair: [&[u8]; 2]| pair.into_iter().all(|word| number::count(word).is_some());
    let is_value = |word| number::real(word, Implied::default()).is_ok();
    match words(&lines.text).collect::<Vec<_>>()[..] {
        [i, j] if are_indices([i, j]) => Some(EDGES),
        [i, j, value] if are_indices([i, j]) && is_value(value) => Some(TRIPLETS),
        [count] if number::count(count).is_some() => Some(ONE_A_LINE),
        [place, value] if place.starts_with(b"(") && is_value(value) => Some(DEALII_PRINT),
        [a, b, c, d, e, ..] if [a, b, c, d, e].into_iter().all(is_value) => Some(THREE_LISTS),
        _ => None,
    }
}
