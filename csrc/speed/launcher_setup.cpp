#include "speed/launcher_setup.hpp"

#include "cache/manifest.hpp"
#include "cache/temporary_folders.hpp"
#include "speed/background.hpp"
#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"
#include "speed/object_cache.hpp"
#include "speed/prefix.hpp"
#include "toolchain/compiler_cache.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/resources.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// While one job makes a precompiled header, each other job compiles about two files without it. The
// header pays off within the build if this many files remain after those.
constexpr int kFilesThatRepayAHeader = 5;

enum class Wrapper { none, ccache, other };

Wrapper wrapper_of(Machine& machine, const Step& step) {
  const auto count = program_index(step.command);
  const auto first = machine.system.real_path(machine.which(step.command.front().text));
  if (count <= 1 && path::name(first) == "ccache") return Wrapper::ccache;
  return count > 0 || is_launcher(first) ? Wrapper::other : Wrapper::none;
}

// A link to the launcher, or "" if the faster routes cannot run. Each speed level has its own path,
// so that ninja compiles again when the level changes.
std::string launcher_link(Machine& machine, SpeedLevel speed) {
  if (machine.context.launcher.empty()) return "";
  const std::string name = speed == SpeedLevel::max ? "launch-max" : "launch";
  try {
    const auto folder = machine.store.view({{name, machine.context.launcher.front()}});
    const auto link = path::join(folder, name);
    // Narrowing runs a script from the cache in place of nvcc's host compiler.
    const bool can_run = machine.system.volume(folder).value_or(Volume{}).allows_execution &&
                         machine.ask({{link, "/bin/sh", "-c", ":"}}).status == 0;
    return can_run ? link : "";
  } catch (const FileError&) {
    return "";
  }
}

// Makes the launcher ccache's prefix command. ccache then hashes the stock command, and runs the
// launcher only on a miss.
void put_behind_ccache(Machine& machine, SpeedLevel speed, const std::string& launcher,
                       Environment& environment) {
  if (contains(launcher, " ") || ccache_setting(machine, "prefix_command") != "") return;
  environment["CCACHE_PREFIX"] = launcher;
  if (speed == SpeedLevel::max) {
    // A user who has not asked for narrowed objects must not get them from a shared ccache.
    const auto mark = path::join(path::parent(launcher), "narrowed");
    machine.system.create(mark, "");
    const auto others = ccache_setting(machine, "extra_files_to_hash").value_or("");
    environment["CCACHE_EXTRAFILES"] = others.empty() ? mark : others + ":" + mark;
  }
}

BuildCapacity capacity_of(Machine& machine, const Plan& plan, const std::vector<Step>& steps,
                          int largest_group) {
  std::int64_t long_compiles = 0;
  for (const auto& step : steps) {
    const bool is_long = step.kind == StepKind::cxx ||
                         (step.compiles() && mentions_torch(machine.system, plan.directory, step));
    if (is_long) ++long_compiles;
  }
  const auto resources = available_resources(machine.system);
  const std::int64_t jobs = job_count(machine, plan);
  BuildCapacity capacity;
  capacity.has_memory =
      resources.memory >= (std::min(jobs, long_compiles) + 2) * kMemoryPerCompiler;
  // Only half of the processors count: two hyperthreads of one core compete at any priority.
  capacity.has_idle_processor =
      long_compiles < std::min<std::int64_t>(jobs, resources.processors / 2);
  capacity.has_many_files = largest_group >= 2 * jobs + kFilesThatRepayAHeader;
  return capacity;
}

}  // namespace

