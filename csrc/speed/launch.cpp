#include "speed/launch.hpp"

#include "speed/launcher_config.hpp"
#include "speed/narrowed_compile.hpp"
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
    return;  // the object matters, and the note does not
  }
}

}  // namespace

Exit launch(System& system, Environment environment, const std::string& directory, Strings argv) {
  const auto rows = decode_rows(value_of(environment, kLauncherVariable)).value_or(Rows{});
  auto config = find_row<LauncherConfig>(rows).value_or(LauncherConfig{});
  environment.erase("CCACHE_PREFIX");  // it names this launcher
  config.context.environment = std::move(environment);
  Machine machine(system, config.context);
  const auto task = starts_with(argv.front(), "--") ? argv.front() : "";
  if (!task.empty()) argv.erase(argv.begin());

  const auto step = config.work.empty() ? std::nullopt : plain_compile_step(argv);
  const Compilation compilation{machine,
                                {directory, {step.value_or(Step{StepKind::cxx, literals(argv)})}},
                                path::join(config.work, system.unique_name())};
  std::optional<Exit> exit;
  std::string route;
  try {
    if (task == kForNvcc) return preprocess_for_nvcc(compilation);
    if (step) {
      system.make_directories(compilation.work, 0777);
      exit = task.empty() ? compile_fastest(compilation, config, route) : make_header(compilation);
      if (task.empty()) note_route(system, config, step->output, route);
    }
  } catch (const std::exception& error) {
    if (!task.empty()) exit = Exit{1, error.what()};
    if (task.empty() && step)
      note_route(system, config, step->output, "full headers (" + std::string(error.what()) + ")");
  }
  if (step) system.remove_tree(compilation.work);
  if (machine.store.bytes_added > kMegabyte) keep_under_cap(machine.store);
  if (!exit) exit = compilation.run(argv);
  if (exit->status == 128 + 9) exit->output += "Killed\n";  // as the shell would say
  return *exit;
}

}  // namespace torchmend
