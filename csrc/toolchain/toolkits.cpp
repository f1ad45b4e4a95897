#include "toolchain/toolkits.hpp"

#include "toolchain/platform.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// What nvcc read from its nvcc.profile. It looks for that file beside the path it was started by.
std::string nvcc_settings(Machine& machine, const std::string& nvcc) {
  return machine.ask({{nvcc, "--dryrun", "-E", "-x", "cu", "/dev/null"}, "torchmend_probe.cu"})
      .output;
}

bool has_profile(System& system, const std::string& nvcc) {
  return system.exists(path::join(path::parent(nvcc), "nvcc.profile"));
}

// The toolkit behind an nvcc that may be a symlink or a wrapper script.
std::string home_of(Machine& machine, const std::string& nvcc) {
  auto real = has_profile(machine.system, nvcc) ? nvcc : machine.system.real_path(nvcc);
  if (!has_profile(machine.system, real)) {
    const auto settings = nvcc_settings(machine, real);
    const auto here = before(after(settings, "_HERE_="), "\n");
    // A distribution keeps headers and libraries under the wrapper's prefix instead.
    if (path::is_absolute(here) && !starts_with(here, "/usr/lib/")) real = path::join(here, "nvcc");
  }
  return path::parent(path::parent(real));
}

Toolkit inspect(Machine& machine, const std::string& root, const std::string& nvcc) {
  auto& system = machine.system;
  Toolkit toolkit{root, "", nvcc};
  auto folders = include_folders(system, root);
  const auto* fetched = private_toolchain_of(machine, nvcc);
  if (fetched != nullptr && !fetched->problem.empty()) {
    toolkit.problem = fetched->problem;
  } else if (!system.is_program(nvcc)) {
    toolkit.problem = system.is_directory(root) ? "it has no bin/nvcc" : "it does not exist";
  } else if (const auto answer = machine.ask({{nvcc, "--version"}}); answer.status != 0) {
    toolkit.problem = formatted("nvcc does not run: {}", before(answer.output, "\n"));
  } else {
    toolkit.version = Version::parse(after(answer.output, "release "));
    if (!has_profile(system, nvcc)) {
      const auto settings = nvcc_settings(machine, nvcc);
      if (contains(settings, "_HERE_=") && !contains(settings, "NVVMIR_LIBRARY_DIR")) {
        toolkit.problem = "its nvcc is a link or copy away from the rest of the toolkit";
      }
      append(folders, include_folders(system, home_of(machine, nvcc)));
    }
  }
  for (const auto& folder : folders) {
    if (toolkit.include.empty() && system.exists(path::join(folder, "cuda_runtime.h"))) {
      toolkit.include = folder;
    }
  }
  return toolkit;
}

class Search {
 public:
  explicit Search(Machine& machine) : machine_(machine), system_(machine.system) {}

  Toolkits run() {
    for (const std::string variable : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT"}) {
      for (const auto& entry : split(machine_.context.variable(variable), ":;\"'\r\n")) {
        add_named(std::string(trim(entry)), variable);
      }
    }
    for (const auto& folder : machine_.path_list("PATH")) {
      const auto nvcc = path::join(folder, "nvcc");
      if (system_.is_program(nvcc)) add(home_of(machine_, nvcc), "PATH");
    }
    for (const auto& prefix : machine_.environment_prefixes()) add_if_nvcc(prefix, "environment");
    for (const auto& wheel : machine_.nvidia_wheels()) add_if_nvcc(wheel, "pip");
    for (const auto* parent : {"/usr/local", "/opt", "/opt/nvidia", "/usr/lib"}) {
      for (const auto& root : system_.children(parent, "cuda")) add_if_nvcc(root, "system");
    }
    add_if_nvcc("/usr", "system");
    for (const auto& root : private_folders(machine_, Tool::toolkit)) add(root, "torchmend");
    return std::move(found_);
  }

 private:
  // People point these variables at bin/, at nvcc itself or at lib64/.
  void add_named(std::string root, const std::string& variable) {
    if (starts_with(root, "~/")) root.replace(0, 1, machine_.context.variable("HOME"));
    root = path::normal(path::join(machine_.context.working_directory, root));
    while (is_one_of(path::name(root), {"nvcc", "bin", "lib", "lib64", "include"}) &&
           !system_.exists(path::join(root, "bin/nvcc"))) {
      root = path::parent(root);
    }
    add(root, variable);
    const auto nvcc = path::join(root, "bin/nvcc");
    if (system_.is_program(nvcc)) add(home_of(machine_, nvcc), variable);
  }

