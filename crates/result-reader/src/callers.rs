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
    let mut telling: Vec<&str> = Vec::new();
    for name in callers.iter().map(String::as_str).filter(|name| !is_wrapper(name)) {
        // `MatMult_MPIAIJ` says no more than its caller `MatMult`.
        if telling
            .last()
            .and_then(|inner| inner.strip_prefix(name))
            .is_some_and(|rest| rest.starts_with('_'))
        {
            telling.pop();
        }
        if telling.len() == 2 {
            break;
        }
        telling.push(name);
    }
    (!telling.is_empty()).then(|| telling.join(" < "))
}
