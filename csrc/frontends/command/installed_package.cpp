#include "frontends/command/installed_package.hpp"

#include "diagnose/advice/reinstall.hpp"
#include "frontends/command/command_line.hpp"
#include "inspect/loadability.hpp"
#include "model/architecture.hpp"
#include "sys/elf.hpp"
#include "toolchain/gpus.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/secrets.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

std::string install_command(Machine& machine, const InstalledPackage& package) {
  const auto& python = machine.context.python.executable;
  const bool is_uv = package.installer == "uv";
  Strings words{"torchmend", "run", "--"};
  append(words, is_uv ? Strings{"uv", "pip", "install", "--python", python, "--no-cache"}
                      : Strings{python, "-m", "pip", "install", "--no-cache-dir"});
  append(words, {"--force-reinstall", "--no-deps"});
  for (const auto& word : index_options(package.arguments)) {
    if (!starts_with(word, "--no-cache")) words.push_back(without_passwords(word));
  }
  for (const auto& folder : option_values(package.arguments, {"--target", "-t"})) {
    append(words, {"--upgrade", "--target", folder});
  }
  if (package.source.empty() && !package.is_from_index) {
    return render(literals(words)) + " SOURCES, with its project's folder or URL for SOURCES";
  }
  if (package.source.empty()) {
    append(words, {"--no-binary", package.name,
                   formatted("{}=={}", package.name, before(package.version, "+"))});
    return render(literals(words));
  }
  words.push_back(without_passwords(package.source));
  // setuptools keeps a library in the project's build folder for as long as no source is newer.
  Strings removal{"rm", "-r"};
  for (const auto* prefix : {"lib.", "temp."}) {
    append(removal, machine.system.children(path::join(package.source, "build"), prefix));
  }
  return (removal.size() > 2 ? render(literals(removal)) + " && " : "") + render(literals(words));
}

Severity severity_for(Machine& machine, const InstalledPackage& package) {
  const bool may_work = !package.is_local_build && has_fitting_library(machine, package.libraries);
  return may_work ? Severity::warning : Severity::error;
}

}  // namespace

std::string advise_reinstall(Machine& machine, const InstalledPackage& package) {
  if (!package.rebuild_command.empty()) {
    return formatted("run `{} {}`", package.rebuild_command, package.name);
  }
  // Well-known packages have wheels for each torch, and some have no source release at all.
  auto known = logs::advise_known_package(logs::distribution_of(lowercase(package.name)),
                                          machine.context.torch.version);
  if (!known.empty() && package.source.empty()) return known;
  return "build it afresh: " + install_command(machine, package);
}

std::optional<Diagnostic> check_gpu_code(Machine& machine, const InstalledPackage& package) {
  Archs archs;
  bool should_have_code = false;
  for (const auto& library : package.libraries) {
    if (path::is_under(library, machine.context.torch.root)) return std::nullopt;
    if (!links_torch(machine.system, library)) continue;
    should_have_code = package.has_cuda_sources && machine.context.torch.cuda;
    for (const auto& image : read_gpu_images(machine.system, library)) {
      add_once(archs, {image.architecture, "", image.is_ptx});
    }
  }
  if (archs.empty() && !should_have_code) return std::nullopt;
  std::sort(archs.begin(), archs.end());
  for (const int capability : find_gpus(machine).capabilities) {
    if (any_runs_on(archs, capability)) continue;
    const auto gpu = capability_text(capability);
    Diagnostic cause{
        Code::no_kernel_image,
        formatted("{} {} has code for {}, and none for this {} GPU", package.name, package.version,
                  archs.empty() ? "the CPU" : arch_list_text(archs), gpu),
        formatted("sm_{}", capability)};
    cause.help = advise_reinstall(machine, package);
    if (package.rebuild_command.empty() ||
        !machine.context.variable("TORCH_CUDA_ARCH_LIST").empty()) {
      cause.help = formatted("export TORCH_CUDA_ARCH_LIST={}, and {}", gpu, cause.help);
    }
    return cause;
  }
  return std::nullopt;
}

std::optional<Diagnostic> check_installed(Machine& machine, const InstalledPackage& package) {
  const auto& torch = machine.context.torch;
  if (torch.root.empty()) return std::nullopt;
  for (const auto& library : package.libraries) {
    if (path::is_under(library, torch.root)) return std::nullopt;
    auto cause = torch_obstacle(machine, library, package.libraries);
    if (!cause && (package.is_local_build || links_torch(machine.system, library))) {
      if (auto own = undefined_own_symbol(machine, library, package.libraries)) {
        own->message = formatted("{} {} is installed, but cannot load: {}", package.name,
                                 package.version, own->message);
        own->severity = severity_for(machine, package);
        return own;
      }
    }
    if (!cause) continue;
    cause->severity = severity_for(machine, package);
    cause->message = formatted("{} {} is installed, but cannot load: {}", package.name,
                               package.version, cause->message);
    cause->file = library;
    cause->notes.emplace_back("an installer reuses a wheel whichever torch it was built for");
    if (package.source.empty() && package.rebuild_command.empty()) {
      cause->notes.push_back(
          formatted("if it has no source release, install its wheel for torch {}", torch.version));
    }
    cause->help = advise_reinstall(machine, package);
    return cause;
  }
  return std::nullopt;
}

}  // namespace torchmend
