//! Which of a call's callers tell a reader where it is.

/// Parts of the names in the layers that libraries put around MPI. Every exchange passes through them.
const WRAPPERS: [&str; 16] = [
    // PETSc.
    "PetscSF",
    "VecScatter",
    "VecGhost",
    "MPIU_",
    "PetscCommBuild",
    // OpenFOAM.
    "Pstream",
    "MatrixInterfaces",
    "processorFvPatchField",
    "processorGAMGInterface",
    "Foam::reduce",
    // hypre and PSBLAS.
    "hypre_MPI_",
    "ParCSRCommHandle",
    "psi_",
    "psb_penv",
    // A library whose function has no name, and mpi4py.
    "[",
    "__pyx_",
];

/// Such as `MatMult < KSPSolve`, from a list that has the innermost first.
pub fn telling_callers(callers: &[String]) -> Option<String> {
    let is_wrapper = |name: &&str| WRAPPERS.iter().any(|part| name.contains(part));
    let names = callers.iter().map(String::as_str).filter(|name| !is_wrapper(name));
    let telling = Vec::from_iter(names.take(2));
    (!telling.is_empty()).then(|| telling.join(" < "))
}
