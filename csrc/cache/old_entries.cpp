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
      const auto words = split(std::string_view(line).substr(0, at), " \t#(");
      const auto last = words.empty() ? "" : words.back();
      const bool follows_word =
          !last.empty() && is_identifier_char(last.back()) && line[at - 1] != '(';
      if (last == "defined" ||
          (follows_word && !is_one_of(last, {"return", "else", "const", "static", "constexpr",
                                             "inline", "typedef", "case", "new", "throw", "do"}))) {
        return true;
      }
    }
  }
  return false;
}

// That release went on applying a repair to a file that had come to mean something else by the
// name. Its precompiled headers changed __BASE_FILE__, and could change overloads under `max`.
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

}  // namespace

std::string reason_to_distrust(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                               const Entry& entry, const Manifest& manifest) {
  auto& system = machine.system;
  Observation found(machine, plan);
  found.takes_states = false;
  for (const auto& step : steps) {
    if (step.compiles()) observe_sources(found, step);
    for (const auto& file : flat_options(machine, plan, step).files)
      found.watched.insert(found.where(file));
  }
  if (contains(found.manifest.gap(), "assembler")) return found.manifest.gap();
  for (const auto& input : found.manifest.inputs()) {
    if (input.kind != Input::Kind::file) continue;
    auto reason = reason_in_text(entry, system.read(found.where(input.path)).value_or(""));
    if (!reason.empty()) return reason;
  }

  std::set<std::string> unrecorded;
  std::copy_if(found.watched.begin(), found.watched.end(),
               std::inserter(unrecorded, unrecorded.end()),
               [&](const std::string& file) { return system.exists(file); });
  for (const auto& input : manifest.inputs()) {
    const auto where = found.where(input.path);
    unrecorded.erase(where);
    const auto shared = where.substr(0, where.size() - 1) + "so";
    if (ends_with(where, ".a") && system.exists(shared)) unrecorded.insert(shared);
  }
  // The entry's own change time, unlike the time of its build, is also right for a copied cache.
  const auto written = system.stat(path::join(entry.folder, "entry")).value_or(FileInfo{});
  const auto changed = ChangeWatch(system, written.changed).first_changed(unrecorded);
  return changed.empty() ? "" : changed + " changed";
}

}  // namespace torchmend
