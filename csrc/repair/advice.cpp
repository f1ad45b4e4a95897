#include "repair/advice.hpp"

#include "toolchain/cuda_parts.hpp"
#include "toolchain/platform.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

enum class Manager { conda, module, apt, dnf, none };

bool is_conda(Machine& machine) {
  return machine.system.is_directory(path::join(machine.context.python.prefix, "conda-meta"));
}

Manager manager_of(Machine& machine) {
  if (is_conda(machine)) return Manager::conda;
  // Environment modules suggest a cluster, where the user is unlikely to be root.
  if (!machine.context.variable("MODULEPATH").empty()) return Manager::module;
  if (machine.system.exists("/usr/bin/apt-get")) return Manager::apt;
  if (machine.system.exists("/usr/bin/dnf")) return Manager::dnf;
  return Manager::none;
}

// Container images come without them, and apt then knows no package.
bool lacks_apt_lists(Machine& machine) {
  const auto names = machine.system.children("/var/lib/apt/lists", "");
  return machine.system.is_directory("/var/lib/apt/lists") &&
         std::none_of(names.begin(), names.end(),
                      [](const std::string& name) { return contains(name, "_Packages"); });
}

// "" if there is no manager, or no package.
std::string command_of(Machine& machine, Manager manager, const std::string& packages) {
  if (manager == Manager::none || packages.empty()) return "";
  const std::string sudo = machine.system.self().user == 0 ? "" : "sudo ";
  if (manager == Manager::apt) {
    const auto update = lacks_apt_lists(machine) ? sudo + "apt-get update && " : "";
    return formatted("{}{}apt-get install {}", update, sudo, packages);
  }
  if (manager == Manager::dnf) return sudo + "dnf install " + packages;
  if (manager == Manager::module) return "module load " + packages;
  const bool only_micromamba =
      machine.which("conda").empty() && !machine.which("micromamba").empty();
  // conda installs into the active environment, which need not be this Python's.
  const auto& prefix = machine.context.python.prefix;
  const bool is_active = machine.context.variable("CONDA_PREFIX") == prefix;
  return formatted("{} install {}-c conda-forge {}", only_micromamba ? "micromamba" : "conda",
                   is_active ? "" : formatted("-p {} ", shell_quote(prefix)), packages);
}

std::string or_install(const std::string& command) {
  return command.empty() ? "" : "; or install it: " + command;
}

// NVIDIA's metapackage selects the version of each part that shipped with a CUDA release.
std::string toolkit_requirement(std::string_view parts, const Version& cuda) {
  return formatted("cuda-toolkit[{}]=={}.*", parts, cuda.text());
}

// `other_way` is a command that installs the same; "" if there is none.
std::string download_or(Machine& machine, const std::string& other_way) {
  const auto& context = machine.context;
  const auto& python = context.python;
  auto command = shell_quote(python.executable) + " -m torchmend toolchain install";
  if (path::parent(machine.which("torchmend")) == path::parent(python.executable)) {
    command = "torchmend toolchain install";
  }
  // torchmend is lent to other environments, and to isolated builds, which do not last.
  const auto site = path::parent(path::parent(context.compat_headers));
  const bool is_supervised = contains(context.variable("_TORCHMEND_STATE"), "\"journal\":");
  if (!context.compat_headers.empty() && !has(python.import_paths, site)) {
    command = is_supervised
                  ? "run this again with TORCHMEND_DOWNLOAD=always"
                  : "torchmend toolchain install --python " + shell_quote(python.executable);
  }
  return "fetch it, without root: " + command + or_install(other_way);
}

// "" if no package manager here has it.
std::string toolkit_command(Machine& machine, const Version& cuda) {
  const auto manager = manager_of(machine);
  if (manager == Manager::conda && cuda.major_part() >= kOldestCudaToFetch) {
    return command_of(machine, manager, "cuda-nvcc cuda-version=" + cuda.text());
  }
  // Without crt and nvvm, pip takes the newest of each, which this nvcc cannot work with.
  if (cuda.major_part() >= 13) {
    return pip_command(machine, toolkit_requirement("nvcc,crt,nvvm,cudart,cccl", cuda));
  }
  return manager == Manager::module ? command_of(machine, manager, "cuda/" + cuda.text()) : "";
}

