#include "cache/temporary_folders.hpp"

#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The environments of pip, `build` and uv. Python's temporary names have eight random characters.
bool is_build_environment(std::string_view folder) {
  const auto name = path::name(folder);
  if (starts_with_any(name, {"pip-build-env-", "build-env-"})) {
    return after(name, "env-").size() == 8;
  }
  return starts_with(name, ".tmp") && starts_with(path::name(path::parent(folder)), "builds-v");
}

// setuptools puts the objects of an editable install there.
bool is_editable_build(std::string_view folder) {
  const auto name = path::name(folder);
  return starts_with(name, "tmp") && ends_with(name, ".build-temp");
}

// The first part of an absolute path that `is_wanted` accepts; "" if there is none.
std::string folder_in(std::string_view path, bool (*is_wanted)(std::string_view)) {
  if (!path::is_absolute(path) || !contains(path, "build")) return "";
  for (auto end = path.find('/', 1);; end = path.find('/', end + 1)) {
    if (is_wanted(path.substr(0, end))) return std::string(path.substr(0, end));
    if (end == std::string_view::npos) return "";
  }
}

// Outputs come last, so that a step's placeholders are the same wherever it writes.
Strings paths_of(const Plan& plan) {
  Strings paths{plan.directory};
  for (const auto& step : plan.steps) {
    append(paths, values_of(step.options(), {"", "-I", "-isystem", "-iquote", "-include"}));
  }
  for (const auto& step : plan.steps) paths.push_back(step.output);
  return paths;
}

}  // namespace

bool is_unpacked_project(std::string_view folder) {
  // The folders of pip, build and uv.
  return contains_any(folder, {"/pip-install-", "/pip-req-build-", "/pip-wheel-", "/pip-download-",
                               "/build-via-sdist-", "/sdists-v"});
}

bool is_in_build_environment(std::string_view path) {
  return !folder_in(path, is_build_environment).empty();
}

Placeholders temporary_folders(System& system, const Plan& plan, const std::string& project) {
  Placeholders folders;
  if (is_unpacked_project(project)) folders.add(system, project, "project");
  Strings found;
  for (const auto& each : paths_of(plan)) {
    for (const auto is_wanted : {is_build_environment, is_editable_build}) {
      const auto folder = folder_in(each, is_wanted);
      if (folder.empty() || has(found, folder)) continue;
      found.push_back(folder);
      folders.add(system, folder, formatted("temporary-{}", found.size()));
    }
  }
  return folders;
}

}  // namespace torchmend
