// Stands in for NVRTC. Its "cubin" is the source, which the double of the driver builds for the host.

#include <cstring>
#include <string>

extern "C" {

int nvrtcCreateProgram(std::string** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new std::string(source), 0;
}

int nvrtcCompileProgram(std::string*, int, const char**) { return 0; }
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return *size = program->size() + 1, 0; }
int nvrtcGetCUBIN(std::string* program, char* cubin) { return std::strcpy(cubin, program->c_str()), 0; }
int nvrtcDestroyProgram(std::string** program) { return delete *program, 0; }
}
