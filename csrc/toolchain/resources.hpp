// Works out how many compilers can run at once. ninja's default ignores memory, and a container or
// a Slurm job may get only a part of the machine, so the limits of control groups count too.
#pragma once

#include <cstdint>

#include "model/plan.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

struct Resources {
  int processors = 1;
  std::int64_t memory = 0;  // bytes that are free or reclaimable
};

Resources available_resources(System& system);

// How many compilers one step runs at once: nvcc's --threads, as far as it has targets for them.
int processes_of(const Step& step, const Resources& resources);
// MAX_JOBS, if it is a number.
std::optional<int> max_jobs(Machine& machine);
// The plan's own number, else MAX_JOBS, else what the processors can bear.
int job_limit(Machine& machine, const Plan& plan);
// The same, but the default also leaves kMemoryPerCompiler for each compiler.
int job_count(Machine& machine, const Plan& plan);
// True if ninja is to take its job slots from make's jobserver. Any -j would switch that off.
bool uses_jobserver(Machine& machine, const Plan& plan, const std::string& ninja);

// How many compiles a process's real and guessed builds may run together: MAX_JOBS, else one for
// each processor.
int pool_size(Machine& machine);

// How many of its passes each nvcc may run at once, on processors and memory that the `steps` about
// to run leave idle, and within `most_jobs` for all. The same programs run on the same inputs.
int spare_threads(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                  int most_jobs = std::numeric_limits<int>::max());
int architecture_count(const Step& step);

// What a compiler needs for torch's headers.
constexpr std::int64_t kMemoryPerCompiler = 2 * kGigabyte;

}  // namespace torchmend
