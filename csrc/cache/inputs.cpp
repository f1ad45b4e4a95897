#include "cache/inputs.hpp"

#include <map>
#include <set>

#include "toolchain/compilers.hpp"
#include "toolchain/libraries.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

using Names = std::set<std::string>;

Strings installed_folders(Machine& machine, const Plan& plan) {
  auto& system = machine.system;
  Strings folders = machine.nvidia_wheels();
  folders.push_back(machine.context.python.include);
  if (const auto& torch = machine.context.torch.root; !torch.empty()) {
    // conda's torch links these to the environment's include/, and gcc resolves the links.
    append(folders, system.children(path::join(torch, "include")));
    folders.push_back(torch);
  }
  const auto cuda = toolkit_in_use(machine, plan).include;
  const auto prefix = path::parent(cuda);
  if (!is_one_of(prefix, {".", "/usr", "/usr/local"}) &&
      !has(machine.environment_prefixes(), prefix)) {
    folders.push_back(cuda);
  }
  for (std::size_t i = 0, count = folders.size(); i < count; ++i) {
    add_once(folders, system.real_path(folders[i]));
  }
  return folders;
}

bool counts_by_content(const std::string& file, const Strings& installed) {
  // These carry their package's version, which catches an upgrade of the headers alone.
  if (is_one_of(path::name(file),
                {"c++config.h", "cuda_runtime_api.h", "patchlevel.h", "version.h"}))
    return true;
  return !path::is_under_any(path::normal(file), installed) && !contains(file, "/include/c++/");
}

// Files named in flags: response files, version scripts, plugins, ready-made objects.
void add_named_files(Machine& machine, const Plan& plan, const Step& step, Records& rows) {
  for (auto i = program_index(step.command) + 1; i < step.command.size(); ++i) {
    const auto& word = step.command[i].text;
    if (has(step.inputs, word) || word == step.output || word == step.depfile) continue;
    if (step.command[i - 1].text == "-ccbin") continue;
    auto pieces = split(word, "=,@");
    add_once(pieces, word);
    for (const auto& piece : pieces) {
      if (!starts_with(piece, "-") && machine.system.is_file(path::join(plan.directory, piece))) {
        rows.push_back(file_row(machine.system, plan.directory, piece));
      }
    }
  }
}

void add_probed_names(std::string_view text, Names& names) {
  while (contains(text, "__has_include")) {
    text = after(text, "__has_include");
    const auto parts = split(before(text.substr(0, 256), ")"), "(<>\" ");
    if (!parts.empty()) names.insert(parts.back());
  }
}

// The names by which `file` may have been included.
void add_spellings(const std::string& file, const Strings& folders, Names& names) {
  bool is_in_known_folder = false;
  for (const auto& folder : folders) {
    if (file.size() <= folder.size() || !path::is_under(file, folder)) continue;
    names.insert(file.substr(folder.size() + 1));
    is_in_known_folder = true;
  }
  const auto parts = split(file, "/");
  std::string tail;
  for (auto part = parts.rbegin();
       !is_in_known_folder && part != parts.rend() && *part != "include"; ++part) {
    tail = tail.empty() ? *part : *part + "/" + tail;
    names.insert(tail);
  }
}

// For each name, the first part of its path that `folder` lacks.
void add_absences(System& system, const std::string& directory, const std::string& folder,
                  const Names& names, Records& rows) {
  const auto present = system.list(path::join(directory, folder));
  Names absent;
  std::map<std::string, Names> deeper;
  for (const auto& name : names) {
    const std::string first(before(name, "/"));
    if (first == "." || first == "..") continue;
    if (!std::binary_search(present.begin(), present.end(), first)) {
      absent.insert(first);
    } else if (contains(name, "/")) {
      deeper[first].emplace(after(name, "/"));
    }
  }
  if (!absent.empty()) {
    rows.push_back({"absent", folder});
    rows.back().insert(rows.back().end(), absent.begin(), absent.end());
  }
  for (const auto& [child, rest] : deeper)
    add_absences(system, directory, path::join(folder, child), rest, rows);
}

}  // namespace

Records compile_inputs(Machine& machine, const Plan& plan, const Step& step, const Strings& read) {
  auto& system = machine.system;
  const auto& installed = machine.once<Strings>("installed " + plan.choices.toolkit,
                                                [&] { return installed_folders(machine, plan); });
  auto folders = values_of(step.options(), {"-iquote", "-I", "-isystem", "-idirafter"});
  for (const auto* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    append(folders, split(machine.context.variable(variable), ":"));
  }
  for (auto& folder : folders) folder = path::join(folder, "");

  Records rows;
  Names names;
  Names files(read.begin(), read.end());
  files.insert(step.source());
  std::map<std::string, Names> quoted;  // an #include "x" looks beside its own file first
  for (const auto& file : files) {
    add_spellings(file, folders, names);
    if (!counts_by_content(file, installed)) continue;
    rows.push_back(file_row(system, plan.directory, file));
    if (path::is_under(file, "/usr") || contains(file, "/sysroot/")) continue;
    const auto text = system.read(path::join(plan.directory, file)).value_or("");
    auto& beside = quoted[path::parent(file)];
    add_probed_names(text, names);
    add_probed_names(text, beside);
    for (const auto& line : split(text, "\n")) {
      const auto name = before(after(after(line, "include"), "\""), "\"");
      if (starts_with(trim(line), "#") && !name.empty() && !path::is_absolute(name))
        beside.emplace(name);
    }
  }
  for (const auto& folder : folders) {
    if (counts_by_content(folder, installed))
      add_absences(system, plan.directory, folder, names, rows);
  }
  for (const auto& [folder, beside] : quoted)
    add_absences(system, plan.directory, folder, beside, rows);
  add_named_files(machine, plan, step, rows);
  return rows;
}

Records link_inputs(Machine& machine, const Plan& plan, const Step& step) {
  auto& system = machine.system;
  auto folders = values_of(step.options(), {"-L"});
  append(folders, split(machine.context.variable("LIBRARY_PATH"), ":"));
  append(folders, default_library_folders(machine, step.program()));
  Records rows;
  for (const auto& name : values_of(step.options(), {"-l"})) {
    for (const auto& folder : folders) {
      if (path::is_under_any(folder, machine.store.roots())) continue;
      const auto found = library_in(system, {path::join(plan.directory, folder)}, name);
      if (found.empty()) {
        rows.push_back({"absent", folder});
        append(rows.back(), library_file_names(name));
        continue;
      }
      // A shared library is read again at each load; an archive's code is copied in.
      const auto file = path::join(folder, path::name(found));
      const bool is_copied = ends_with(file, ".a") && !is_cuda_library(name);
      rows.push_back((is_copied ? file_row : installed_row)(system, plan.directory, file));
      break;
    }
  }
  add_named_files(machine, plan, step, rows);
  for (const auto& file : plan.relies_on) rows.push_back(installed_row(system, "", file));
  return rows;
}

}  // namespace torchmend
