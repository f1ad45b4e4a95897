// Repairs for a build that ran out of memory, or whose temporary folder is full or unwritable.

#include "toolchain/resources.hpp"
#include "repair/repairs.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

// Halves the number of compilers that run at once: by jobs while there are several, then by
// nvcc's threads.
MaybeRemedy use_less_memory(const Case& problem) {
  auto plan = problem.plan;
  const auto resources = available_resources(problem.machine.system);
  const auto compiles = std::count_if(plan.steps.begin(), plan.steps.end(),
                                      [](const Step& step) { return step.compiles(); });
  const int jobs = std::min(job_count(problem.machine, plan), static_cast<int>(compiles));
  int threads = 1;
  for (const auto& step : plan.steps) threads = std::max(threads, processes_of(step, resources));
  if (jobs > 1) {
    const auto affordable = resources.memory / (kMemoryPerCompiler * threads);
    plan.jobs = static_cast<int>(std::clamp<std::int64_t>(affordable, 1, jobs / 2));
    return remedy_for(problem, plan,
                      formatted("ran {} compile jobs at once instead of {}", plan.jobs, jobs),
                      formatted("export MAX_JOBS={}", plan.jobs));
  }
  if (problem.step() != nullptr && spare_threads(problem.machine, plan, {*problem.step()}) > 1) {
    plan.jobs = 1;
    return remedy_for(problem, plan, "compiled one architecture at a time", "export MAX_JOBS=1");
  }
  if (threads == 1) {
    problem.diagnostic().notes.emplace_back("only one compiler was running");
    problem.diagnostic().help = "give the job more memory, or split the file";
    return std::nullopt;
  }
  for (auto& step : plan.steps) {
    if (processes_of(step, resources) <= threads / 2) continue;
    step.remove({"-t"});
    step.add({"--threads", std::to_string(threads / 2)});
  }
  return remedy_for(problem, plan,
                    formatted("gave nvcc --threads {} instead of {}", threads / 2, threads),
                    formatted("pass --threads {} to nvcc", threads / 2));
}

MaybeRemedy move_temporary_folder(const Case& problem) {
  auto& machine = problem.machine;
  if (problem.plan.own_temporary_folder) return std::nullopt;
  const auto named = machine.context.variable("TMPDIR");
  const auto current = named.empty() ? "/tmp" : named;
  const auto& subject = problem.diagnostic().subject;
  const auto work = machine.store.folder("work");
  const auto here = machine.system.stat(current);
  if (problem.diagnostic().code == Code::disk_full) {
    if (here && here->device == machine.system.stat(work).value_or(*here).device) {
      return std::nullopt;
    }
    if (path::is_under(subject, work) || path::is_under(subject, problem.plan.directory)) {
      return std::nullopt;
    }
  } else if (!path::is_under(subject, current) || machine.system.allows(current, Access::write)) {
    return std::nullopt;
  }
  auto plan = problem.plan;
  plan.own_temporary_folder = true;
  plan.environment["TMPDIR"] = work;  // for probes; each run gets a folder inside it
  return remedy_for(
      problem, plan,
      formatted("kept the compilers' temporary files in the cache instead of {}", current),
      "set TMPDIR to a writable folder with a few gigabytes free");
}

}  // namespace torchmend
