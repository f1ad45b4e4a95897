// Repairs for a build that ran out of memory, or whose temporary folder is full or unwritable.

#include "toolchain/resources.hpp"
#include "repair/choosers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

// Halves the number of compilers that run at once: by jobs while there are several, then by
// nvcc's threads.
Choice use_less_memory(const Case& problem) {
  const int jobs = problem.tools.jobs;
  if (jobs == 0) return {};
  auto plan = problem.plan;
  const auto resources = available_resources(problem.machine.system);
  int threads = 1;
  for (const auto& step : plan.steps) threads = std::max(threads, processes_of(step, resources));
  if (jobs > 1) {
    const auto affordable = resources.memory / (kMemoryPerCompiler * threads);
    return {Fix{LimitJobs{static_cast<int>(std::clamp<std::int64_t>(affordable, 1, jobs / 2))}}};
  }
  if (problem.step() != nullptr && spare_threads(problem.machine, plan, {*problem.step()}) > 1) {
    return {Fix{LimitJobs{1}}};
  }
  if (threads == 1) {
    return {std::nullopt,
            "give the job more memory, or split the file",
            {"only one compiler was running"}};
  }
  for (auto& step : plan.steps) {
    if (processes_of(step, resources) <= threads / 2) continue;
    step.remove({"-t"});
    step.add({"--threads", std::to_string(threads / 2)});
  }
  return editing(problem.plan, plan,
                 formatted("gave nvcc --threads {} instead of {}", threads / 2, threads),
                 formatted("pass --threads {} to nvcc", threads / 2));
}

Choice move_temporary_folder(const Case& problem) {
  auto& machine = problem.machine;
  if (problem.plan.own_temporary_folder) return {};
  const auto named = machine.context.variable("TMPDIR");
  const auto current = named.empty() ? "/tmp" : named;
  const auto& subject = problem.diagnostic().subject;
  const auto work = machine.store.folder("work");
  const auto here = machine.system.stat(current);
  if (problem.diagnostic().code == Code::disk_full) {
    if (here && here->device == machine.system.stat(work).value_or(*here).device) {
      return {};
    }
    if (path::is_under(subject, work) || path::is_under(subject, problem.plan.directory)) {
      return {};
    }
  } else if (!path::is_under(subject, current) || machine.system.allows(current, Access::write)) {
    return {};
  }
  return {Fix{MoveTemporaryFiles{current}}};
}

}  // namespace torchmend