  void add_if_nvcc(const std::string& root, const std::string& origin) {
    if (system_.exists(path::join(root, "bin/nvcc"))) add(root, origin);
  }

  void add(const std::string& root, const std::string& origin) {
    const auto real = system_.real_path(root);
    if (has(seen_, real)) return;
    seen_.push_back(real);
    found_.push_back(inspect_toolkit(machine_, root));
    found_.back().origin = origin;
  }

  Machine& machine_;
  System& system_;
  Strings seen_;
  Toolkits found_;
};

Strings layout_folders(System& system, const std::string& root, Choices names) {
  Strings bases{root};
  append(bases, system.children(path::join(root, "targets")));
  // A toolkit that can cross-compile also holds the files of other processors.
  std::stable_partition(bases.begin() + 1, bases.end(), [](const std::string& target) {
    return path::name(target) == kCudaTarget ||
           path::name(target) == formatted("{}-linux", kProcessor);
  });
  Strings folders;
  for (const auto& base : bases) {
    for (const auto name : names) folders.push_back(path::join(base, name));
  }
  return folders;
}

}  // namespace

std::string Toolkit::label() const {
  return version ? formatted("CUDA {} at {}", version->text(), root) : root;
}

Strings include_folders(System& system, const std::string& root) {
  return layout_folders(system, root, {"include"});
}

Strings library_folders(System& system, const std::string& root) {
  return layout_folders(system, root, {"lib64", "lib"});
}

Toolkit inspect_toolkit(Machine& machine, const std::string& root) {
  return inspect(machine, root, path::join(root, "bin/nvcc"));
}

const Toolkits& find_toolkits(Machine& machine) {
  return machine.once<Toolkits>("toolkits", [&] {
    auto toolkits = Search(machine).run();
    const auto& torch = machine.context.torch;
    const auto rank = [&](const Toolkit& toolkit) {
      const int distance = toolkit.version && torch.cuda
                               ? std::abs(toolkit.version->minor_part() - torch.cuda->minor_part())
                               : 0;
      return std::make_tuple(!toolkit.problem.empty(), !misfit(toolkit, torch).empty(),
                             toolkit.include.empty(),
                             private_toolchain_of(machine, toolkit.root) != nullptr, distance);
    };
    std::stable_sort(toolkits.begin(), toolkits.end(),
                     [&](const Toolkit& a, const Toolkit& b) { return rank(a) < rank(b); });
    return toolkits;
  });
}

Toolkit toolkit_in_use(Machine& machine, const Plan& plan, const std::string& given_nvcc) {
  const auto* step = plan.first(StepKind::cuda);
  const auto nvcc = machine.which(step != nullptr ? step->program() : given_nvcc, plan.directory);
  if (!nvcc.empty()) return inspect(machine, path::parent(path::parent(nvcc)), nvcc);
  const auto& root =
      plan.choices.toolkit.empty() ? machine.context.torch.cuda_home : plan.choices.toolkit;
  if (root.empty()) return {"", "", "", std::nullopt, "", "torch found no toolkit"};
  return inspect_toolkit(machine, root);
}

std::string misfit(const Toolkit& toolkit, const TorchInstall& torch) {
  if (!toolkit.problem.empty()) return toolkit.problem;
  if (torch.cuda && toolkit.version && toolkit.version->major_part() != torch.cuda->major_part()) {
    return formatted("torch was built with CUDA {}", torch.cuda->text());
  }
  return "";
}

bool has_fitting_toolkit(Machine& machine) {
  const auto& toolkits = find_toolkits(machine);
  return !toolkits.empty() && misfit(toolkits.front(), machine.context.torch).empty();
}

std::vector<int> supported_architectures(Machine& machine, const std::string& nvcc) {
  std::vector<int> numbers;
  const auto answer = machine.ask({{nvcc, "--list-gpu-code"}});
  for (const auto& word : split(answer.status == 0 ? answer.output : "", " \n")) {
    if (const auto number = leading_number(after(word, "sm_"))) {
      add_once(numbers, static_cast<int>(*number));
    }
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

int host_limit(Machine& machine, const Toolkit& toolkit, CompilerKind kind) {
  const auto text = machine.system.read(path::join(toolkit.include, "crt/host_config.h"));
  const auto number_after = [&](std::string_view marker) {
    return static_cast<int>(leading_number(trim(after(text.value_or(""), marker))).value_or(0));
  };
  if (kind == CompilerKind::gcc) return number_after("#if __GNUC__ >");
  return std::max(0, number_after("__clang_major__ >=") - 1);
}

}  // namespace torchmend
