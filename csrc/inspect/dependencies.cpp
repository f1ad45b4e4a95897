// Finds which copy and version of CUTLASS, CUB or Thrust a failed compile used.

#include "inspect/blame.hpp"
#include "inspect/inspect.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

struct Dependency {
  std::string_view name;
  std::string_view landmark;  // a header that every release has
  std::string_view folders;   // its own, under the include folder
};

constexpr Dependency kDependencies[] = {
    {"CUTLASS", "cutlass/cutlass.h", "cute cutlass"},
    {"CUB", "cub/cub.cuh", "cub"},
    {"Thrust", "thrust/version.h", "thrust"},
};

std::optional<std::int64_t> macro_value(const std::string& text, std::string_view name) {
  return leading_number(trim(after(text, formatted("#define {} ", name))));
}

std::string cutlass_version(System& system, const std::string& include) {
  const auto header = system.read(path::join(include, "cutlass/version.h")).value_or("");
  if (const auto major = macro_value(header, "CUTLASS_MAJOR")) {
    return formatted("{}.{}.{}", *major, macro_value(header, "CUTLASS_MINOR").value_or(0),
                     macro_value(header, "CUTLASS_PATCH").value_or(0));
  }
  // CUTLASS before 3.4 has no version.h, so read its CMakeLists.txt or the conda package's name.
  const auto root = path::parent(include);
  const auto project = system.read(path::join(root, "CMakeLists.txt")).value_or("");
  if (const auto version = after(project, "project(CUTLASS VERSION "); !version.empty()) {
    return std::string(before(version, " "));
  }
  const auto records = system.children(path::join(root, "conda-meta"), "cutlass-");
  return records.empty() ? "" : std::string(before(after(path::name(records.front()), "-"), "-"));
}

std::string version_of(System& system, const Dependency& dependency, const std::string& include) {
  if (dependency.name == "CUTLASS") return cutlass_version(system, include);
  const bool is_cub = dependency.name == "CUB";
  const auto header =
      system.read(path::join(include, is_cub ? "cub/version.cuh" : "thrust/version.h"));
  const auto number = macro_value(header.value_or(""), is_cub ? "CUB_VERSION" : "THRUST_VERSION");
  return number ? formatted("{}.{}.{}", *number / 100000, *number / 100 % 1000, *number % 100) : "";
}

bool mentions(System& system, const std::string& path, const std::string& name, int depth) {
  if (!system.is_directory(path)) return contains(system.read(path).value_or(""), name);
  const auto children = depth > 0 ? system.children(path) : Strings{};
  return std::any_of(children.begin(), children.end(), [&](const std::string& child) {
    return mentions(system, child, name, depth - 1);
  });
}

}  // namespace

void inspect_dependency(Machine& machine, const Plan& plan, const Step& step,
                        Diagnostic& diagnostic) {
  auto& system = machine.system;
  auto folders = values_of(step.options(), {"-I"});
  append(folders, machine.path_list("CPATH"));
  append(folders, values_of(step.options(), {"-isystem"}));
  append(folders, machine.path_list("CPLUS_INCLUDE_PATH"));
  const auto cuda = toolkit_in_use(machine, plan).include;
  append(folders, {cuda, path::join(cuda, "cccl"), "/usr/local/include", "/usr/include"});
  const auto said = lowercase(diagnostic.message + " " + diagnostic.evidence);
  for (const auto& dependency : kDependencies) {
    const auto own = split(dependency.folders, " ");
    const auto is_named = [&](const std::string& name) {
      return contains_any(said, {name + "::", name + "/", name + " ", name + "\""});
    };
    const auto include =
        std::find_if(folders.begin(), folders.end(), [&](const std::string& folder) {
          return system.exists(path::join(path::join(plan.directory, folder), dependency.landmark));
        });
    if (include == folders.end() || std::none_of(own.begin(), own.end(), is_named)) continue;
    const auto folder = path::join(plan.directory, *include);
    const auto version = version_of(system, dependency, folder);
    const auto name = diagnostic.subject.substr(diagnostic.subject.rfind(':') + 1);
    const bool is_unknown = !name.empty() &&
                            std::all_of(name.begin(), name.end(), is_identifier_char) &&
                            std::none_of(own.begin(), own.end(), [&](const auto& each) {
                              return mentions(system, path::join(folder, each), name, 8);
                            });
    diagnostic.notes.push_back(formatted("{} {} was used, from {}{}", dependency.name,
                                         version.empty() ? "of an unknown version" : version,
                                         folder,
                                         is_unknown ? "; its headers have no such name" : ""));
    // The names that left CUB and Thrust have a code of their own, so this one is not among them.
    const bool is_misspelt = dependency.name != "CUTLASS" && diagnostic.subject != own.front() &&
                             !diagnostic.is_in_library() && diagnostic.line > 0 &&
                             contains(diagnostic.compilers_words(), " has no ");
    if (!is_misspelt) continue;
    blame_source(diagnostic);
    diagnostic.help =
        formatted("correct the name; if it is right, include its header or use a {} that has it",
                  dependency.name);
  }
}

}  // namespace torchmend
