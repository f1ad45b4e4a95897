// Finds which copy and version of CUTLASS, CUB or Thrust a failed compile used.

#include "inspect/blame.hpp"
#include "inspect/inspect.hpp"
#include "toolchain/header_libraries.hpp"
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
    {"CUTLASS", kCutlassLandmark, "cute cutlass"},
    {"CUB", "cub/cub.cuh", "cub"},
    {"Thrust", "thrust/version.h", "thrust"},
};

std::string version_of(Machine& machine, const Dependency& dependency, const std::string& include) {
  if (dependency.name == "CUTLASS") return cutlass_in(machine, include).version;
  const bool is_cub = dependency.name == "CUB";
  const auto header =
      machine.system.read(path::join(include, is_cub ? "cub/version.cuh" : "thrust/version.h"));
  const auto number = macro_value(header.value_or(""), is_cub ? "CUB_VERSION" : "THRUST_VERSION");
  return number ? formatted("{}.{}.{}", *number / 100000, *number / 100 % 1000, *number % 100) : "";
}

}  // namespace

void inspect_dependency(Machine& machine, const Plan& plan, const Step& step,
                        Diagnostic& diagnostic) {
  const auto said = lowercase(diagnostic.message + " " + diagnostic.evidence);
  for (const auto& dependency : kDependencies) {
    const auto own = split(dependency.folders, " ");
    const auto is_named = [&](const std::string& name) {
      return contains_any(said, {name + "::", name + "/", name + " ", name + "\"", name + "'s"});
    };
    const auto folder = folder_serving(machine, plan, step, dependency.landmark);
    if (folder.empty() || std::none_of(own.begin(), own.end(), is_named)) continue;
    const auto version = version_of(machine, dependency, folder);
    const auto name = diagnostic.subject.substr(diagnostic.subject.rfind(':') + 1);
    const bool is_unknown = !name.empty() &&
                            std::all_of(name.begin(), name.end(), is_identifier_char) &&
                            std::none_of(own.begin(), own.end(), [&](const auto& each) {
                              return code_has(machine.system, path::join(folder, each), name);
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
