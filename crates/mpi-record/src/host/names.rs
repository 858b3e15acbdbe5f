//! From a symbol to the name that a person writes.

use cpp_demangle::DemangleOptions;

/// For samples and call sites: without parameters, and a compiler's copies under the original's name.
pub(crate) fn brief(symbol: &str) -> String {
    let name = demangled(symbol, &DemangleOptions::new().no_params().no_return_type());
    if symbol.contains("._omp_fn.") { name + " (OpenMP)" } else { name }
}

/// For instrumented functions, as Score-P's filters expect it: C++ keeps its parameters.
pub(crate) fn as_in_score_p(symbol: &str) -> String {
    demangled(symbol, &DemangleOptions::new())
}

fn demangled(symbol: &str, options: &DemangleOptions) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol)
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return format!("{rust:#}");
    }
    // GCC adds `.0` to a contained procedure and `.constprop.0` to a copy, and the linker `@VERSION`.
    let stem = symbol.split(['.', '@']).next().filter(|stem| !stem.is_empty()).unwrap_or(symbol);
    if stem.starts_with("_Z")
        && let Ok(parsed) = cpp_demangle::Symbol::new(stem)
        && let Ok(name) = parsed.demangle_with_options(options)
    {
        return name;
    }
    fortran(stem).unwrap_or(stem.to_owned())
}

/// NVIDIA's `module_name_` does not show where the module's name ends, and so stays as one.
fn fortran(symbol: &str) -> Option<String> {
    let in_module = |(module, name): (&str, &str)| format!("{module}::{name}");
    if let Some(gnu) = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        return Some(in_module(gnu));
    }
    if let Some(flang) = symbol.strip_prefix("_QM").and_then(|rest| rest.split_once('P')) {
        return Some(in_module(flang));
    }
    if symbol == "MAIN__" {
        return Some("MAIN".to_owned());
    }
    let name = symbol.strip_suffix('_')?;
    if !name.starts_with(|first: char| first.is_ascii_lowercase())
        || name.contains(char::is_uppercase)
    {
        return None;
    }
    Some(name.split_once("_mp_").map_or(name.to_owned(), in_module))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_compilers_symbols_read_as_their_source_does() {
        for (symbol, name) in [
            ("__psb_desc_mod_MOD_psb_cd_get_local_rows", "psb_desc_mod::psb_cd_get_local_rows"),
            ("psb_desc_mod_mp_psb_is_ok_", "psb_desc_mod::psb_is_ok"),
            ("_QMpsb_desc_modPpsb_is_ok", "psb_desc_mod::psb_is_ok"),
            ("dgemm_", "dgemm"),
            ("inner.0", "inner"),
            ("relax.constprop.0.isra.0", "relax"),
            ("relax._omp_fn.3", "relax (OpenMP)"),
            ("PetscMallocA_", "PetscMallocA_"),
            ("_ZN4Foam12smoothSolver5solveERid.cold", "Foam::smoothSolver::solve"),
            ("_ZN2cg5solve17h0123456789abcdefE", "cg::solve"),
        ] {
            assert_eq!(super::brief(symbol), name);
        }
        assert_eq!(super::as_in_score_p("_ZN4Foam5solveERid"), "Foam::solve(int&, double)");
    }
}
