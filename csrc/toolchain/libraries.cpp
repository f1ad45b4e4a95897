#include "toolchain/libraries.hpp"

#include "sys/elf.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/platform.hpp"
#include "toolchain/private_toolchains.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

int first_number(std::string_view text) {
  return static_cast<int>(leading_number(text).value_or(0));
}

// pip keeps a package's CUDA version in the name of its metadata folder, such as
// nvidia_curand_cu12-*.dist-info.
int cuda_major_of_wheel(System& system, const std::string& package) {
  const auto name = path::name(package);
  if (starts_with(name, "cu") && first_number(name.substr(2)) > 0) {
    return first_number(name.substr(2));
  }
  const auto prefix = formatted("nvidia_{}_cu", name);
  const auto records = system.children(path::parent(path::parent(package)), prefix);
  if (records.size() == 1) return first_number(after(path::name(records.front()), prefix));
  return 0;
}

// Torch looks only in its lib64, which cuDNN's archives and wheels no longer have.
Strings cudnn_folders(Machine& machine) {
  Strings folders;
  for (const auto* variable : {"CUDNN_HOME", "CUDNN_PATH"}) {
    for (const auto& root : machine.path_list(variable)) {
      append(folders, library_folders(machine.system, root));
    }
  }
  return folders;
}

Strings search_folders(Machine& machine, const Plan& plan, bool wants_stubs) {
  auto& system = machine.system;
  Strings folders;
  if (const auto* link = plan.first(StepKind::link)) {
    folders = named_library_folders(machine, plan, *link);
    for (const auto& file : values_of(link->options(), {""})) {
      if (contains(path::name(file), ".so")) {
        folders.push_back(path::parent(path::join(plan.directory, file)));
      }
    }
  }
  append(folders, cudnn_folders(machine));
  if (const auto root = toolkit_in_use(machine, plan).root; !root.empty()) {
    append(folders, library_folders(system, root));
  }
  for (const auto& wheel : machine.nvidia_wheels()) append(folders, library_folders(system, wheel));
  if (const auto& torch = machine.context.torch.root; !torch.empty()) {
    folders.push_back(path::join(torch, "lib"));
  }
  for (const auto& root : machine.environment_prefixes()) {
    append(folders, library_folders(system, root));
  }
  append(folders, machine.path_list("LD_LIBRARY_PATH"));
  for (const auto& kit : find_toolkits(machine)) append(folders, library_folders(system, kit.root));
  for (const auto& root : system.children("/usr/local", "cuda")) {
    append(folders, library_folders(system, root));
  }
  append(folders, system_library_folders());
  append(folders, {"/usr/local/lib", "/usr/lib/wsl/lib"});
  for (std::size_t i = 0, count = folders.size(); wants_stubs && i < count; ++i) {
    folders.push_back(path::join(folders[i], "stubs"));
  }
  if (wants_stubs) append(folders, driver_folders(system));
  Strings existing;
  for (const auto& folder : folders) {
    const bool is_ours = path::is_under_any(folder, machine.store.roots());
    if (system.is_directory(folder) && !is_ours) add_once(existing, folder);
  }
  return existing;
}

void judge_cuda_version(Machine& machine, Library& library, int wanted) {
  if (!library.problem.empty() || wanted == 0 || library.cuda_major == wanted) return;
  if (library.cuda_major != 0) {
    library.problem = formatted("it belongs to CUDA {}, not {}", library.cuda_major, wanted);
    return;
  }
  auto vouched = machine.path_list("LD_LIBRARY_PATH");
  append(vouched, cudnn_folders(machine));
  vouched.push_back(path::parent(machine.system.mapped_library(library.soname)));
  const auto folder = machine.system.real_path(path::parent(library.path));
  const auto is_here = [&](const auto& other) { return machine.system.real_path(other) == folder; };
  if (std::none_of(vouched.begin(), vouched.end(), is_here)) {
    library.problem = "nothing beside it tells its CUDA version";
  }
}

}  // namespace

Library inspect_library(Machine& machine, const std::string& file, const std::string& name) {
  auto& system = machine.system;
  Library library{file};
  const auto real = system.real_path(file);
  library.is_stub = contains(real, "/stubs/") || contains(file, "/stubs/");
  if (ends_with(file, ".a")) {
    if (system.read_part(file, 0, 7) != "!<arch>") library.problem = "it is not an archive";
  } else if (const auto elf = read_elf(system, file); !elf) {
    library.problem = system.exists(file) ? "it is damaged or no ELF file" : "it is a broken link";
  } else {
    library.soname = elf->soname.empty() ? path::name(file) : elf->soname;
    if (elf->machine != kElfMachine) library.problem = "it is for another processor";
  }
  // The sonames of these libraries hold CUDA's major version. The others have version numbers of
  // their own.
  if (starts_with_any(name, {"cudart", "cublas", "nvrtc", "nvJitLink", "npp"})) {
    library.cuda_major = first_number(after(library.soname, ".so."));
  }
  if (library.cuda_major == 0) {
    library.cuda_major = cuda_major_of_folder(machine, path::parent(real));
  }
  return library;
}

