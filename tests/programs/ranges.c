/* Marks ranges through NVIDIA's own NVTX header. */
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t smooth = {.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    smooth.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    smooth.message.registered = nvtxDomainRegisterStringA(domain, "smooth");
    nvtxRangePushA("solve");
    for (int i = 0; i < 3; i++) {
        nvtxDomainRangePushEx(domain, &smooth);
        MPI_Barrier(MPI_COMM_WORLD);
        nvtxDomainRangePop(domain);
    }
    nvtxRangePop();
    return MPI_Finalize();
}
