// Kokkos's regions and kernels.
#include <mpi.h>

#include <Kokkos_Core.hpp>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    Kokkos::initialize(argc, argv);
    Kokkos::Profiling::pushRegion("solve");
    for (int step = 0; step < 3; step++) {
        double sum;
        Kokkos::parallel_for("axpy", 100, [](int) {});
        Kokkos::parallel_reduce("dot", 100, [](int i, double& part) { part += i; }, sum);
    }
    Kokkos::Profiling::popRegion();
    Kokkos::finalize();
    return MPI_Finalize();
}
