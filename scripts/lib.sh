# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# What any build needs: a compiler, Open MPI, libclang for its bindings, and OTF2 for the export.
build_packages=(build-essential pkg-config libclang-dev libopenmpi-dev openmpi-bin libopen-trace-format2-dev)

step() {
    printf '\n== %s\n' "$*" >&2
}

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so see to the like of these yourself: $*" >&2
        return
    fi
    local missing=() as_root=() package
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    step "Installing ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_rust() {
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    command -v cargo >/dev/null && return
    step "Installing Rust"
    install_packages curl ca-certificates
    curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
}

# Installs packages of conda-forge's under a prefix, unless that exists.
from_conda_forge() {
    [[ -d $1/conda-meta ]] && return
    if ! command -v micromamba >/dev/null; then
        echo "${*:2} must come from conda-forge: put micromamba on the PATH and try again." >&2
        return 1
    fi
    step "Installing ${*:2}"
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}" >&2
}

# Installs what a build needs.
set_up() {
    install_packages "${build_packages[@]}"
    install_rust
}

# Lets Open MPI start in a container, and with more ranks than cores.
relax_open_mpi() {
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

# Builds and launches with Debian's MPICH from here on. Cargo does not notice a change of MPI, so
# each has a target folder of its own.
use_mpich() {
    install_packages mpich libmpich-dev
    export MPICC=mpicc.mpich MPIEXEC=mpiexec.mpich CARGO_TARGET_DIR=$target/mpich
}

# Likewise with Open MPI 5, which Debian 12 lacks and conda-forge has.
use_open_mpi_5() {
    local prefix=$target/openmpi5/prefix
    from_conda_forge "$prefix" openmpi=5
    export MPICC=$prefix/bin/mpicc MPIEXEC=$prefix/bin/mpiexec CARGO_TARGET_DIR=$target/openmpi5
    export OMPI_CC=cc OMPI_CXX=c++ OMPI_FC=gfortran
    export LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
