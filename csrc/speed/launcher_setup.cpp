#include "speed/launcher_setup.hpp"

#include "cache/manifest.hpp"
#include "speed/compilation.hpp"
#include "speed/launcher_config.hpp"
#include "speed/line_info.hpp"
#include "speed/object_cache.hpp"
#include "toolchain/compiler_cache.hpp"
#include "toolchain/dependency_files.hpp"
#include "toolchain/flat_options.hpp"
#include "toolchain/torch_includes.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Raise this when narrowing is found to have cut too much. Earlier results are then built again.
constexpr int kNarrowingRules = 2;

enum class Wrapper { none, ccache, other };

Wrapper wrapper_of(Machine& machine, const Step& step) {
  const auto count = program_index(step.command);
  const auto first = machine.system.real_path(machine.which(step.command.front().text));
  if (count <= 1 && path::name(first) == "ccache") return Wrapper::ccache;
  return count > 0 || is_launcher(first) ? Wrapper::other : Wrapper::none;
}

// A link to the launcher, or "" if the faster routes cannot run.
std::string launcher_link(Machine& machine) {
  if (machine.context.launcher.empty()) return "";
  const std::string name = "launch";
  try {
    std::map<std::string, std::string> links{{name, machine.context.launcher.front()}};
    // Objects for a shared cache have other paths in them. With a link in another folder, ninja
    // sees another command, and does not take the one kind for the other.
    if (machine.settings.trust_shared_cache) links.emplace("shared", name);
    const auto folder = machine.store.view(links);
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
void put_behind_ccache(Machine& machine, LauncherConfig& config, Environment& environment) {
  if (contains(config.launcher, " ") || ccache_setting(machine, "prefix_command") != "") return;
  environment["CCACHE_PREFIX"] = config.launcher;
  if (!config.reason_not_to_narrow.empty()) return;
  // Stock builds must not get narrowed objects from a shared ccache, so those need keys of their
  // own. But other keys would miss all that ccache holds already, so the user must ask for that.
  if (machine.settings.speed != SpeedLevel::max) {
    config.reason_not_to_narrow = "ccache shares its objects with other builds";
    return;
  }
  const auto mark = path::join(path::parent(config.launcher), "narrowed");
  machine.system.write(mark, std::to_string(kNarrowingRules));
  const auto others = ccache_setting(machine, "extra_files_to_hash").value_or("");
  environment["CCACHE_EXTRAFILES"] = others.empty() ? mark : others + ":" + mark;
}

}  // namespace

LauncherSetup::LauncherSetup(Machine& machine, const Request& request, const Plan& plan,
                             const Scratch& scratch, int threads, std::vector<Step>& steps,
                             Environment& environment)
    : system_(machine.system) {
  if (machine.settings.speed == SpeedLevel::off) return;
  // Not on the command line, where a changing number would make ninja and ccache build again.
  const auto user_flags = value_of(environment, kNvccFlags);
  const auto has_threads = [](const Step& step) { return has_option(step.options(), "-t"); };
  if (threads > 1 && std::none_of(steps.begin(), steps.end(), has_threads))
    environment[kNvccFlags] += formatted(" --threads {}", threads);
  std::vector<Step*> suitable;
  for (auto& step : steps) {
    if (!step.compiles()) continue;
    const bool has_torch = includes_torch(machine, plan, step);
    const bool has_route = has_torch || !maps_for_line_info(machine, plan, step).empty();
    if (has_route ? !has_side_files(flat_options(machine, plan, step))
                  : !request.is_jit && is_cached_by_launcher(machine, plan, step)) {
      suitable.push_back(&step);
    }
    if (!request.says_routes) continue;
    routes_.push_back(
        {path::name(step.source()), route_file(system_, scratch.path(), step.output),
         with_full_headers(has_torch ? "it has a wrapper, a compiler cache or an unusual flag"
                                     : kNoTorch)});
    system_.remove_tree(routes_.back().note);
  }
  if (!suitable.empty()) launcher_ = launcher_link(machine);
  if (launcher_.empty()) return;

  LauncherConfig config{machine.context, launcher_, scratch.path()};
  if (plan.needs_full_headers) config.reason_not_to_narrow = "a symbol was missing without them";
  config.threads = threads;
  config.user_nvcc_flags = user_flags;
  config.extension = {request.name, request.script};
  config.caches_objects = !request.is_jit;
  bool has_ccache = false;
  for (auto* step : suitable) {
    const auto wrapper = wrapper_of(machine, *step);
    if (wrapper == Wrapper::none) step->command.insert(step->command.begin(), literal(launcher_));
    has_ccache = has_ccache || wrapper == Wrapper::ccache;
  }
  if (has_ccache) put_behind_ccache(machine, config, environment);
  environment[kLauncherVariable] = encode_rows({to_row(config)});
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

bool may_narrow(const Settings& settings, const Plan& plan) {
  return settings.speed != SpeedLevel::off && !plan.needs_full_headers;
}

Rows narrowing_rows(bool may_narrow) {
  return may_narrow ? Rows{to_row(NarrowedRow{kNarrowingRules})} : Rows{};
}

bool suits_narrowing(bool may_narrow, const Rows& rows) {
  const auto narrowed = find_row<NarrowedRow>(rows);
  return !narrowed || (may_narrow && narrowed->rules == kNarrowingRules);
}

}  // namespace torchmend
