// Builds a module's source for the host, once for each distinct source, and launches its kernels.

#include <dlfcn.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <regex>

#include "driver.hpp"

using Kernel = void (*)(unsigned blocks, unsigned threads, void** arguments, std::function<void()>* work);

static bool build(const std::string& source, const std::string& library) {
    std::ofstream unit(library + ".cpp");
    unit << "#include \"device.hpp\"\n" << source << '\n';
    const std::regex kernel(R"(__global__ void (\w+)\()");
    for (std::sregex_iterator found(source.begin(), source.end(), kernel), end; found != end; ++found)
        unit << "EXPORT_KERNEL(" << (*found)[1] << ")\n";
    unit.close();

    // Fortified jumps refuse to change stacks.
    const std::string input = library + ".cpp", draft = library + ".draft";
    const char* command[] = {"g++", "-std=c++17", "-O2", "-U_FORTIFY_SOURCE", "-fcf-protection=none", "-shared",
                             "-fPIC", input.c_str(), "-o", draft.c_str(), nullptr};
    pid_t compiler;
    int status = 1;
    if (posix_spawnp(&compiler, "g++", nullptr, nullptr, const_cast<char**>(command), environ) == 0)
        waitpid(compiler, &status, 0);
    return status == 0 && std::rename(draft.c_str(), library.c_str()) == 0;
}

extern "C" {

Result cuModuleLoadData(void** module, const char* cubin) {
    int major = 0, target = 0;
    std::sscanf(cubin, "%d %d", &major, &target);
    if (major > driver_version() / 1000 || target != architecture()) return NO_BINARY_FOR_GPU;
    const char* source = std::strchr(cubin, '\n');
    const std::string folder = setting("EMULATED_GPU_FOLDER");
    const std::string library = folder + "/kernels-" + std::to_string(std::hash<std::string>{}(source)) + ".so";
    // One rank builds while the others wait.
    const int lock = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    const bool built = std::filesystem::exists(library) || build(source, library);
    close(lock);
    *module = built ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
    return *module ? SUCCESS : INVALID_IMAGE;
}

Result cuModuleUnload(void*) { return SUCCESS; }

Result cuModuleGetFunction(Kernel* kernel, void* module, const char* name) {
    *kernel = reinterpret_cast<Kernel>(dlsym(module, (std::string("prepare_") + name).c_str()));
    return *kernel ? SUCCESS : NOT_FOUND;
}

Result cuLaunchKernel(Kernel kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                      unsigned, Stream* stream, void** arguments, void**) {
    if (blocks == 0 || threads == 0 || threads % 32 != 0 || threads > 1024) return INVALID_VALUE;
    std::function<void()> work;
    kernel(blocks, threads, arguments, &work);
    defer(stream, std::move(work));
    return SUCCESS;
}
}