// "" if no package manager here has it.
std::string part_command(Machine& machine, const CudaPart& part, const Version& cuda) {
  const int major = cuda.major_part();
  const bool has_own_versions = part.headers.empty();
  // conda-forge has NVTX's headers only from CUDA 12.4 on.
  const bool is_in_conda = part.prefix == "nvtx" ? !(cuda < Version{{12, 4}})
                                                 : major >= kOldestCudaToFetch || has_own_versions;
  if (is_conda(machine) && is_in_conda) {
    return command_of(machine, Manager::conda,
                      formatted("{} cuda-version={}", part.conda, cuda.text()));
  }
  if (has_own_versions) return pip_command(machine, formatted("nvidia-{}-cu{}", part.pip, major));
  if (major >= 13) {
    const std::map<std::string_view, std::string> extras{
        {"cuda-runtime", "cudart"}, {"cuda-profiler-api", "profiler"}, {"nvml-dev", "nvml"}};
    const auto extra = extras.find(part.pip);
    const auto name = extra == extras.end() ? replace_all(part.pip, "cuda-", "") : extra->second;
    return pip_command(machine, toolkit_requirement(name, cuda));
  }
  // Before CUDA 13, crt/ was in the package of nvcc's back end. These two are tied to nvcc's minor
  // version.
  const auto name = part.pip == "cuda-crt" ? "cuda-nvcc" : part.pip;
  const auto pin = is_one_of(name, {"cuda-nvcc", "cuda-cccl"}) ? "==" + cuda.text() + ".*" : "";
  return pip_command(machine, formatted("nvidia-{}-cu{}{}", name, major, pin));
}

// The versions of gcc in the range, the newest first. Those that are installed have been turned
// down already.
std::vector<int> untried_gccs(Machine& machine, int oldest, int newest) {
  const auto& installed = find_compilers(machine);
  std::vector<int> versions;
  for (int version = newest; version >= oldest; --version) {
    const auto is_it = [&](const Compiler& each) {
      return each.kind == CompilerKind::gcc && each.problem.empty() &&
             each.major_version() == version;
    };
    if (std::none_of(installed.begin(), installed.end(), is_it)) versions.push_back(version);
  }
  return versions;
}

std::string gcc_in_apt(Machine& machine, const std::vector<int>& versions) {
  Probe probe{{"/usr/bin/apt-cache", "pkgnames", "g++-"}};
  probe.keep_answer = false;
  const auto names = split(machine.ask(probe).output, "\n");
  for (const int version : versions) {
    if (auto name = formatted("g++-{}", version); has(names, name)) return name;
  }
  return "";
}

// "" if no package manager here has an untried one in the range.
std::string compiler_command(Machine& machine, int oldest, int newest, bool will_any_do) {
  const auto manager = manager_of(machine);
  const auto versions = untried_gccs(machine, oldest, newest);
  if (versions.empty()) return "";
  const bool lacks_usual =
      will_any_do && !inspect_compiler(machine, "/usr/bin/g++").problem.empty();
  auto package = formatted(manager == Manager::module ? "gcc/{}" : "gxx={}", versions.front());
  if (manager == Manager::apt) package = lacks_usual ? "g++" : gcc_in_apt(machine, versions);
  if (manager == Manager::dnf) {
    package = lacks_usual ? "gcc-c++" : formatted("gcc-toolset-{}-gcc-c++", versions.front());
  }
  return command_of(machine, manager, package);
}

// Each of these gives nothing if a download cannot help.

std::optional<ToolNeed> need_of(Machine& /*machine*/, const InstallToolkit& advice) {
  if (advice.cuda.major_part() < kOldestCudaToFetch) return std::nullopt;
  return ToolNeed{Tool::toolkit, advice.cuda, "", advice.must_be_recent};
}

// What a gcc newer than this process's libstdc++ makes could not be loaded.
std::optional<ToolNeed> need_of(Machine& machine, const InstallCompiler& advice) {
  const int least = std::max(advice.oldest, oldest_gcc_for_torch(machine));
  if (least > newest_loadable_gcc(machine) || (advice.newest > 0 && least > advice.newest)) {
    return std::nullopt;
  }
  return ToolNeed{Tool::compiler, {{advice.oldest}}, "", advice.oldest > 0};
}