LauncherSetup::LauncherSetup(Machine& machine, const Request& request, const Plan& plan,
                             const Scratch& scratch, const Room& room, std::vector<Step>& steps,
                             Environment& environment)
    : system_(machine.system) {
  const auto speed = speed_of(machine.settings, plan);
  if (speed == SpeedLevel::off) return;
  // Not on the command line, where a changing number would make ninja and ccache build again.
  const auto user_flags = value_of(environment, kNvccFlags);
  if (room.threads > 1) environment[kNvccFlags] += formatted(" --threads {}", room.threads);
  std::vector<Step*> suitable;
  std::map<std::string, int> groups;
  int largest_group = 0;
  for (auto& step : steps) {
    if (!step.compiles() || has_side_files(flat_options(machine, plan, step))) continue;
    auto reason = reason_not_to_precompile(step);
    const auto prefix = reason.empty() ? read_prefix(system_, plan.directory, step) : std::nullopt;
    if (prefix) largest_group = std::max(largest_group, ++groups[header_of(*prefix)]);
    const bool has_long_passes =
        step.runs_nvcc() && room.threads > 1 && mentions_torch(system_, plan.directory, step);
    if (prefix || speed == SpeedLevel::max || has_long_passes ||
        (!request.is_jit && is_cached_by_launcher(machine, plan, step))) {
      suitable.push_back(&step);
      reason = "a wrapper, a compiler cache or an unusual flag kept it from the faster routes";
    }
    // Routes are shown only if the user asked. setuptools always sets `verbose`, so it is ignored.
    if (!request.verbose || !request.is_jit) continue;
    routes_.push_back({path::name(step.source()), route_file(system_, scratch.path(), step.output),
                       formatted("full headers ({})", reason.empty() ? kNoPrefix : reason)});
    system_.remove_tree(routes_.back().note);
  }
  if (!suitable.empty()) launcher_ = launcher_link(machine, speed);
  if (launcher_.empty()) return;

  LauncherConfig config{machine.context, launcher_, scratch.path(),
                        capacity_of(machine, plan, steps, largest_group)};
  // All extensions of one setup.py count as one build. An install often happens only once, so its
  // later extensions are no evidence that a header would be reused.
  const auto self = machine.system.self();
  config.capacity.build =
      request.is_jit ? path::name(scratch.path()) : formatted("{}-{}", self.host, self.pid);
  // No header is made in the background while guessed builds use the idle processors.
  config.owner = room.has_guesses ? "" : owner_name(system_);
  config.threads = room.threads;
  config.user_nvcc_flags = user_flags;
  config.extension = {request.name, request.script};
  config.caches_objects = !request.is_jit;
  config.unpacked_project = request.is_jit ? "" : unpacked_project(request.script);
  environment[kLauncherVariable] = encode_rows({to_row(config)});
  if (plan.needs_full_headers) environment["TORCHMEND_SPEED"] = "safe";
  for (auto* step : suitable) {
    const auto wrapper = wrapper_of(machine, *step);
    if (wrapper == Wrapper::none) step->command.insert(step->command.begin(), literal(launcher_));
    if (wrapper == Wrapper::ccache) put_behind_ccache(machine, speed, launcher_, environment);
  }
}

std::string LauncherSetup::hidden_in(std::string_view output) const {
  return launcher_.empty() ? std::string(output)
                           : replace_all(output, shell_quote(launcher_) + " ", "");
}

std::string LauncherSetup::routes_taken() const {
  std::string text;
  for (const auto& [source, note, fallback] : routes_) {
    text +=
        formatted("torchmend route for {}: {}\n", source, system_.read(note).value_or(fallback));
  }
  return text;
}

bool is_cached_by_launcher(Machine& machine, const Plan& plan, const Step& step) {
  const auto plain = plain_compile_step(texts_of(step.command));
  return plain && wrapper_of(machine, step) == Wrapper::none &&
         can_be_cached(machine, plan, *plain);
}

SpeedLevel speed_of(const Settings& settings, const Plan& plan) {
  return plan.needs_full_headers ? std::min(settings.speed, SpeedLevel::safe) : settings.speed;
}

Rows speed_rows(SpeedLevel speed) {
  return speed == SpeedLevel::max ? Rows{to_row(NarrowedRow{})} : Rows{};
}

bool suits_speed(SpeedLevel speed, const Rows& rows) {
  return speed == SpeedLevel::max || !find_row<NarrowedRow>(rows);
}

}  // namespace torchmend
