#include "toolchain/advice.hpp"

#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

enum class Manager { conda, module, apt, dnf, none };

// One part of CUDA under each packager's name. Before CUDA 13, pip's names end in -cuNN.
struct Component {
  std::string_view prefix;  // of its libraries and headers
  std::string_view pip;
  std::string_view package;
};

constexpr Component kComponents[] = {
    {"cublas", "cublas", "libcublas"},
    {"curand", "curand", "libcurand"},
    {"cufft", "cufft", "libcufft"},
    {"cusparse", "cusparse", "libcusparse"},
    {"cusolver", "cusolver", "libcusolver"},
    {"cufile", "cufile", "libcufile"},
    {"npp", "npp", "libnpp"},
    {"nvjpeg", "nvjpeg", "libnvjpeg"},
    {"nvJitLink", "nvjitlink", "libnvjitlink"},
    {"nvrtc", "cuda-nvrtc", "cuda-nvrtc"},
    {"cupti", "cuda-cupti", "cuda-cupti"},
    {"nvtx", "nvtx", "cuda-nvtx"},
    {"thrust/", "cuda-cccl", "cuda-cccl"},
    {"cub/", "cuda-cccl", "cuda-cccl"},
    {"cuda/", "cuda-cccl", "cuda-cccl"},
    {"nv/", "cuda-cccl", "cuda-cccl"},
    {"crt/", "cuda-crt", "cuda-crt"},
    {"cudnn", "cudnn", "cudnn"},
    {"nccl", "nccl", "nccl"},
    {"cuda", "cuda-runtime", "cuda-cudart"},
};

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

std::string command_of(Machine& machine, Manager manager, const std::string& packages) {
  const std::string sudo = machine.system.self().user == 0 ? "" : "sudo ";
  if (manager == Manager::apt) return sudo + "apt-get install " + packages;
  if (manager == Manager::dnf) return sudo + "dnf install " + packages;
  if (manager == Manager::module) return "module load " + packages;
  const bool only_micromamba =
      machine.which("conda").empty() && !machine.which("micromamba").empty();
  return formatted("{} install -c conda-forge {}", only_micromamba ? "micromamba" : "conda",
                   packages);
}

std::string pip_command(Machine& machine, const std::string& requirement) {
  const auto& python = machine.context.python;
  const auto has_pip = [&](const std::string& site) {
    return machine.system.exists(site + "/pip");
  };
  if (std::none_of(python.import_paths.begin(), python.import_paths.end(), has_pip)) {
    const auto settings = machine.system.read(path::join(python.prefix, "pyvenv.cfg")).value_or("");
    if (contains(settings, "\nuv = ") || !machine.which("uv").empty()) {
      return formatted("uv pip install --python {} {}", shell_quote(python.executable),
                       shell_quote(requirement));
    }
  }
  return formatted("{} -m pip install {}", shell_quote(python.executable),
                   shell_quote(requirement));
}

// NVIDIA's metapackage selects the version of each part that shipped with a CUDA release.
std::string toolkit_requirement(std::string_view parts, const Version& cuda) {
  return formatted("cuda-toolkit[{}]=={}.*", parts, cuda.text());
}

std::string advise_component(Machine& machine, const std::string& name, const Version& cuda) {
  const auto* found =
      std::find_if(std::begin(kComponents), std::end(kComponents),
                   [&](const auto& each) { return starts_with(name, each.prefix); });
  if (found == std::end(kComponents)) return "";
  const bool is_separate = is_one_of(found->pip, {"cudnn", "nccl"});
  std::string command;
  if (is_conda(machine)) {
    const bool has_no_dev = is_separate || is_one_of(found->package, {"cuda-cccl", "cuda-crt"});
    command = command_of(
        machine, Manager::conda,
        formatted("{}{} cuda-version={}", found->package, has_no_dev ? "" : "-dev", cuda.text()));
  } else if (cuda.major_part() < 13 || is_separate) {
    command = pip_command(machine, formatted("nvidia-{}-cu{}", found->pip, cuda.major_part()));
  } else {
    const auto part = replace_all(replace_all(found->pip, "cuda-", ""), "runtime", "cudart");
    command = pip_command(machine, toolkit_requirement(part, cuda));
  }
  return "install it: " + command;
}

}  // namespace

std::string advise_toolkit(Machine& machine, const Version& cuda) {
  const auto manager = manager_of(machine);
  const auto lead = formatted("install nvcc {}", cuda.text());
  if (manager != Manager::conda && cuda.major_part() >= 13) {
    return lead + ": " + pip_command(machine, toolkit_requirement("nvcc,cudart,cccl", cuda));
  }
  if (manager == Manager::module) {
    return lead + ": " + command_of(machine, manager, "cuda/" + cuda.text());
  }
  if (manager == Manager::apt || manager == Manager::dnf) {
    const auto package = formatted("cuda-toolkit-{}-{}", cuda.major_part(), cuda.minor_part());
    return lead + " from NVIDIA's repository: " + command_of(machine, manager, package);
  }
  const auto packages = cuda.major_part() >= 12
                            ? formatted("cuda-nvcc cuda-cudart-dev cuda-version={}", cuda.text())
                            : formatted("cudatoolkit-dev={}", cuda.text());
  return lead + ": " + command_of(machine, Manager::conda, packages);
}

std::string advise_compiler(Machine& machine, int oldest, int newest) {
  // The distributions in use all package gcc 12; the very newest is often missing from them.
  const int version = std::max(oldest, newest > 0 ? std::min(newest, 12) : 12);
  const bool is_any = oldest == 0 && newest == 0;
  const auto manager = manager_of(machine);
  std::string package = formatted("gxx={}", version);
  if (manager == Manager::apt) package = is_any ? "g++" : formatted("g++-{}", version);
  if (manager == Manager::module) package = formatted("gcc/{}", version);
  if (manager == Manager::dnf) {
    package = is_any ? "gcc-c++" : formatted("gcc-toolset-{}-gcc-c++", version);
  }
  return "install a compiler that fits: " + command_of(machine, manager, package);
}

std::string advise_cuda_part(Machine& machine, const std::string& name, const Version& cuda) {
  const auto advice = advise_component(machine, name, cuda);
  return advice.empty() ? advise_toolkit(machine, cuda) : advice;
}

std::string advise_library(Machine& machine, const std::string& name) {
  const auto manager = manager_of(machine);
  const auto package = manager == Manager::apt   ? formatted("lib{}-dev", lowercase(name))
                       : manager == Manager::dnf ? formatted("lib{}-devel", name)
                                                 : name;
  return "add its folder with -L or LIBRARY_PATH, or install it (the package's name may differ): " +
         command_of(machine, manager, shell_quote(package));
}

std::string advise_python_headers(Machine& machine) {
  const auto manager = manager_of(machine);
  const auto& version = machine.context.python.version;
  const auto package = manager == Manager::apt      ? formatted("python{}-dev", version)
                       : manager == Manager::dnf    ? formatted("python{}-devel", version)
                       : manager == Manager::module ? "python/" + version
                                                    : "--force-reinstall python=" + version;
  return "install Python's headers: " + command_of(machine, manager, package);
}

std::string advise_libstdcxx(Machine& machine) {
  if (!is_conda(machine)) return "";
  return "update the environment's libstdc++: " +
         command_of(machine, Manager::conda, "libstdcxx-ng");
}

std::string advise_python_package(Machine& machine, const std::string& requirement) {
  return "install it: " + pip_command(machine, requirement);
}

}  // namespace torchmend
