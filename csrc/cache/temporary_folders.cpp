#include "cache/temporary_folders.hpp"

#include "toolchain/flat_options.hpp"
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

// True if `folder` appears only in the paths of inputs and outputs.
bool is_only_in_paths(Machine& machine, const Plan& plan, const std::string& folder) {
  for (const auto& step : plan.steps) {
    for (const auto& option : flat_options(machine, plan, step)) {
      if (!is_one_of(option.name, {"", "-I", "-isystem", "-iquote", "-include", "-o", "-MF"}) &&
          contains(option.name + option.value, folder)) {
        return false;
      }
    }
  }
  return true;
}

// A field may hold further rows, whose stored lengths change with the text.
void replace_in(Rows& rows, std::string_view from, std::string_view to) {
  for (auto& row : rows) {
    for (auto& field : row) {
      if (!contains(field, from)) continue;
      auto inner = decode_rows(field);
      if (inner) replace_in(*inner, from, to);
      field = inner ? encode_rows(*inner) : replace_all(field, from, to);
    }
  }
}

}  // namespace

std::string unpacked_project(const std::string& script) {
  // The folders of pip, build and uv.
  const bool is_unpacked =
      contains_any(script, {"/pip-install-", "/pip-req-build-", "/pip-wheel-", "/pip-download-",
                            "/build-via-sdist-", "/sdists-v"});
  return is_unpacked ? path::parent(script) : "";
}

bool is_in_build_environment(std::string_view path) {
  return !folder_in(path, is_build_environment).empty();
}

TemporaryFolders::TemporaryFolders(Machine& machine, const Plan& plan, const std::string& project) {
  if (!project.empty() && is_only_in_paths(machine, plan, project)) {
    folders_.emplace_back(project, "/\x01project");
  }
  Strings found;
  for (const auto& each : paths_of(plan)) {
    for (const auto is_wanted : {is_build_environment, is_editable_build}) {
      const auto folder = folder_in(each, is_wanted);
      if (folder.empty() || has(found, folder)) continue;
      found.push_back(folder);
      add_once(found, machine.system.real_path(folder));  // TMPDIR may be a link
    }
  }
  for (const auto& folder : found) {
    if (!is_only_in_paths(machine, plan, folder)) continue;
    folders_.emplace_back(folder, formatted("/\x01temporary-{}.", folders_.size()));
  }
}

bool TemporaryFolders::includes(const std::string& folder) const {
  return std::any_of(folders_.begin(), folders_.end(),
                     [&](const auto& each) { return each.first == folder; });
}

Rows TemporaryFolders::with_placeholders(Rows rows) const {
  for (const auto& [folder, placeholder] : folders_) replace_in(rows, folder, placeholder);
  return rows;
}

Rows TemporaryFolders::with_paths(Rows rows) const {
  for (const auto& [folder, placeholder] : folders_) replace_in(rows, placeholder, folder);
  return rows;
}

}  // namespace torchmend