// A header that no other part lists belongs to the runtime.
const CudaPart& part_of(const InstallCudaHeader& advice) {
  const auto* part = cuda_part_of(advice.header);
  return part != nullptr ? *part : *cuda_part_of("cuda_runtime.h");
}

std::optional<ToolNeed> need_of(Machine& /*machine*/, const InstallCudaHeader& advice) {
  if (part_of(advice).headers.empty() || advice.cuda.major_part() < kOldestCudaToFetch) {
    return std::nullopt;
  }
  return ToolNeed{Tool::cuda_headers, advice.cuda, advice.header, true};
}

std::optional<ToolNeed> need_of(Machine& /*machine*/, const InstallCutlass& advice) {
  return ToolNeed{Tool::cutlass, {}, join(advice.names, " "), true};
}

std::optional<ToolNeed> need_of(Machine& machine, const InstallPythonHeaders& /*advice*/) {
  const auto header = path::join(machine.context.python.include, "Python.h");
  return machine.system.exists(header) ? std::nullopt
                                       : std::optional(ToolNeed{Tool::python_headers});
}

// A library is never fetched, since what is built must run without the private toolchain.
template <typename Other>
std::optional<ToolNeed> need_of(Machine& /*machine*/, const Other& /*advice*/) {
  return std::nullopt;
}

// Where no package manager can bring a newer library, the way out is an older compiler.
InstallCompiler older_compiler(Machine& machine) {
  return {0, newest_loadable_gcc(machine)};
}

std::optional<ToolNeed> need_of(Machine& machine, const UpdateLibstdcxx& /*advice*/) {
  return is_conda(machine) ? std::nullopt : need_of(machine, older_compiler(machine));
}

std::string word(Machine& /*machine*/, const std::string& instruction) {
  return instruction;
}

std::string word(Machine& machine, const InstallToolkit& advice) {
  const auto command = toolkit_command(machine, advice.cuda);
  if (need_of(machine, advice)) return download_or(machine, command);
  return formatted(
      "conda-forge and PyPI have no nvcc for CUDA {}: {}; or, in a new environment, use a torch "
      "that was built for CUDA {} or later",
      advice.cuda.text(),
      command.empty() ? "install NVIDIA's CUDA Toolkit " + advice.cuda.text() : "try " + command,
      kOldestCudaToFetch);
}

std::string word(Machine& machine, const InstallCompiler& advice) {
  const auto [oldest, newest, needs_own_c_library] = advice;
  const bool will_any_do = oldest == 0 && newest == 0;
  const int least = std::max(oldest, oldest_gcc_for_torch(machine));
  if (!need_of(machine, advice)) {
    const auto command = compiler_command(machine, least, std::max(least, newest), will_any_do);
    return formatted("install g++ {} or later, with its libstdc++{}{}", least,
                     command.empty() ? "" : ": ", command);
  }
  const int loadable = newest_loadable_gcc(machine);
  const int best = newest == 0 ? loadable : std::min(newest, loadable);
  if (!needs_own_c_library) {
    return download_or(machine, compiler_command(machine, least, best, will_any_do));
  }
  const auto packages = formatted("gxx={} sysroot_{}=2.28", best, kCondaPlatform);
  return "every g++ of the system reads these headers, so it takes a newer toolkit, or a g++ that "
         "brings an older C library; " +
         download_or(machine,
                     is_conda(machine) ? command_of(machine, Manager::conda, packages) : "");
}

// A part of another CUDA release would replace the packages that torch pins, or their files. So an
// environment gets only those of torch's release, and another major version needs a new toolkit.
std::string advise_part(Machine& machine, const CudaPart& part, const Version& cuda) {
  const auto of_torch = machine.context.torch.cuda.value_or(cuda);
  if (of_torch.major_part() != cuda.major_part()) {
    return formatted("build with CUDA {}, as torch was; {}", of_torch.text(),
                     word(machine, InstallToolkit{of_torch}));
  }
  return "install it: " + part_command(machine, part, of_torch);
}

std::string word(Machine& machine, const InstallCudaHeader& advice) {
  const auto& part = part_of(advice);
  if (!need_of(machine, advice)) return advise_part(machine, part, advice.cuda);
  const bool is_torchs = machine.context.torch.cuda.value_or(advice.cuda).same_minor(advice.cuda);
  return download_or(machine, is_torchs ? part_command(machine, part, advice.cuda) : "");
}

