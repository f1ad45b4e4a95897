#include "toolchain/compiler_cache.hpp"

#include "toolchain/driver.hpp"
#include "toolchain/flat_options.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// sccache waits for minutes on storage that does not answer.
constexpr Nanoseconds kPatience = 10 * kSecond;

std::optional<std::string> fresh_answer(Machine& machine, const Strings& argv) {
  Probe probe{argv};
  probe.keep_answer = false;
  const auto answer = machine.ask(probe);
  return answer.status == 0 ? std::optional(std::string(trim(answer.output))) : std::nullopt;
}

bool ccache_is_remote(Machine& machine) {
  const auto storage = ccache_setting(machine, "remote_storage");  // renamed in ccache 4.7
  return !(storage ? storage : ccache_setting(machine, "secondary_storage")).value_or("").empty();
}

// The storage may be set in a file, and a running server keeps the one that it started with.
bool sccache_is_remote(Machine& machine) {
  const auto statistics = fresh_answer(machine, {"sccache", "--show-stats"}).value_or("");
  const auto location = trim(after(statistics, "Cache location"));
  return !location.empty() && !starts_with(location, "Local disk");
}

// Why `launcher` cannot compile an empty file, or "".
std::string fault_of(Machine& machine, const std::string& launcher, const std::string& compiler) {
  const Scratch scratch(machine.store);
  machine.system.create(scratch / "torchmend_probe.cpp", "");
  const auto exit = machine.system.run({{launcher, compiler, "-c", "torchmend_probe.cpp"},
                                        machine.child_environment({}),
                                        scratch.path(),
                                        kPatience});
  if (exit.status == 0) return "";
  const auto said = trim(before(exit.output, "\n"));
  return said.empty() ? "it does not answer; check that its remote storage can be reached"
                      : std::string(said);
}

std::string remote_launcher(Machine& machine) {
  if (!machine.context.variable("TORCH_NO_COMPILER_WRAPPER").empty()) return "";
  if (ccache_is_remote(machine)) return machine.which("ccache");
  return sccache_is_remote(machine) ? machine.which("sccache") : "";
}

// If so, the tool may answer with an object that was built for other flags or another processor.
bool has_unhashed_input(Machine& machine, const Plan& plan, const Step& step) {
  const auto environment = machine.child_environment(plan.environment);
  const auto is_set = [&](const std::string& name) { return !value_of(environment, name).empty(); };
  const auto is_native = [](const Option& option) {
    return ends_with(option.name, "=native") || option.value == "native";
  };
  const auto& variables = driver_of(step).flag_variables;
  const auto options = flat_options(machine, plan, step);
  return std::any_of(variables.begin(), variables.end(), is_set) ||
         std::any_of(options.begin(), options.end(), is_native) ||
         !compiler_wrapper(machine, plan, step).command.empty();
}

std::string first_program(Machine& machine, const Step& step) {
  return path::name(machine.system.real_path(machine.which(step.command.front().text)));
}

}  // namespace

std::optional<std::string> ccache_setting(Machine& machine, const std::string& name) {
  return fresh_answer(machine, {"ccache", "--get-config", name});
}

bool use_remote_compiler_cache(Machine& machine, const Plan& plan, Step& step,
                               const std::function<void(std::string_view)>& notice) {
  if (!step.compiles() || program_index(step.command) > 0) return false;
  const auto launcher =
      machine.once<std::string>("launcher", [&] { return remote_launcher(machine); });
  if (launcher.empty() || is_launcher(first_program(machine, step)) ||
      has_unhashed_input(machine, plan, step)) {
    return false;
  }
  const auto compiler = machine.which(host_compiler_of(machine, step), plan.directory);
  const auto try_launcher = [&] {
    const auto fault = fault_of(machine, launcher, compiler);
    if (!fault.empty()) notice(formatted("compiling without {}: {}", path::name(launcher), fault));
    return fault.empty();
  };
  if (compiler.empty() || !machine.once<bool>("launcher works", try_launcher)) return false;
  // sccache does not cache a command with the long names of these flags, which older torch uses.
  step.edit([](const Option& option) -> std::optional<Strings> {
    if (option.name == "--generate-dependencies-with-compile") return Strings{"-MD"};
    if (option.name == "-MF") return Strings{"-MF", option.value};
    return std::nullopt;
  });
  step.command.insert(step.command.begin(), literal(launcher));
  return true;
}

void start_sccache_server(Machine& machine, const Plan& plan) {
  const auto step = std::find_if(plan.steps.begin(), plan.steps.end(), [&](const Step& each) {
    return each.compiles() && !each.command.empty() && first_program(machine, each) == "sccache";
  });
  if (step == plan.steps.end()) return;
  auto words = texts_of(step->command);
  words.resize(program_index(step->command) + 1);
  words.emplace_back("--version");
  fresh_answer(machine, words);
}

}  // namespace torchmend
