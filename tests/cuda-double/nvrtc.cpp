// Stands in for release MAJOR of NVRTC. Its "cubin" is the source, which the double of the driver builds
// for the host, under a line that says what it was compiled by and for.

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

static const std::vector<int> ARCHITECTURES =
    MAJOR == 12 ? std::vector{50, 60, 70, 75, 80, 86, 89, 90} : std::vector{75, 80, 86, 89, 90, 100, 120};

extern "C" {

// For tests to look up.
int emulated_compilations;

int nvrtcVersion(int* major, int* minor) { return *major = MAJOR, *minor = 4, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = ARCHITECTURES.size(), 0; }
int nvrtcGetSupportedArchs(int* list) { return std::copy(ARCHITECTURES.begin(), ARCHITECTURES.end(), list), 0; }

int nvrtcCreateProgram(std::string** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new std::string(source), 0;
}

int nvrtcCompileProgram(std::string* program, int count, const char** options) {
    constexpr int INVALID_OPTION = 5, BUILTIN_OPERATION_FAILURE = 7;
    ++emulated_compilations;
    // NVRTC loads its second library by name alone.
    const std::string builtins = "libnvrtc-builtins.so." + std::to_string(MAJOR) + ".4";
    if (!dlopen(builtins.c_str(), RTLD_NOW)) return BUILTIN_OPERATION_FAILURE;
    int target = 0;
    for (int option = 0; option < count; ++option) std::sscanf(options[option], "--gpu-architecture=sm_%d", &target);
    if (!std::count(ARCHITECTURES.begin(), ARCHITECTURES.end(), target)) return INVALID_OPTION;
    return program->insert(0, std::to_string(MAJOR) + " " + std::to_string(target) + "\n"), 0;
}

int nvrtcGetProgramLogSize(std::string*, size_t* size) { return *size = 1, 0; }
int nvrtcGetProgramLog(std::string*, char* log) { return *log = 0; }
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return *size = program->size() + 1, 0; }
int nvrtcGetCUBIN(std::string* program, char* cubin) { return std::strcpy(cubin, program->c_str()), 0; }
int nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
}
