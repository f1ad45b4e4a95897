#include "cache/inputs.hpp"

#include <set>

#include "cache/shadows.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/libraries.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Folders that installers fill, with their real paths too: gcc resolves conda's links.
struct Installations {
  Strings keyed;  // their package's identity is in the key
  Strings cuda;   // toolkits and wheels, into which other packages are installed as well
};

Installations find_installations(Machine& machine, const Plan& plan) {
  auto& system = machine.system;
  Installations found{{machine.context.python.include}};
  if (const auto& torch = machine.context.torch.root; !torch.empty()) {
    append(found.keyed, system.children(path::join(torch, "include")));
    found.keyed.push_back(torch);
  }
  for (const auto& wheel : machine.nvidia_wheels()) {
    const bool is_from_pip = !system.children(path::parent(path::parent(wheel)), "nvidia_").empty();
    if (is_from_pip) found.cuda.push_back(wheel);
  }
  const auto include = toolkit_in_use(machine, plan).include;
  const auto prefix = path::parent(include);
  if (!is_one_of(prefix, {".", "/usr", "/usr/local"}) &&
      !has(machine.environment_prefixes(), prefix)) {
    found.cuda.push_back(prefix);
  }
  for (auto* folders : {&found.keyed, &found.cuda}) {
    for (const auto& folder : Strings(*folders)) add_once(*folders, system.real_path(folder));
  }
  return found;
}

const Installations& installations(Machine& machine, const Plan& plan) {
  return machine.once<Installations>("installations " + plan.choices.toolkit,
                                     [&] { return find_installations(machine, plan); });
}

bool is_keyed(const std::string& file, const Installations& installed) {
  // These carry their package's version, which catches an upgrade of the headers alone.
  if (is_one_of(path::name(file), {"c++config.h", "patchlevel.h", "version.h"})) return false;
  return path::is_under_any(path::normal(file), installed.keyed) || contains(file, "/include/c++/");
}

bool is_shared_library(const std::string& file) {
  return ends_with(file, ".so") || contains(path::name(file), ".so.");
}

// Files named in flags: response files, version scripts, plugins, ready-made objects.
void add_named_files(Machine& machine, const Plan& plan, const Step& step, Records& rows) {
  bool names_no_input = false;
  for (const auto& option : step.options()) {
    const auto text = option.name + "=" + option.value;
    // As in "-Wl,-Map -Wl,file", the name may come in the next option.
    const bool continues_last = names_no_input && starts_with_any(text, {"-Wl,", "-Xlinker"}) &&
                                !contains_any(text, {",-", "=-"});
    names_no_input =
        contains_any(text, {"-Map", "-soname", "-dependency-file", "-fopt-info", "-fdump"});
    if (names_no_input || continues_last || has(step.inputs, option.value) ||
        is_one_of(option.name, {"-o", "-MF", "-D", "-U", "-l", "-ccbin"})) {
      continue;
    }
    auto pieces = split(text, "=,@");
    add_once(pieces, option.value);
    for (const auto& piece : pieces) {
      if (!starts_with(piece, "-") && machine.system.is_file(path::join(plan.directory, piece))) {
        add_once(rows, file_row(machine.system, plan.directory, piece));
      }
    }
  }
}

}  // namespace

Records compile_inputs(Machine& machine, const Plan& plan, const Step& step, const Strings& read) {
  auto& system = machine.system;
  const auto& installed = installations(machine, plan);
  auto folders = values_of(step.options(), {"-iquote", "-I", "-isystem", "-idirafter"});
  for (const auto* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    append(folders, split(machine.context.variable(variable), ":"));
  }
  Records rows;
  Strings open_folders;
  for (auto& folder : folders) {
    folder = path::join(folder, "");
    const auto where = path::normal(path::join(plan.directory, folder));
    if (const auto real = system.real_path(where); real != where) {
      rows.push_back({"resolves", folder, real});
    }
    if (!is_keyed(folder, installed) && !path::is_under_any(folder, installed.cuda)) {
      open_folders.push_back(folder);
    }
  }

  Shadows shadows(system, plan.directory, folders);
  std::set<std::string> files(read.begin(), read.end());
  files.insert(step.source());
  for (const auto& file : files) {
    shadows.note_use(file);
    if (file != step.source() && is_keyed(file, installed)) continue;
    const bool is_cudas =
        file != step.source() && path::is_under_any(path::normal(file), installed.cuda);
    rows.push_back((is_cudas ? dated_row : file_row)(system, plan.directory, file));
    if (!is_cudas && !contains_any(file, {"/usr/include/", "/lib/gcc/", "/sysroot/"})) {
      shadows.note_text(file);
    }
  }
  append(rows, shadows.rows(open_folders));
  add_named_files(machine, plan, step, rows);
  return rows;
}

Records link_inputs(Machine& machine, const Plan& plan, const Step& step, const Strings& read) {
  auto& system = machine.system;
  Records rows;
  const auto add_library = [&](const std::string& file) {
    // A shared library is read again at each load; an archive's code is copied in.
    const bool is_installed = is_shared_library(file) || path::is_under(file, "/usr/lib") ||
                              contains(file, "/lib/gcc/") ||
                              path::is_under_any(file, installations(machine, plan).cuda);
    add_once(rows, (is_installed ? dated_row : file_row)(system, plan.directory, file));
  };
  auto folders = values_of(step.options(), {"-L"});
  append(folders, split(machine.context.variable("LIBRARY_PATH"), ":"));
  append(folders, default_library_folders(machine, step.program()));
  for (const auto& name : values_of(step.options(), {"-l"})) {
    for (const auto& folder : folders) {
      if (path::is_under_any(folder, machine.store.roots())) continue;
      if (const auto found = library_in(system, {path::join(plan.directory, folder)}, name);
          !found.empty()) {
        add_library(path::join(folder, path::name(found)));
        break;
      }
      rows.push_back({"absent", folder});
      append(rows.back(), library_file_names(name));
    }
  }
  for (const auto& file : read) {
    // The linker also lists the vanished files of link-time optimisation.
    const bool is_ours = path::is_under_any(file, machine.store.roots());
    if (!is_ours && !is_shared_library(file) && system.is_file(path::join(plan.directory, file))) {
      add_library(file);
    }
  }
  add_named_files(machine, plan, step, rows);
  for (const auto& file : plan.relies_on) rows.push_back(installed_row(system, "", file));
  return rows;
}

}  // namespace torchmend
