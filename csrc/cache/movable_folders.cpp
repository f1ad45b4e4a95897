#include "cache/movable_folders.hpp"

#include "toolchain/compilers.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/search_path.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool is_inline_source(std::string_view file) {
  return starts_with(path::name(file), kHashedPrefix);
}

std::string prefix_of(const std::string& program) {
  return path::parent(path::parent(program));
}

class Finder {
 public:
  Finder(Machine& machine, const Plan& plan) : machine_(machine), plan_(plan) {}

  Placeholders find(const std::string& project) {
    const auto& context = machine_.context;
    add(project, "project");
    add(plan_.directory, "build");
    add(path::parent(context.torch.root), "site");
    add(context.compat_headers, "compat", "torchmend");
    add(context.python.prefix, "environment", "python");
    add(prefix_of(context.python.include), "python", "python");
    add(context.torch.cuda_home, "toolkit", "cuda");
    Strings files;
    Strings folders;
    for (const auto& step : plan_.steps) {
      if (!step.compiles()) continue;
      add_tools(step);
      for (const auto& copy : step.porting.copies) add_once(files, copy.original);
      append(files, values_of(flat_options(machine_, plan_, step), {"", "-include", "-imacros"}));
      append(files, files_named_in_flags(machine_, plan_, step));
      for (const auto& each : search_path_in_flags(machine_, plan_, step).ignored) {
        add_once(folders, each);
      }
    }
    for (const auto& file : files) add_once(folders, path::parent(file));
    add_outermost(folders);
    for (const auto& file : files) {
      if (is_inline_source(file)) add_generated(file);
    }
    for (const auto& folder : folders) add_if_ours(folder);
    return found_;
  }

 private:
  bool is_ours(const std::string& folder) const {
    return path::is_under_any(folder, machine_.store.roots());
  }

  void add(const std::string& folder, const std::string& name, const std::string& shown_as = ".") {
    const bool is_everywhere = is_one_of(path::join(folder, ""), {"/", "/usr", "/usr/local"});
    if (!path::is_absolute(folder) || is_everywhere) return;
    found_.add(machine_.system, folder, name, shown_as);
  }

  // The steps of one plan may have different tools.
  void add_tools(const Step& step) {
    const auto host = machine_.which(host_compiler_of(machine_, step), plan_.directory);
    const auto nvcc = step.runs_nvcc() ? machine_.which(step.program(), plan_.directory) : "";
    for (const auto& tool : {nvcc, host}) {
      if (tool.empty() || has(tools_, tool)) continue;
      tools_.push_back(tool);
      add(prefix_of(machine_.system.real_path(tool)), formatted("tool-{}", tools_.size()),
          tool == nvcc ? "cuda" : "compiler");
    }
  }

  // An inner folder keeps its path from the outer one, so a key says how they lie in each other.
  void add_outermost(const Strings& folders) {
    const auto known = found_;
    int count = 0;
    for (const auto& folder : folders) {
      const auto is_around = [&](const std::string& other) {
        return other != folder && other != "/" && path::is_under(folder, other);
      };
      if (is_ours(folder) || known.holds(folder) || !path::is_absolute(folder) ||
          std::any_of(folders.begin(), folders.end(), is_around)) {
        continue;
      }
      add(folder, formatted("folder-{}", ++count));
    }
  }

  // The cache names a folder of links or private copies by a digest that takes in the user's paths.
  void add_if_ours(const std::string& inner) {
    for (const auto& root : machine_.store.roots()) {
      if (!path::is_under(inner, root)) continue;
      const auto parts = split(inner.substr(root.size()), "/");
      if (parts.size() < 2 || !is_one_of(parts[0], {"views", "sources"})) continue;
      add_generated(path::join(root, parts[0] + "/" + parts[1]));
    }
  }

  void add_generated(const std::string& place) {
    if (has(generated_, place)) return;
    generated_.push_back(place);
    add(place, "generated-" + machine_.system.digest(description_of(place)), "generated");
  }

  std::string description_of(const std::string& place) {
    auto& system = machine_.system;
    if (const auto link = system.read_link(place)) {
      add_if_ours(link->target);
      return found_.with_placeholders(link->target);
    }
    Row parts;
    for (const auto& name : system.list(place)) {
      if (!starts_with(name, kTemporaryPrefix))
        append(parts, {name, description_of(path::join(place, name))});
    }
    // Only these directives hold paths that torchmend wrote. Any other path is the program's own.
    const auto text = system.read(place).value_or("");
    for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n")) {
      const std::string line(before(rest, "\n"));
      const bool names_file = starts_with(trim(line), "#") &&
                              starts_with_any(trim(after(line, "#")), {"line 1 \"", "include"});
      parts.push_back(names_file ? found_.with_placeholders(line) : line);
    }
    return encode_rows({parts});
  }

  Machine& machine_;
  const Plan& plan_;
  Placeholders found_;
  Strings tools_;
  Strings generated_;
};

}  // namespace

Placeholders movable_folders(Machine& machine, const Plan& plan, const std::string& project) {
  return Finder(machine, plan).find(project);
}

bool is_generated(Machine& machine, const std::string& source) {
  return is_inline_source(source) || machine.store.holds_source(source);
}

}  // namespace torchmend
