#include "frontends/load/cached_builder.hpp"

#include "cache/extensions.hpp"
#include "cache/inputs.hpp"
#include "engine/failure_inputs.hpp"
#include "frontends/load/build_folder.hpp"
#include "speed/launcher_setup.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/search_path.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// ninja hands a command to the shell as one argument, and Linux allows 128 KiB for that.
constexpr std::size_t kLongestCommand = 100'000;

// Tells whether a folder has been deleted, even if it has been made again since.
class FolderMarker {
 public:
  FolderMarker(System& system, const std::string& folder)
      : system_(system), file_(system.temporary_path(folder)) {
    try {
      system.make_directories(folder, 0777);
      system.create(file_, "");
    } catch (const FileError&) {
      if (system.exists(folder) || !system.exists(path::parent(folder))) throw;
    }
  }
  FolderMarker(const FolderMarker&) = delete;
  FolderMarker& operator=(const FolderMarker&) = delete;
  ~FolderMarker() { system_.remove_tree(file_); }

  bool has_gone() const { return !system_.exists(file_); }

 private:
  System& system_;
  std::string file_;
};

}  // namespace

Plan CachedBuilder::in_scratch(Plan plan) {
  Strings outputs;
  for (const auto& step : plan.steps) outputs.push_back(scratch_ / path::plain_name(step.output));
  outputs = distinct_outputs(outputs);
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    plan.rename_output(i, outputs[i]);
    ask_for_dependencies(machine_, plan, plan.steps[i]);
    if (plan.steps[i].compiles()) slots_.at(i).relocation.hide_folders(plan.steps[i]);
    if (!plan.steps[i].compiles()) shorten_command(plan.steps[i]);
  }
  return plan;
}

void CachedBuilder::shorten_command(Step& step) {
  if (render(step.command).size() < kLongestCommand) return;
  std::string text;
  for (const auto& input : step.inputs) text += "\"" + input + "\"\n";
  const auto file = step.output + ".rsp";
  machine_.system.write(file, text);
  step.edit([&](const Option& option) -> std::optional<Strings> {
    if (!option.name.empty() || !has(step.inputs, option.value)) return std::nullopt;
    if (option.value != step.inputs.front()) return Strings{};
    return Strings{driver_of(step).response_file_flag + file};
  });
}

bool CachedBuilder::reuse(const Plan& plan, std::size_t step) {
  const auto& slot = slots_.at(step);
  std::optional<Manifest> inputs;
  const auto take = [&](const Entry& entry) {
    if (!suits_narrowing(may_narrow(machine_.settings, plan), entry.rows)) return false;
    inputs = slot.relocation.inputs_in(entry.rows);
    return inputs &&
           first_change(machine_, *inputs, plan.directory, Trees::always, &verified_).empty() &&
           fetch(machine_.store, entry, plan.steps[step].output);
  };
  if (!find_entry(machine_.store, "objects", slot.key, take)) return false;
  inputs_[step] = *inputs;
  return true;
}

void CachedBuilder::store_step(const Plan& plan, std::size_t index) {
  const auto& step = plan.steps[index];
  auto seen = observe_step(machine_, plan, step, dependencies_of(machine_.system, plan, step));
  const auto changed = watch_.first_changed(seen.watched);
  if (!changed.empty()) changed_input_ = changed;
  // A file that a flag names may be one of the tool's outputs. So a change to it prevents caching,
  // but does not restart the build.
  if (const auto file = watch_.first_changed(seen.named); !file.empty()) {
    seen.manifest.note_gap(file + ", which a flag names, changed during the build");
  }
  if (changed.empty() && seen.manifest.gap().empty() && step.compiles()) {
    const auto& [relocation, key] = slots_.at(index);
    const auto rows = relocation.stored(
        seen.manifest, narrowing_rows(may_narrow(machine_.settings, plan)), step.output);
    publish(machine_.store, "objects", key, staged(step.output, rows));
  }
  inputs_[index] = std::move(seen.manifest);
}

Attempt CachedBuilder::make(const Plan& plan) {
  auto& system = machine_.system;
  const FolderMarker marker(system, plan.directory);
  changed_input_.clear();
  inputs_.clear();
  slots_.clear();
  verified_.clear();
  start_watching(machine_, plan, watch_);
  auto single = plan;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (!plan.steps[i].compiles()) continue;
    single.steps = {plan.steps[i]};
    const Relocation relocation(machine_, single, "", machine_.settings.trust_shared_cache);
    slots_.emplace(i, Slot{relocation, relocation.compile_key()});
  }
  const auto work = in_scratch(plan);

  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < work.steps.size(); ++i) {
    system.remove_tree(work.steps[i].output);  // it may be a link to a published file
    system.remove_tree(work.steps[i].depfile);
    if (!plan.steps[i].compiles() || !reuse(work, i)) chosen.push_back(i);
  }
  // Asked first, so that a compiler's wrapper sees the real compile last, as under stock torch.
  for (const auto index : chosen) {
    if (work.steps[index].compiles()) ask_search_path(machine_, work, work.steps[index]);
  }
  auto attempt = runner_.run(work, chosen, scratch_);
  attempt.objects = work.objects();
  // A wrapper may report success and write nothing.
  for (const auto index : chosen) {
    if (!attempt.failures.empty() || system.exists(work.steps[index].output)) continue;
    attempt.finished.clear();
    attempt.failures.push_back({index, work.steps[index].program() + " wrote no output\n"});
    attempt.log += attempt.failures.back().text;
  }
  for (const auto index : attempt.failures.empty() ? chosen : attempt.finished) {
    store_step(work, index);
  }
  const auto changed = attach_inputs(machine_, work, watch_, attempt, true);
  if (!changed.empty()) changed_input_ = changed;
  result_ = work.steps.back().output;
  if (!changed_input_.empty()) attempt.disturbance = Disturbance::input_changed;
  if (!attempt.failures.empty() && marker.has_gone()) {
    attempt.disturbance = Disturbance::folder_deleted;
  }
  return attempt;
}

Manifest CachedBuilder::manifest() const {
  Manifest all;
  for (const auto& [step, inputs] : inputs_) all.merge(inputs);
  return all;
}

Entry CachedBuilder::stage_result(const Rows& rows) {
  return staged(result_, rows);
}

Entry CachedBuilder::staged(const std::string& file, const Rows& rows) {
  return with_owner(machine_, stage(machine_.system, scratch_, file, rows),
                    {runner_.request.name, runner_.request.script});
}

}  // namespace torchmend