std::string word(Machine& machine, const InstallCutlass& /*advice*/) {
  return "if the name is right, it takes a CUTLASS that has it; " + download_or(machine, "");
}

// The package with the library's development files; "" if none is known. A name that is made from
// the library's may be a stranger's package, and the library may be the project's own.
std::string package_with(std::string_view library, Manager manager) {
  struct Row {
    std::string_view library, apt, dnf, conda;
  };
  constexpr Row kKnown[] = {{"aio", "libaio-dev", "libaio-devel", "libaio"},
                            {"crypto", "libssl-dev", "openssl-devel", "openssl"},
                            {"ibverbs", "libibverbs-dev", "rdma-core-devel", "rdma-core"},
                            {"jpeg", "libjpeg-dev", "libjpeg-turbo-devel", "libjpeg-turbo"},
                            {"numa", "libnuma-dev", "numactl-devel", "libnuma"},
                            {"openblas", "libopenblas-dev", "openblas-devel", "openblas"},
                            {"png", "libpng-dev", "libpng-devel", "libpng"},
                            {"ssl", "libssl-dev", "openssl-devel", "openssl"},
                            {"uring", "liburing-dev", "liburing-devel", "liburing"},
                            {"z", "zlib1g-dev", "zlib-devel", "zlib"}};
  for (const auto& row : kKnown) {
    if (row.library != library || manager == Manager::module) continue;
    return std::string(manager == Manager::apt   ? row.apt
                       : manager == Manager::dnf ? row.dnf
                                                 : row.conda);
  }
  return "";
}

std::string word(Machine& machine, const InstallLibrary& advice) {
  const auto& name = advice.name;
  if (const auto* part = advice.cuda ? cuda_part_of(name) : nullptr) {
    return advise_part(machine, *part, *advice.cuda);
  }
  const auto manager = manager_of(machine);
  const auto command = command_of(machine, manager, package_with(name, manager));
  const std::string point_at_it = "add its folder with -L or LIBRARY_PATH";
  if (!command.empty()) return point_at_it + or_install(command);
  return formatted("build or install lib{} as the project's instructions say, and {}", name,
                   point_at_it);
}

std::string word(Machine& machine, const InstallOpenMp& advice) {
  const auto& compiler = advice.compiler;
  const auto manager = manager_of(machine);
  const bool is_clang = compiler.kind == CompilerKind::clang;
  std::string package = is_clang ? "llvm-openmp" : "libgomp";
  if (manager == Manager::dnf && is_clang) package = "libomp-devel";
  if (manager == Manager::apt) {
    package = formatted(is_clang ? "libomp-{}-dev" : "libgcc-{}-dev", compiler.major_version());
  }
  if (manager == Manager::module) package.clear();
  return "set CXX to a g++ that has OpenMP" + or_install(command_of(machine, manager, package));
}

std::string word(Machine& machine, const InstallPythonHeaders& advice) {
  const auto manager = manager_of(machine);
  const auto& python = machine.context.python;
  if (!need_of(machine, advice)) {
    return "add Python's headers to the include paths: " + python.include;
  }
  // A distribution has the headers only of its own Pythons.
  const bool has_package = starts_with(python.include, "/usr/include/") &&
                           (manager == Manager::apt || manager == Manager::dnf);
  const auto package =
      formatted("python{}-{}", python.version, manager == Manager::apt ? "dev" : "devel");
  return download_or(machine, has_package ? command_of(machine, manager, package) : "");
}

std::string word(Machine& machine, const UpdateLibstdcxx& /*advice*/) {
  if (!is_conda(machine)) return word(machine, older_compiler(machine));
  // Without a bound, the installed one would count as enough.
  const auto package = formatted("'libstdcxx>={}'", newest_loadable_gcc(machine) + 1);
  return "update the environment's libstdc++: " + command_of(machine, Manager::conda, package);
}

std::string word(Machine& machine, const InstallPythonPackage& advice) {
  return "install it: " + pip_command(machine, advice.requirement);
}

}  // namespace

std::optional<ToolNeed> download_for(Machine& machine, const Advice& advice) {
  return std::visit([&](const auto& each) { return need_of(machine, each); }, advice);
}

std::string help_for(Machine& machine, const Advice& advice) {
  return std::visit([&](const auto& each) { return word(machine, each); }, advice);
}

}  // namespace torchmend
