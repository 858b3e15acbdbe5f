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

struct Module {
    Context* context;
    void* library;
};

struct Kernel {
    Context* context;
    void (*prepare)(unsigned blocks, unsigned threads, void** arguments, Launch* launch);
    const char* name;
};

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

Result cuModuleLoadData(Module** module, const char* cubin) {
    REQUIRE_CURRENT(current_context());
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
    void* loaded = built ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
    if (!loaded) return INVALID_IMAGE;
    return *module = new Module{current_context(), loaded}, SUCCESS;
}

Result cuModuleUnload(Module* module) {
    REQUIRE_CURRENT(module->context);
    return delete module, SUCCESS;
}

Result cuModuleGetFunction(Kernel** kernel, Module* module, const char* name) {
    REQUIRE_CURRENT(module->context);
    void* prepare = dlsym(module->library, (std::string("prepare_") + name).c_str());
    if (!prepare) return NOT_FOUND;
    *kernel = new Kernel{module->context, reinterpret_cast<decltype(Kernel::prepare)>(prepare), strdup(name)};
    return SUCCESS;
}

Result cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                      unsigned, Stream* stream, void** arguments, void**) {
    // Null and the like stand for arrays that the kernel does not touch.
    constexpr Address FIRST_PAGE_END = 4096;
    REQUIRE_CURRENT(kernel->context);
    if (blocks == 0 || threads == 0 || threads % 32 != 0 || threads > 1024) return INVALID_VALUE;
    Launch launch;
    kernel->prepare(blocks, threads, arguments, &launch);
    for (const Address pointer : launch.pointers)
        if (pointer >= FIRST_PAGE_END && !is_reachable(pointer))
            return defer(stream, [context = kernel->context] { context->has_faulted = true; });
    return defer(stream, {Activity::KERNEL, 0, kernel->name}, std::move(launch.work));
}
}
