#include "toolchain/private_toolchains.hpp"

#include "sys/elf.hpp"
#include "toolchain/platform.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kToolchainFormat = 1;
constexpr const char* kMarker = "torchmend-toolchain";
constexpr std::string_view kToolNames[] = {"toolkit", "compiler", "python-headers", "cuda-headers",
                                           "cutlass"};

struct ToolchainRow {
  static constexpr const char* kTag = "toolchain";
  std::string tool;
  std::string version;
  Strings packages;
  auto fields() { return std::tie(tool, version, packages); }
};

std::string writable_by_others(const std::string& path) {
  return formatted("another user owns, or can write to, {}", path);
}

// The first path in the tree that another user could change; "" if there is none.
std::string first_open_path(System& system, const std::string& path, int depth) {
  if (system.read_link(path)) return "";
  const auto info = system.stat(path).value_or(FileInfo{});
  if (info.others_can_write) return path;
  for (const auto& child : info.is_directory&& depth > 0 ? system.children(path) : Strings{}) {
    if (auto open = first_open_path(system, child, depth - 1); !open.empty()) return open;
  }
  return "";
}

std::string problem_of(Machine& machine, const PrivateToolchain& toolchain) {
  if (toolchain.tool == Tool::compiler &&
      running_glibc(machine) < Version::parse(toolchain.version).value_or(Version{})) {
    return formatted("its output needs glibc {}", toolchain.version);
  }
  if (machine.settings.trust_shared_cache) return "";
  if (auto reason = distrust_of_toolchains(machine); !reason.empty()) return reason;
  // Thousands of files take a while to look at. Where no other user can reach them, it is enough
  // to see that nobody has opened up the programs.
  constexpr int kToPrograms = 2;
  constexpr int kWholeTree = 64;
  const auto outer = machine.system.stat(path::parent(toolchain.path)).value_or(FileInfo{});
  const auto open = first_open_path(machine.system, toolchain.path,
                                    outer.others_can_enter ? kWholeTree : kToPrograms);
  return open.empty() ? "" : writable_by_others(open);
}

std::optional<PrivateToolchain> read_toolchain(Machine& machine, const std::string& folder) {
  const auto text = machine.system.read(path::join(folder, kMarker)).value_or("");
  const auto row = find_row<ToolchainRow>(decode_rows(text).value_or(Rows{}));
  if (!row || !has(kToolNames, row->tool)) return std::nullopt;
  const auto* name = std::find(std::begin(kToolNames), std::end(kToolNames), row->tool);
  PrivateToolchain toolchain{folder, static_cast<Tool>(name - std::begin(kToolNames)), row->version,
                             row->packages};
  toolchain.problem = problem_of(machine, toolchain);
  return toolchain;
}

}  // namespace

std::string_view name_of(Tool tool) {
  return kToolNames[static_cast<int>(tool)];
}

std::string toolchains_folder(const Context& context) {
  auto base = context.variable("XDG_DATA_HOME");
  if (starts_with(base, "~/")) base.replace(0, 1, context.variable("HOME"));
  if (!path::is_absolute(base)) base = path::join(context.variable("HOME"), ".local/share");
  if (!path::is_absolute(base)) return "";
  // Machines of several kinds may share a home folder.
  return path::join(base, formatted("torchmend/toolchains-{}-{}", kToolchainFormat, kProcessor));
}

std::string distrust_of_toolchains(Machine& machine) {
  const auto folder = toolchains_folder(machine.context);
  for (const auto& each : {path::parent(folder), folder}) {
    const bool is_open = machine.system.stat(each).value_or(FileInfo{}).others_can_write;
    if (is_open && !machine.settings.trust_shared_cache) return writable_by_others(each);
  }
  return "";
}

const std::vector<PrivateToolchain>& private_toolchains(Machine& machine) {
  return machine.once<std::vector<PrivateToolchain>>("private toolchains", [&] {
    std::vector<PrivateToolchain> found;
    for (const auto& parent :
         {machine.context.variable(kStagingVariable), toolchains_folder(machine.context)}) {
      for (const auto& folder : parent.empty() ? Strings{} : machine.system.children(parent)) {
        if (starts_with(path::name(folder), ".")) continue;
        if (auto toolchain = read_toolchain(machine, folder)) found.push_back(*toolchain);
      }
    }
    return found;
  });
}

Strings private_folders(Machine& machine, Tool tool) {
  Strings folders;
  for (const auto& each : private_toolchains(machine)) {
    if (each.tool == tool && each.problem.empty()) folders.push_back(each.path);
  }
  return folders;
}

const PrivateToolchain* private_toolchain_of(Machine& machine, const std::string& path) {
  auto& system = machine.system;
  const auto folder = toolchains_folder(machine.context);
  // A load from the cache asks too, and should not pay for the list.
  if (folder.empty() || !system.exists(folder)) return nullptr;
  const auto real = system.real_path(path);
  if (!path::is_under(real, system.real_path(folder))) return nullptr;
  for (const auto& each : private_toolchains(machine)) {
    if (path::is_under(real, system.real_path(each.path))) return &each;
  }
  return nullptr;
}

Strings notes_on_private_toolchains(Machine& machine, Tool tool) {
  Strings notes;
  for (const auto& each : private_toolchains(machine)) {
    if (each.tool != tool || each.problem.empty()) continue;
    notes.push_back(formatted("turned down {}: {}", each.path, each.problem));
  }
  return notes;
}

void mark_as_toolchain(System& system, const PrivateToolchain& toolchain) {
  const ToolchainRow row{std::string(name_of(toolchain.tool)), toolchain.version,
                         toolchain.packages};
  system.write(path::join(toolchain.path, kMarker), encode_rows({to_row(row)}));
}

Version running_glibc(Machine& machine) {
  Version newest;
  const auto libc = read_elf(machine.system, machine.system.mapped_library("libc.so.6"));
  for (const auto& name : libc.value_or(ElfLibrary{}).versions) {
    newest = std::max(newest, Version::parse(after(name, "GLIBC_")).value_or(Version{}));
  }
  return newest;
}

std::string python_headers_name(const PythonInstall& python) {
  return formatted("python{}{}", python.version,
                   ends_with(python.include, python.version + "t") ? "t" : "");
}

std::string private_python_headers(Machine& machine) {
  for (const auto& root : private_folders(machine, Tool::python_headers)) {
    auto folder = path::join(root, "include/" + python_headers_name(machine.context.python));
    if (machine.system.exists(path::join(folder, "Python.h"))) return folder;
  }
  return "";
}

}  // namespace torchmend