bool is_cuda_library(std::string_view name) {
  return starts_with_any(name, {"cudart", "cudadevrt", "cublas", "curand", "cufft", "cusparse",
                                "cusolver", "cudnn", "cufile", "cupti", "culibos", "cutensor",
                                "nccl", "npp", "nvrtc", "nvJitLink", "nvjpeg", "nvshmem"});
}

bool is_driver_library(std::string_view name) {
  return is_one_of(name, {"cuda", "nvidia-ml"});
}

Strings system_library_folders() {
  return {formatted("/usr/lib/{}-linux-gnu", kProcessor),
          formatted("/lib/{}-linux-gnu", kProcessor),
          "/usr/lib64",
          "/lib64",
          "/usr/lib",
          "/lib"};
}

Strings loader_cache_folders(System& system, std::string_view soname) {
  Strings folders;
  for (const auto& text :
       split(system.read("/etc/ld.so.cache").value_or(""), std::string_view("\0", 1))) {
    if (path::is_absolute(text) && path::name(text) == soname) {
      folders.push_back(path::parent(text));
    }
  }
  return folders;
}

Strings driver_folders(System& system) {
  // Where container runtimes, WSL, NixOS, Apptainer, Colab and a Jetson put it.
  Strings folders{"/usr/local/nvidia/lib64",
                  "/usr/local/nvidia/lib",
                  "/usr/lib/wsl/lib",
                  "/run/opengl-driver/lib",
                  "/.singularity.d/libs",
                  "/usr/lib64-nvidia",
                  "/usr/lib/aarch64-linux-gnu/nvidia",
                  "/usr/lib/aarch64-linux-gnu/tegra"};
  append(folders, loader_cache_folders(system, "libcuda.so.1"));
  return folders;
}

Strings named_library_folders(Machine& machine, const Plan& plan, const Step& link) {
  auto folders = values_of(flat_options(machine, plan, link), {"-L"});
  const auto environment = overlaid(machine.context.environment, plan.environment);
  append(folders, split(value_of(environment, "LIBRARY_PATH"), ":"));
  for (auto& folder : folders) folder = path::join(plan.directory, folder);
  return folders;
}

Strings library_file_names(const std::string& name) {
  if (starts_with(name, ":")) return {name.substr(1)};
  return {"lib" + name + ".so", "lib" + name + ".a"};
}

std::string library_in(System& system, const Strings& folders, const std::string& name) {
  for (const auto& folder : folders) {
    for (const auto& file_name : library_file_names(name)) {
      if (auto file = path::join(folder, file_name); system.is_file(file)) return file;
    }
  }
  return "";
}

int cuda_major_of_folder(Machine& machine, const std::string& folder) {
  auto& system = machine.system;
  const auto* fetched = private_toolchain_of(machine, folder);
  if (fetched != nullptr && fetched->tool == Tool::cuda_headers) {
    return first_number(fetched->version);
  }
  auto package = path::parent(folder);
  if (is_one_of(path::name(folder), {"stubs", "cccl"})) package = path::parent(package);
  Strings roots{package};
  if (path::name(path::parent(package)) == "nvidia") {
    if (const int major = cuda_major_of_wheel(system, package)) return major;
    roots.push_back(path::join(path::parent(package), "cuda_runtime"));
  }
  Strings beside{folder};
  for (const auto& root : roots) append(beside, library_folders(system, root));
  for (const auto& each : beside) {
    std::vector<int> majors;
    for (const auto& file : system.children(each, "libcudart.so.")) {
      add_once(majors, first_number(after(path::name(file), ".so.")));
    }
    if (!majors.empty()) return majors.size() == 1 ? majors.front() : 0;
  }
  for (const auto& include : include_folders(system, package)) {
    const auto header = system.read(path::join(include, "cuda_runtime_api.h")).value_or("");
    if (const int number = first_number(trim(after(header, "#define CUDART_VERSION")))) {
      return number / 1000;
    }
  }
  return 0;
}

LibrarySearch find_library(Machine& machine, const Plan& plan, const std::string& name,
                           int cuda_major) {
  const bool is_exact = starts_with(name, ":");
  const auto bare = is_exact ? std::string(before(after(name, "lib"), ".")) : name;
  LibrarySearch search{{}, search_folders(machine, plan, is_driver_library(bare))};
  const auto names = library_file_names(name);
  Strings seen;
  for (const auto& folder : search.folders) {
    for (const auto& file : machine.system.children(folder, before(names.front(), "."))) {
      const auto file_name = path::name(file);
      const bool is_versioned = !is_exact && starts_with(file_name, names.front() + ".");
      if (!has(names, file_name) && !is_versioned) continue;
      const auto real = machine.system.real_path(file);
      if (has(seen, real)) continue;
      seen.push_back(real);
      search.candidates.push_back(inspect_library(machine, file, bare));
      if (is_cuda_library(bare)) judge_cuda_version(machine, search.candidates.back(), cuda_major);
    }
  }
  std::stable_partition(search.candidates.begin(), search.candidates.end(),
                        [](const Library& library) { return !library.soname.empty(); });
  return search;
}

}  // namespace torchmend
