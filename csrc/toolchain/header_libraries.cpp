#include "toolchain/header_libraries.hpp"

#include "toolchain/private_toolchains.hpp"
#include "toolchain/toolkits.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

bool code_has(System& system, const std::string& path, std::string_view identifier, int depth) {
  if (system.is_directory(path)) {
    const auto children = depth > 0 ? system.children(path) : Strings{};
    return std::any_of(children.begin(), children.end(), [&](const std::string& child) {
      return code_has(system, child, identifier, depth - 1);
    });
  }
  const auto text = system.read(path).value_or("");
  return contains(text, identifier) &&
         !find_identifier(join(logical_lines(text), "\n"), identifier).empty();
}

// The version in the name of a package's record, such as cutlass-3.1.0-h84db075_0.json.
std::string recorded_version(System& system, const std::string& folder, std::string_view prefix) {
  const auto records = system.children(folder, prefix);
  const auto version =
      records.empty() ? std::nullopt : Version::parse(after(path::name(records.front()), prefix));
  return version ? formatted("{}.{}", version->text(), version->parts[2]) : "";
}

std::string cutlass_version(Machine& machine, const std::string& include) {
  auto& system = machine.system;
  const auto header = system.read(path::join(include, "cutlass/version.h")).value_or("");
  if (const auto major = macro_value(header, "CUTLASS_MAJOR")) {
    return formatted("{}.{}.{}", *major, macro_value(header, "CUTLASS_MINOR").value_or(0),
                     macro_value(header, "CUTLASS_PATCH").value_or(0));
  }
  // CUTLASS before 3.4 has no version.h, so ask whatever has brought it here.
  if (const auto* fetched = private_toolchain_of(machine, include)) return fetched->version;
  const auto root = path::parent(include);
  const auto project = system.read(path::join(root, "CMakeLists.txt")).value_or("");
  if (const auto version = after(project, "project(CUTLASS VERSION "); !version.empty()) {
    return std::string(before(version, " "));
  }
  if (ends_with(root, "/cutlass_library/source")) {
    return recorded_version(system, path::parent(path::parent(root)), "nvidia_cutlass-");
  }
  return recorded_version(system, path::join(root, "conda-meta"), "cutlass-");
}

Strings installed_roots(Machine& machine) {
  Strings roots;
  for (const auto* variable : {"CUTLASS_PATH", "CUTLASS_DIR", "CUTLASS_HOME", "CUTLASS_ROOT"}) {
    for (const auto& root : machine.path_list(variable)) {
      roots.push_back(path::join(machine.context.working_directory, root));
    }
  }
  for (const auto& site : machine.site_folders()) {
    roots.push_back(path::join(site, "cutlass_library/source"));
  }
  append(roots, machine.environment_prefixes());
  for (const auto* parent : {"/usr/local", "/opt"}) {
    append(roots, machine.system.children(parent, "cutlass"));
  }
  append(roots, {"/usr/local", "/usr"});
  return roots;
}

std::vector<Cutlass> newest_first(Machine& machine, const Strings& roots) {
  std::vector<Cutlass> found;
  for (const auto& root : roots) {
    const auto include = path::join(root, "include");
    if (machine.system.exists(path::join(include, kCutlassLandmark))) {
      found.push_back(cutlass_in(machine, include));
    }
  }
  std::stable_sort(found.begin(), found.end(), [](const Cutlass& a, const Cutlass& b) {
    return Version::parse(b.version) < Version::parse(a.version);
  });
  return found;
}

}  // namespace

std::string folder_serving(Machine& machine, const Plan& plan, const Step& step,
                           std::string_view header) {
  auto folders = values_of(step.options(), {"-I"});
  append(folders, machine.path_list("CPATH"));
  append(folders, values_of(step.options(), {"-isystem"}));
  append(folders, machine.path_list("CPLUS_INCLUDE_PATH"));
  const auto cuda = toolkit_in_use(machine, plan).include;
  append(folders, {cuda, path::join(cuda, "cccl"), "/usr/local/include", "/usr/include"});
  for (const auto& each : folders) {
    auto folder = path::join(plan.directory, each);
    if (machine.system.exists(path::join(folder, header))) return folder;
  }
  return "";
}

bool code_has(System& system, const std::string& folder, std::string_view identifier) {
  constexpr int kDeepestFolder = 8;
  return code_has(system, folder, identifier, kDeepestFolder);
}

std::optional<std::int64_t> macro_value(const std::string& text, std::string_view name) {
  return leading_number(trim(after(text, formatted("#define {} ", name))));
}

Cutlass cutlass_in(Machine& machine, const std::string& include_folder) {
  auto& system = machine.system;
  const auto include = path::parent(system.real_path(path::join(include_folder, "cutlass")));
  Cutlass cutlass{{include}, cutlass_version(machine, include)};
  const auto utilities = path::join(path::parent(include), "tools/util/include");
  if (system.is_directory(utilities)) cutlass.folders.push_back(utilities);
  return cutlass;
}

std::vector<Cutlass> find_cutlasses(Machine& machine) {
  auto found = newest_first(machine, installed_roots(machine));
  append(found, newest_first(machine, private_folders(machine, Tool::cutlass)));
  return found;
}

bool has_names(System& system, const Cutlass& cutlass, const Strings& names) {
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return std::any_of(cutlass.folders.begin(), cutlass.folders.end(), [&](const auto& folder) {
      if (!is_identifier(name)) return system.is_file(path::join(folder, name));
      return code_has(system, path::join(folder, "cute"), name) ||
             code_has(system, path::join(folder, "cutlass"), name);
    });
  });
}

}  // namespace torchmend
