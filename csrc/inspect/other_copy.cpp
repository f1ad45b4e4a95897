#include "inspect/other_copy.hpp"

#include "sys/elf.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/pip.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

struct Copy {
  std::string file;
  std::string help;  // how to keep the loader from taking it
};

bool defines(System& system, const std::string& file, const std::string& symbol) {
  return read_elf(system, file) && not_exported(system, file, {symbol}).empty();
}

// Where the importer expects its libraries.
Strings own_folders(Machine& machine, const std::string& importer, const ElfLibrary& elf) {
  const auto rpath = replace_all(elf.rpath, "${ORIGIN}", "$ORIGIN");
  auto folders = split(replace_all(rpath, "$ORIGIN", path::parent(importer)), ":");
  for (const auto& wheel : machine.nvidia_wheels()) folders.push_back(path::join(wheel, "lib"));
  folders.push_back(path::join(machine.context.torch.root, "lib"));
  return folders;
}

std::string leaving_out(const std::string& variable, Strings entries, const std::string& entry) {
  entries.erase(std::remove(entries.begin(), entries.end(), entry), entries.end());
  const auto command = entries.empty()
                           ? "unset " + variable
                           : formatted("export {}={}", variable, shell_quote(join(entries, ":")));
  return "start Python without it: " + command;
}

// The copies that get ahead of the importer's own, in the loader's order.
std::vector<Copy> copies_ahead(Machine& machine, const std::string& soname) {
  auto& system = machine.system;
  std::vector<Copy> copies;
  const auto preloaded = split(machine.context.variable("LD_PRELOAD"), ": ");
  for (const auto& file : preloaded) {
    if (read_elf(system, file).value_or(ElfLibrary{}).soname != soname) continue;
    copies.push_back({file, leaving_out("LD_PRELOAD", preloaded, file)});
  }
  const auto folders = split(machine.context.variable("LD_LIBRARY_PATH"), ":");
  for (const auto& folder : folders) {
    const auto file = path::join(folder, soname);
    if (system.is_file(file)) {
      copies.push_back({file, leaving_out("LD_LIBRARY_PATH", folders, folder)});
    }
  }
  if (const auto file = system.mapped_library(soname); !file.empty()) {
    copies.push_back({file, "import torch before the package that has loaded it"});
  }
  return copies;
}

bool belongs_to_torch(Machine& machine, const std::string& file) {
  auto folders = machine.nvidia_wheels();
  folders.push_back(machine.context.torch.root);
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return path::is_under(machine.system.real_path(file), machine.system.real_path(folder));
  });
}

}  // namespace

bool inspect_linked_libraries(Machine& machine, const std::string& importer,
                              const std::string& expected, Diagnostic& error) {
  auto& system = machine.system;
  const auto& symbol = error.subject;
  const auto elf = read_elf(system, importer).value_or(ElfLibrary{});
  const auto folders = own_folders(machine, importer, elf);
  const bool is_torchs = belongs_to_torch(machine, importer);
  bool is_linked = false;
  for (const auto& soname : elf.needed) {
    const bool is_expected = starts_with(soname, formatted("lib{}.so", expected));
    is_linked |= is_expected;
    const auto own = path::normal(library_in(system, folders, ":" + soname));
    if (!system.is_file(own)) continue;
    if (defines(system, own, symbol)) {
      for (const auto& copy : copies_ahead(machine, soname)) {
        if (defines(system, copy.file, symbol)) continue;
        error.notes.push_back(
            formatted("{} lacks this symbol, and is loaded in place of {}", copy.file, own));
        error.help = copy.help;
        return true;
      }
    } else if (is_expected && is_torchs && contains(own, "/nvidia/")) {
      error.notes.push_back(formatted("{} is not the version that torch was built for", own));
      error.help = "restore the packages that this torch pins: " +
                   pip_command(machine, installed_torch_requirement(machine));
      return true;
    }
  }
  // Nobody links torch's own files again.
  return is_linked || is_torchs;
}

}  // namespace torchmend
