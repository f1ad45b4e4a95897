#include "toolchain/resources.hpp"

#include "model/architecture.hpp"
#include "toolchain/torch_includes.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// This process's group and all above it, under the unified hierarchy or a version 1 controller.
Strings control_groups(System& system, const std::string& controller) {
  Strings folders;
  for (const auto& line : split(system.read("/proc/self/cgroup").value_or(""), "\n")) {
    const auto controllers = before(after(line, ":"), ":");
    if (!controllers.empty() && !has(split(controllers, ","), controller)) continue;
    const auto mount = path::join("/sys/fs/cgroup", controllers.empty() ? "" : controller);
    for (std::string group(after(after(line, ":"), ":")); starts_with(group, "/") && group != "/";
         group = path::parent(group)) {
      folders.push_back(mount + group);
    }
    folders.push_back(mount);
  }
  return folders;
}

class Group {
 public:
  Group(System& system, std::string folder) : system_(system), folder_(std::move(folder)) {}

  std::optional<std::int64_t> free_memory() const {
    auto limit = either("memory.max", "memory.limit_in_bytes");
    // Above memory.high the kernel throttles the group until a compile all but stops.
    if (const auto high = leading_number(text("memory.high"))) {
      limit = std::min(*high, limit.value_or(*high));
    }
    if (!limit) return std::nullopt;
    // Version 1 counts the groups below this one in its usage, but only in the total_* fields.
    const auto statistics = "\n" + text("memory.stat");
    const std::string line = contains(statistics, "\ntotal_") ? "\ntotal_" : "\n";
    const auto reclaimable =
        leading_number(after(statistics, line + "inactive_file ")).value_or(0) +
        leading_number(after(statistics, line + "active_file ")).value_or(0);
    const auto used = either("memory.current", "memory.usage_in_bytes").value_or(0);
    return *limit - std::max<std::int64_t>(0, used - reclaimable);
  }

  std::optional<std::int64_t> processors() const {
    const auto quota = either("cpu.max", "cpu.cfs_quota_us");
    auto period = leading_number(after(text("cpu.max"), " "));
    if (!period) period = leading_number(text("cpu.cfs_period_us"));
    if (!quota || period.value_or(0) == 0) return std::nullopt;
    return (*quota + *period - 1) / *period;
  }

 private:
  std::string text(const char* name) const {
    return system_.read(path::join(folder_, name)).value_or("");
  }
  std::optional<std::int64_t> either(const char* unified, const char* legacy) const {
    const auto number = leading_number(text(unified));
    return number ? number : leading_number(text(legacy));
  }

  System& system_;
  std::string folder_;
};

}  // namespace

Resources available_resources(System& system) {
  const auto memory_info = system.read("/proc/meminfo").value_or("");
  const auto kilobytes = leading_number(trim(after(memory_info, "MemAvailable:")));
  std::int64_t memory = kilobytes ? *kilobytes * 1024 : std::numeric_limits<std::int64_t>::max();
  std::int64_t processors = system.self().processors;
  for (const auto& folder : control_groups(system, "memory")) {
    memory = std::min(memory, Group(system, folder).free_memory().value_or(memory));
  }
  for (const auto& folder : control_groups(system, "cpu")) {
    processors = std::min(processors, Group(system, folder).processors().value_or(processors));
  }
  return {static_cast<int>(std::max<std::int64_t>(1, processors)), memory};
}

int processes_of(const Step& step, const Resources& resources) {
  if (!step.runs_nvcc()) return 1;
  auto threads = leading_number(last_value(step.options(), "-t").value_or("1")).value_or(1);
  if (threads == 0) threads = resources.processors;
  const auto archs = static_cast<std::int64_t>(archs_of(step.command).size());
  return static_cast<int>(archs == 0 ? threads : std::min(threads, archs));
}

std::optional<int> max_jobs(Machine& machine) {
  const auto asked = machine.context.variable("MAX_JOBS");
  const auto number = leading_number(asked);
  if (!number || std::to_string(*number) != asked) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>(*number, 1 << 16));
}

