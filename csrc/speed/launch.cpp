#include "speed/launch.hpp"

#include "speed/launcher_config.hpp"
#include "speed/narrowed_compile.hpp"
#include "speed/object_cache.hpp"
#include "speed/routes.hpp"
#include "storage/eviction.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

void note_route(System& system, const LauncherConfig& config, const std::string& output,
                const std::string& route) {
  try {
    system.write(route_file(system, config.work, output), route);
  } catch (const FileError&) {
    return;  // the note is only for verbose output, so the compile still counts
  }
}

LauncherConfig config_from(Environment environment) {
  const auto rows = decode_rows(value_of(environment, kLauncherVariable)).value_or(Rows{});
  auto config = find_row<LauncherConfig>(rows).value_or(LauncherConfig{});
  // Under ccache, ccache keeps the objects.
  if (environment.erase("CCACHE_PREFIX") > 0) config.caches_objects = false;
  config.context.environment = std::move(environment);
  return config;
}

Exit compile(const Compilation& compilation, const LauncherConfig& config) {
  auto& machine = compilation.machine;
  // Removes the --threads that the build added. The routes decide how to use the threads, and their
  // number must not be part of a cache key.
  auto& environment = machine.context.environment;
  if (config.threads > 1) environment[kNvccFlags] = config.user_nvcc_flags;
  if (config.threads > 1 && config.user_nvcc_flags.empty()) environment.erase(kNvccFlags);
  std::string route;
  const auto fastest = [&](const Compilation& each) {
    return compile_fastest(each, config, route);
  };
  std::optional<Exit> exit;
  try {
    machine.system.make_directories(compilation.work, 0777);
    exit = config.caches_objects && can_be_cached(machine, compilation.plan, compilation.step())
               ? compile_through_cache(compilation, config, fastest)
               : fastest(compilation);
  } catch (const std::exception& error) {
    route = with_full_headers(error.what());
  }
  note_route(machine.system, config, compilation.step().output, route);
  machine.system.remove_tree(compilation.work);
  return exit ? *exit : compilation.run(texts_of(compilation.step().command));
}

}  // namespace

Exit launch(System& system, Environment environment, Strings argv) {
  const bool is_for_nvcc = !argv.empty() && argv.front() == kForNvcc;
  if (is_for_nvcc) argv.erase(argv.begin());
  if (argv.empty()) return {2, "torchmend's launcher needs a command\n"};

  const auto config = config_from(std::move(environment));
  Machine machine(system, config.context);
  const auto directory = system.real_path(".");
  const auto step = config.work.empty() ? std::nullopt : plain_compile_step(argv);
  const Compilation compilation{machine,
                                {directory, {step.value_or(Step{StepKind::cxx, literals(argv)})}},
                                path::join(config.work, system.unique_name()),
                                config.extension};
  if (is_for_nvcc) return preprocess_for_nvcc(compilation);
  auto exit = step ? compile(compilation, config) : compilation.run(argv);
  if (machine.store.bytes_added > 0) keep_under_cap(machine.store);
  if (exit.status == 128 + 9) exit.output += "Killed\n";  // as the shell would say
  return exit;
}

}  // namespace torchmend
