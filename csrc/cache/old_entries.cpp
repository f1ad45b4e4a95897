#include "cache/old_entries.hpp"

#include "cache/change_watch.hpp"
#include "cache/inputs.hpp"
#include "model/stored.hpp"
#include "toolchain/flat_options.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend {
namespace {

// True if the text tests for the name or declares it, and does not merely use it.
bool may_define(const std::string& text, const std::string& name) {
  for (const auto& line : logical_lines(text)) {
    for (const auto at : find_identifier(line, name)) {
      const auto lead = trim(std::string_view(line).substr(0, at));
      const auto start = std::find_if_not(lead.rbegin(), lead.rend(), is_identifier_char).base();
      const std::string last(start, lead.end());
      const auto rest = trim(std::string_view(line).substr(at + name.size()));
      const bool is_tested = is_one_of(last, {"define", "undef", "ifdef", "ifndef", "defined"}) ||
                             ends_with(replace_all(lead, " ", ""), "defined(");
      // A declaration has a type before the name, and no other name after it.
      const bool is_declared =
          !last.empty() && !starts_with(lead, "#") &&
          starts_with_any(rest, {"=", ";", "{", "(", "[", ","}) &&
          !is_one_of(last, {"return", "else", "const", "volatile", "case", "new", "throw", "do"});
      if (is_tested || is_declared) return true;
    }
  }
  return false;
}

// Looks in a source for signs of two faults of release 0.1.0. It kept applying a repair for a name
// after the file had come to define that name itself. And its shared headers changed __BASE_FILE__,
// and could change overload resolution under TORCHMEND_SPEED=max.
std::string reason_in_text(const Entry& entry, const std::string& text) {
  for (const auto& error : diagnostics_in(entry.rows)) {
    const bool is_about_name = error.code == Code::include_omitted ||
                               error.code == Code::torch_api_removed ||
                               error.code == Code::cuda_api_removed;
    if (is_about_name && !contains(error.subject, "::") && may_define(text, error.subject)) {
      return "a repair for " + error.subject + " may have outlived its cause";
    }
  }
  const bool is_narrowed = find_row<NarrowedRow>(entry.rows).has_value();
  if (contains(text, "__BASE_FILE__") || (is_narrowed && contains_any(text, {"torch/", "ATen/"}))) {
    return "a shared header may have changed its meaning";
  }
  return "";
}

std::string change_among_unrecorded(const Observation& found, const Entry& entry,
                                    const Manifest& manifest) {
  auto& system = found.machine.system;
  auto unrecorded = found.watched;
  std::set<std::string> real_paths;
  for (const auto& input : manifest.inputs()) {
    const auto where = found.where(input.path);
    unrecorded.erase(where);
    for (const auto& name : input.names) unrecorded.erase(path::join(where, name));
    if (input.kind == Input::Kind::file) real_paths.insert(where);
    if (!ends_with(where, ".a")) continue;
    if (system.read_part(where, 0, 7) == "!<thin>")
      return "the members of " + where + " were not recorded";
    const auto shared = where.substr(0, where.size() - 1) + "so";
    if (system.exists(shared)) unrecorded.insert(shared);
  }
  const auto built = system.stat(entry.artifact()).value_or(FileInfo{}).modified;
  for (const auto& file : std::set(unrecorded)) {
    // A link is harmless if it still leads to a header that the manifest recorded.
    if (real_paths.count(system.real_path(file)) > 0 && unrecorded.erase(file) > 0) continue;
    // The old manifest skipped these headers. The library may hold a cached object that is older
    // than itself, so its build time does not prove that they are unchanged.
    const bool was_skipped = contains(file, "/include/c++/") || ends_with(file, ".gch");
    const auto info = system.stat(file);
    if (info && (was_skipped || info->modified > built)) return file + " may have changed";
  }
  // The entry's own change time, unlike the time of its build, is also right for a copied cache.
  const auto written = system.stat(path::join(entry.folder, "entry")).value_or(FileInfo{});
  const auto changed = ChangeWatch(system, written.changed).first_changed(unrecorded);
  return changed.empty() ? "" : changed + " changed";
}

}  // namespace

std::string reason_to_distrust(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                               const Entry& entry, const Manifest& manifest) {
  auto& system = machine.system;
  Observation found(machine, plan);
  found.takes_states = false;
  for (const auto& step : steps) {
    if (step.compiles()) observe_sources(found, step);
    for (const auto& file : files_named_in_flags(machine, plan, step))
      found.watched.insert(found.where(file));
  }
  if (contains(found.manifest.gap(), "assembler")) return found.manifest.gap();
  for (const auto& input : found.manifest.inputs()) {
    if (input.kind != Input::Kind::file) continue;
    auto reason = reason_in_text(entry, system.read(found.where(input.path)).value_or(""));
    if (!reason.empty()) return reason;
  }

  return change_among_unrecorded(found, entry, manifest);
}

}  // namespace torchmend