int job_limit(Machine& machine, const Plan& plan) {
  if (plan.jobs > 0) return plan.jobs;
  if (const auto asked = max_jobs(machine)) {
    return *asked == 0 ? static_cast<int>(plan.steps.size()) : *asked;  // to ninja, 0 is no limit
  }
  const int processors = available_resources(machine.system).processors;
  // ninja runs up to two jobs more than there are processors, which a quota would only throttle.
  if (processors < machine.system.self().processors) return processors;
  return processors + (processors > 2 ? 2 : 1);
}

int job_count(Machine& machine, const Plan& plan) {
  const int limit = job_limit(machine, plan);
  if (plan.jobs > 0 || max_jobs(machine)) return limit;
  const auto resources = available_resources(machine.system);
  int widest = 1;
  for (const auto& step : plan.steps) widest = std::max(widest, processes_of(step, resources));
  const auto by_memory = resources.memory / (kMemoryPerCompiler * widest);
  return static_cast<int>(std::clamp<std::int64_t>(by_memory, 1, limit));
}

bool uses_jobserver(Machine& machine, const Plan& plan, const std::string& ninja) {
  const auto& context = machine.context;
  if (plan.jobs > 0 || leading_number(context.variable("MAX_JOBS")) ||
      !contains(context.variable("MAKEFLAGS"), "--jobserver-auth=fifo:")) {
    return false;
  }
  const auto version = machine.ask({{ninja, "--version"}}).output;
  return contains(version, "jobserver") ||
         !(Version::parse(version).value_or(Version{}) < Version{{1, 13, 0}});
}

int pool_size(Machine& machine) {
  const int asked = max_jobs(machine).value_or(0);
  return asked > 0 ? asked : available_resources(machine.system).processors;
}

int architecture_count(const Step& step) {
  std::vector<int> numbers;
  for (const auto& arch : archs_of(step.command)) add_once(numbers, arch.number);
  return std::max(1, static_cast<int>(numbers.size()));
}

int spare_threads(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                  int most_jobs) {
  const auto variables = join(compiler_variables(machine.context.environment), " ");
  const bool is_decided = plan.jobs > 0 || contains_any(variables, {"--threads", "-t ", "-t="});
  if (machine.settings.speed == SpeedLevel::off || is_decided) return 1;
  std::int64_t compiles = 0;
  std::int64_t nvcc_compiles = 0;
  std::int64_t passes = 1;
  std::int64_t least_threads = 1;
  std::int64_t most_threads = std::numeric_limits<int>::max();
  std::string nvcc;
  for (const auto& step : steps) {
    compiles += step.compiles() ? 1 : 0;
    if (step.kind != StepKind::cuda) continue;
    // A project's own --threads is a limit. nvcc uses it for architectures only, so with few of
    // them it leaves room for the host's pass.
    if (const auto own = last_value(step.options(), "-t")) {
      if (leading_number(*own).value_or(1) <= architecture_count(step)) return 1;
      most_threads = std::min(most_threads, *leading_number(*own));
      least_threads = std::max<std::int64_t>(least_threads, architecture_count(step) + 1);
    }
    nvcc = step.program();
    ++nvcc_compiles;
    // The host's pass is worth a processor only if it has torch's headers to read.
    const int host = includes_torch(machine, plan, step) ? 1 : 0;
    passes = std::max<std::int64_t>(passes, architecture_count(step) + host);
  }
  if (passes == 1) return 1;
  const auto version = Version::parse(after(machine.ask({{nvcc, "--version"}}).output, "release "));
  if (version && *version < Version{{11, 2}}) return 1;  // the first with --threads
  const auto resources = available_resources(machine.system);
  const auto room =
      std::min<std::int64_t>({resources.processors, resources.memory / kMemoryPerCompiler,
                              job_count(machine, plan), most_jobs});
  const auto threads = std::min({1 + ((room - compiles) / nvcc_compiles), passes, most_threads});
  return threads < least_threads ? 1 : static_cast<int>(threads);
}

}  // namespace torchmend
