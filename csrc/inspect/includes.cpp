#include "inspect/includes.hpp"

#include <limits>

#include "diagnose/source/libraries.hpp"
#include "toolchain/search_path.hpp"
#include "toolchain/toolkits.hpp"
#include "toolchain/trial_run.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

bool Includes::is_library(std::string_view file) {
  if (const auto known = libraries_.find(file); known != libraries_.end()) return known->second;
  auto& system = machine_.system;
  if (!packages_) {
    packages_.emplace(machine_, plan_);
    auto folders = builtin_include_folders(machine_, step_);
    append(folders, {machine_.context.python.include, machine_.context.compat_headers,
                     toolkit_in_use(machine_, plan_).include});
    for (const auto& folder : folders) {
      if (!folder.empty()) library_folders_.push_back(system.real_path(folder));
    }
  }
  const auto name = path::join(plan_.directory, file);
  const bool is_installed = packages_->of_file(name).package != Package::none ||
                            path::is_under_any(system.real_path(name), library_folders_);
  // These libraries are often a part of the project's own tree.
  const bool is_bundled =
      !logs::library_of_file(file).empty() || logs::owner_of(file) == logs::Owner::pybind11;
  return libraries_[std::string(file)] =
             (is_installed || is_bundled) && !is_same_file(name, step_.source());
}

bool Includes::is_same_file(const std::string& a, const std::string& b) {
  const auto real = [&](const std::string& file) {
    return machine_.system.real_path(path::join(plan_.directory, file));
  };
  return a == b || (path::name(a) == path::name(b) && real(a) == real(b));
}

// In the preprocessor's output, `# 12 "file" 1` says that a file is entered, and 2 that it resumes.
const std::vector<Includes::Event>& Includes::events() {
  if (events_) return *events_;
  auto& events = events_.emplace();
  const auto output = preprocess(machine_, plan_, step_, Text::kept).output;
  Place here;
  Place last_of_user;
  bool is_users = false;
  for (std::string_view text = output; !text.empty(); text = after(text, "\n")) {
    const auto line = before(text, "\n");
    const auto number = starts_with(line, "# ") ? leading_number(line.substr(2)) : std::nullopt;
    if (number && contains(line, "\"")) {
      const auto flags = line.substr(line.rfind('"'));
      if (is_users && contains(flags, "2")) {
        events.push_back({{here.file, std::numeric_limits<int>::max()}, true});
      }
      here = {std::string(after(line.substr(0, line.rfind('"')), "\"")), static_cast<int>(*number)};
      is_users = !starts_with(here.file, "<") && !is_library(here.file);
      const bool answers = !events.empty() && !events.back().operand.empty();
      if (answers && contains(flags, "1") && events.back().file.empty())
        events.back().file = here.file;
      continue;
    }
    if (starts_with(line, "#include")) {
      if (is_users) last_of_user = here;
      events.push_back({last_of_user, is_users, std::string(before(after(line, " "), " /*"))});
    }
    ++here.line;
  }
  return events;
}

bool Includes::has_before(std::string_view header, const Place& place) {
  if (has(values_of(step_.options(), {"-include"}), header)) return true;
  for (const auto& event : events()) {
    if (event.is_direct && event.user.line > place.line &&
        is_same_file(event.user.file, place.file)) {
      return false;
    }
    if (event.operand.size() > 2 && event.operand.substr(1, event.operand.size() - 2) == header) {
      return true;
    }
  }
  return false;
}

std::optional<Place> Includes::leading_to(const std::string& file) {
  for (const auto& event : events()) {
    if (is_same_file(event.file, file) && !event.user.file.empty()) return event.user;
  }
  return std::nullopt;
}

std::string Includes::libraries_up_to(const std::string& file) {
  std::string source;
  for (const auto& event : events()) {
    if (event.file.empty() || !is_library(event.file)) continue;
    if (event.is_direct) {
      // A quoted name may be relative to the user's file, which the new source is not beside.
      const auto quoted = formatted("\"{}\"", path::join(plan_.directory, event.file));
      source += formatted("#include {}\n", event.operand[0] == '<' ? event.operand : quoted);
    }
    if (is_same_file(event.file, file)) break;
  }
  return source;
}

std::string Includes::impostor() {
  for (const auto& event : events()) {
    if (event.is_direct || event.file.empty() || is_library(event.file)) continue;
    const auto name = event.operand.substr(1, event.operand.size() - 2);
    for (const auto& folder : library_folders_) {
      if (machine_.system.is_file(path::join(folder, name))) return event.file;
    }
  }
  return "";
}

}  // namespace torchmend
