/* A CUDA program that times its kernels with events of its own. It loads the driver and NVRTC by
 * name, so it builds without CUDA and runs on a GPU or on the double. -DLIBRARY leaves out main. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUES = 4096, STEPS = 50 };
static const char SOURCE[] =
    "extern \"C\" __global__ void relax(double* x, long sweeps) {\n"
    "    int i = blockIdx.x * 128 + threadIdx.x;\n"
    "    for (int k = 0; k < sweeps; k++) x[i] = 0.5 * x[i] + 1;\n"
    "}\n";

static void *driver, *nvrtc, *kernel, *compute, *copies, *began, *ended, *host;
static unsigned long long x;
static long sweeps = 10;
static double kernels_s;

static void check(int status, const char* name) {
    if (status == 0) return;
    fprintf(stderr, "%s failed with %d\n", name, status);
    exit(1);
}

#define CALL(library, name, ...) check(((int (*)())dlsym(library, #name))(__VA_ARGS__), #name)

static void set_up(void) {
    enum { MAJOR = 75, MINOR = 76 };
    void *context, *program, *module;
    int device, major, minor;
    size_t bytes;
    char option[64];
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!(nvrtc = dlopen("libnvrtc.so.13", RTLD_NOW))) nvrtc = dlopen("libnvrtc.so.12", RTLD_NOW);
    check(!driver || !nvrtc, "loading the driver and NVRTC");
    CALL(driver, cuInit, 0);
    CALL(driver, cuDeviceGet, &device, 0);
    CALL(driver, cuDevicePrimaryCtxRetain, &context, device);
    CALL(driver, cuCtxSetCurrent, context);
    CALL(driver, cuDeviceGetAttribute, &major, MAJOR, device);
    CALL(driver, cuDeviceGetAttribute, &minor, MINOR, device);

    snprintf(option, sizeof option, "--gpu-architecture=sm_%d%d", major, minor);
    CALL(nvrtc, nvrtcCreateProgram, &program, SOURCE, "relax.cu", 0, NULL, NULL);
    CALL(nvrtc, nvrtcCompileProgram, program, 1, (const char*[]){option});
    CALL(nvrtc, nvrtcGetCUBINSize, program, &bytes);
    char* cubin = malloc(bytes);
    CALL(nvrtc, nvrtcGetCUBIN, program, cubin);
    CALL(driver, cuModuleLoadData, &module, cubin);
    CALL(driver, cuModuleGetFunction, &kernel, module, "relax");

    CALL(driver, cuStreamCreateWithPriority, &compute, 1, 0);
    CALL(driver, cuStreamCreateWithPriority, &copies, 1, 0);
    CALL(driver, cuEventCreate, &began, 0);
    CALL(driver, cuEventCreate, &ended, 0);
    CALL(driver, cuMemAlloc_v2, &x, VALUES * sizeof(double));
    CALL(driver, cuMemsetD8Async, x, 0, VALUES * sizeof(double), compute);
    host = malloc(VALUES * sizeof(double));
}

/* One kernel on one stream, and then a copy of its result on another. */
void gpu_step(void) {
    float milliseconds;
    if (!driver) set_up();
    CALL(driver, cuEventRecord, began, compute);
    CALL(driver, cuLaunchKernel, kernel, VALUES / 128, 1, 1, 128, 1, 1, 0, compute, (void*[]){&x, &sweeps}, NULL);
    CALL(driver, cuEventRecord, ended, compute);
    CALL(driver, cuStreamSynchronize, compute);
    CALL(driver, cuEventElapsedTime, &milliseconds, began, ended);
    kernels_s += 1e-3 * milliseconds;
    CALL(driver, cuMemcpyDtoHAsync_v2, host, x, VALUES * sizeof(double), copies);
    CALL(driver, cuStreamSynchronize, copies);
}

#ifndef LIBRARY
/* The argument is the sweeps of a kernel. */
int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    if (argc > 1) sweeps = atoi(argv[1]);
    for (int step = 0; step < STEPS; step++) gpu_step();
    printf("%f\n", kernels_s);
    return MPI_Finalize();
}
#endif
