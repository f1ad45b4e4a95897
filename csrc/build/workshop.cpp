#include "build/workshop.hpp"

#include <set>

#include "build/build_folder.hpp"
#include "build/compiler_cache.hpp"
#include "build/dependencies.hpp"
#include "build/speedup.hpp"
#include "cache/inputs.hpp"
#include "cache/keys.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr int kMostRestarts = 3;

// Tells whether a folder has been deleted, even if it has been made again since.
class Marker {
 public:
  Marker(System& system, const std::string& folder)
      : system_(system), file_(system.passing_path(folder)) {
    try {
      system.make_directories(folder, 0777);
      system.create(file_, "");
    } catch (const FileError&) {
      if (system.exists(folder) || !system.exists(path::parent(folder))) throw;
    }
  }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() { system_.remove_tree(file_); }

  bool has_gone() const { return !system_.exists(file_); }

 private:
  System& system_;
  std::string file_;
};

}  // namespace

Plan Workshop::relocated(Plan plan) {
  Strings outputs;
  for (const auto& step : plan.steps) outputs.push_back(scratch_ / path::plain_name(step.output));
  outputs = distinct_outputs(outputs);
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    plan.rename_output(i, outputs[i]);
    ask_for_dependencies(machine_, plan.steps[i]);
    if (plan.steps[i].compiles()) use_remote_compiler_cache(machine_, plan.steps[i]);
  }
  return plan;
}

bool Workshop::reuse(const Plan& plan, std::size_t step, const std::string& key) {
  const auto take = [&](const Entry& entry) {
    return suits_speed(speed_of(machine_.settings, plan), entry.rows) &&
           fetch(machine_.store, entry, plan.steps[step].output);
  };
  const auto entry = find_entry(machine_.store, "objects", key, plan.directory, take);
  if (entry) inputs_[step].assign(entry->rows.begin() + 1, entry->rows.end());
  return entry.has_value();
}

void Workshop::harvest(const Plan& plan, std::size_t index, const std::string& key,
                       Nanoseconds started) {
  auto& system = machine_.system;
  const auto& step = plan.steps[index];

  auto& rows = inputs_[index];
  rows = (step.compiles() ? compile_inputs : link_inputs)(machine_, plan, step,
                                                          dependencies_of(system, step));
  append(rows, speed_rows(speed_of(machine_.settings, plan)));
  // The digests were taken after the compiler read the files, so they count only if no file has
  // been touched since it started. A known signature decides; else the clock, which may be off.
  bool is_trusted = true;
  for (const auto& row : rows) {
    if (row.front() != "file") continue;
    const auto file = path::join(plan.directory, row[1]);
    const auto signature = signature_of(system, file);
    const auto known = signatures_.find(file);
    const bool was_touched = known != signatures_.end()
                                 ? known->second != signature
                                 : system.stat(file).value_or(FileInfo{}).changed > started;
    if (!was_touched) continue;
    signatures_.emplace(file, "");
    restless_ = file;
    is_trusted = false;
  }

  if (is_trusted && step.compiles()) {
    publish(machine_.store, "objects", key, stage(system, scratch_, step.output, rows));
  }
}

Attempt Workshop::make_once(const Plan& plan) {
  auto& system = machine_.system;
  const auto work = relocated(plan);
  restless_.clear();
  inputs_.clear();
  for (const auto& step : plan.steps) {
    if (step.compiles()) signatures_.emplace(path::join(plan.directory, step.source()), "");
  }
  for (auto& [file, signature] : signatures_) signature = signature_of(system, file);

  Strings keys(work.steps.size());
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < work.steps.size(); ++i) {
    system.remove_tree(work.steps[i].output);  // it may be a link to a published file
    if (plan.steps[i].compiles()) {
      auto facts = step_facts(machine_, plan, plan.steps[i]);
      append(facts, source_facts(machine_, plan, {plan.steps[i]}));
      keys[i] = key_of(machine_, facts);
    }
    if (keys[i].empty() || !reuse(work, i, keys[i])) chosen.push_back(i);
  }
  const auto started = system.wall_clock();
  auto attempt = runner_.run(work, chosen, scratch_);
  for (const auto index : attempt.failures.empty() ? chosen : attempt.finished) {
    harvest(work, index, keys[index], started);
  }
  result_ = work.steps.back().output;
  return attempt;
}

Attempt Workshop::make(const Plan& plan) {
  std::string log;
  for (int restarts = 0, lost = 0;;) {
    const Marker marker(machine_.system, plan.directory);
    auto attempt = make_once(plan);
    attempt.log = log += attempt.log;
    const bool lost_folder = !attempt.failures.empty() && marker.has_gone();
    if (lost_folder ? ++lost > kMostLostFolders : restless_.empty() || ++restarts > kMostRestarts) {
      return attempt;
    }
  }
}

Records Workshop::inputs_of(const Plan& plan, std::size_t step) const {
  if (const auto known = inputs_.find(step); known != inputs_.end()) return known->second;
  return {{"installed", plan.steps[step].source(), "never compiled"}};  // holds for no file
}

Entry Workshop::stage_result(const Records& extra_rows) {
  Records rows;
  std::set<Record> seen;
  for (const auto& [step, inputs] : inputs_) {
    for (const auto& row : inputs) {
      if (seen.insert(row).second) rows.push_back(row);
    }
  }
  append(rows, extra_rows);
  return stage(machine_.system, scratch_, result_, rows);
}

}  // namespace torchmend
