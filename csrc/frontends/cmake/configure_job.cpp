#include "frontends/cmake/configure_job.hpp"

#include "engine/reports.hpp"
#include "frontends/cmake/definitions.hpp"
#include "frontends/cmake/stale_choices.hpp"
#include "model/architecture.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr const char* kHookVariable = "CMAKE_PROJECT_INCLUDE_BEFORE";
// An initial-cache script. It runs after the user's preset and -C options, and so sees what they
// set.
constexpr const char* kSaveOwnInclude =
    R"(# Written by torchmend. It saves the user's file, which hooks.cmake then includes.
if(CMAKE_PROJECT_INCLUDE_BEFORE AND NOT CMAKE_PROJECT_INCLUDE_BEFORE MATCHES "/.torchmend/hooks.cmake$")
  set(TORCHMEND_OWN_INCLUDE "${CMAKE_PROJECT_INCLUDE_BEFORE}" CACHE INTERNAL "")
endif()
)";

Request request_for(Machine& machine, const Strings& argv) {
  Request request{"cmake", cmake_build_folder(machine, argv)};
  request.is_jit = false;
  request.commands = {argv};
  return request;
}

// CMake reads these variables only the first time, and then remembers them in its cache.
std::string entries_from_variables(Machine& machine, const CMakeEntries& cache) {
  std::string lines = "\n";
  for (const auto& [variable, name] : {std::pair{"CC", "CMAKE_C_COMPILER"},
                                       {"CXX", "CMAKE_CXX_COMPILER"},
                                       {"CUDACXX", "CMAKE_CUDA_COMPILER"},
                                       {"CUDAHOSTCXX", "CMAKE_CUDA_HOST_COMPILER"}}) {
    const auto value = found_value(cache, name);
    if (!machine.context.variable(variable).empty() && !value.empty()) {
      lines += formatted("{}:FILEPATH={}\n", name, value);
    }
  }
  return lines;
}

// A new launcher changes every command, so ninja would compile a finished build all over again.
bool has_been_built(System& system, const std::string& folder) {
  return contains(system.read(path::join(folder, ".ninja_log")).value_or(""), ".so\t");
}

Plan plan_with_hooks(Machine& machine, const Request& request, const std::string& cache,
                     const std::string& hooks, const std::string& launcher) {
  auto& system = machine.system;
  const auto& argv = request.commands.front();
  Plan plan{machine.context.working_directory, {{StepKind::link, literals(argv)}}};
  const auto folder = path::join(request.directory, ".torchmend");
  const auto file = path::join(folder, "hooks.cmake");
  const auto script = path::join(folder, "launcher");
  system.make_directories(folder, 0777);
  // A newer file would make the build tool configure again.
  if (system.read(file) != hooks) system.write(file, hooks);
  if (system.exists(script) || !has_been_built(system, request.directory)) {
    system.write(script, launcher);
  }
  auto& step = plan.steps.front();
  const auto entries = overlaid(read_cmake_cache(cache), read_cmake_call(argv).definitions);
  if (const auto own = value_of(entries, kHookVariable); !own.empty() && own != file) {
    step.add({"-DTORCHMEND_OWN_INCLUDE:INTERNAL=" + own});
  }
  // CMake prints a line for each -C, so ours comes only after the user's, or after a preset.
  const auto is_script = [](const std::string& word) {
    return starts_with_any(word, {"-C", "--preset"});
  };
  if (std::any_of(argv.begin(), argv.end(), is_script)) {
    const auto saver = path::join(folder, "own_include.cmake");
    if (system.read(saver) != kSaveOwnInclude) system.write(saver, kSaveOwnInclude);
    step.add({"-C", saver});
  }
  step.add({formatted("-D{}:INTERNAL={}", kHookVariable, file)});
  return plan;
}

}  // namespace

std::string cmake_build_folder(Machine& machine, const Strings& argv) {
  const auto call = read_cmake_call(argv);
  if (!call.configures) return "";
  const auto& here = machine.context.working_directory;
  auto folder = path::join(here, call.build_folder.empty() ? call.folder : call.build_folder);
  if (call.build_folder.empty() && !machine.system.exists(path::join(folder, "CMakeCache.txt"))) {
    folder = here;
  }
  return path::normal(folder);
}

ConfigureJob::ConfigureJob(Machine& machine, const Strings& argv, const std::string& hooks,
                           const std::string& launcher)
    : machine_(machine),
      request_(request_for(machine, argv)),
      earlier_cache_(read_cache()),
      loop_(request_, machine, plan_with_hooks(machine, request_, earlier_cache_, hooks, launcher),
            cmake_definitions()) {}

std::string ConfigureJob::read_cache() const {
  return machine_.system.read(path::join(request_.directory, "CMakeCache.txt")).value_or("");
}

// The project may have found another torch than this Python's, such as a libtorch.
void ConfigureJob::follow_projects_torch(const CMakeEntries& cache) {
  auto& system = machine_.system;
  auto& torch = machine_.context.torch;
  const auto folder = found_value(cache, "Torch_DIR");
  if (!system.exists(path::join(folder, "TorchConfig.cmake")) ||
      system.real_path(folder) == system.real_path(path::join(torch.root, "share/cmake/Torch"))) {
    return;
  }
  const auto root = path::normal(path::join(folder, "../../.."));
  const auto versions = system.read(path::join(root, "version.py")).value_or("");
  const auto cuda = Version::parse(after(before(after(versions, "\ncuda"), "\n"), "'"));
  torch = {root, "", cuda, torch.cuda_home};
  machine_.forget();
}

// CMake can succeed with choices that are bound to fail in the build, or to link the wrong CUDA.
Diagnostics ConfigureJob::flaws_in(const std::string& log) {
  const auto cache = read_cmake_cache(read_cache());
  const auto nvcc = found_value(cache, "CMAKE_CUDA_COMPILER");
  const auto& cuda = machine_.context.torch.cuda;
  if (nvcc.empty() || found_value(cache, "Torch_DIR").empty()) return {};
  Diagnostics flaws;
  const auto version = Version::parse(found_value(cache, "CUDA_VERSION"));
  if (cuda && version && version->major_part() != cuda->major_part()) {
    Diagnostic mismatch{Code::toolkit_mismatch,
                        formatted("CMake chose CUDA {} ({}), but torch was built with CUDA {}",
                                  version->text(), nvcc, cuda->text()),
                        formatted("{} vs {}", version->text(), cuda->text())};
    const auto given = read_cmake_call(request_.commands.front()).definitions;
    if (given.count("CMAKE_CUDA_COMPILER") > 0) mismatch.severity = Severity::warning;
    mismatch.help = "give CMAKE_CUDA_COMPILER an nvcc of that version";
    flaws.push_back(mismatch);
  }
  // With no GPU in sight, torch falls back on a list that may hold what nvcc has dropped.
  const auto guess = after(after(log, "Automatic GPU detection failed"), "architecture(s): ");
  const auto archs = parse_arch_list(before(guess, "\n")).value_or(Archs{});
  const auto supported =
      archs.empty() ? std::vector<int>{} : supported_architectures(machine_, nvcc);
  for (const auto& arch : archs) {
    const bool is_refused = contains(log, "Unknown CUDA Architecture Name " + arch.text());
    if (!is_refused && (supported.empty() || has(supported, arch.number))) continue;
    Diagnostic unset{
        Code::arch_unset,
        formatted("no GPU is visible, and torch's guess holds {}, which {}", arch.text(),
                  is_refused ? "its own CMake files refuse" : "this nvcc does not know"),
        "TORCH_CUDA_ARCH_LIST"};
    flaws.push_back(unset);
    break;
  }
  return flaws;
}

void ConfigureJob::observe(int status, const std::string& log) {
  const auto cache = read_cmake_cache(read_cache());
  follow_projects_torch(cache);
  if (earlier_cache_.empty() && compilers_from_variables_.empty()) {
    compilers_from_variables_ = entries_from_variables(machine_, cache);
  }
  Attempt attempt{log};
  attempt.flaws = flaws_in(log);
  if (status != 0) attempt.failures.push_back({std::nullopt, log});
  loop_.observe(attempt);
  if (loop_.next_plan() != nullptr) forget_for_next_run();
}

// What an earlier call chose stays, unless a repair has replaced it.
void ConfigureJob::forget_for_next_run() {
  const auto now = read_cmake_call(texts_of(loop_.plan().steps.front().command)).definitions;
  const bool has_new_toolkit = now.count("CUDA_TOOLKIT_ROOT_DIR") > 0;
  forget_choices(machine_.system, request_.directory, earlier_cache_, [&](const std::string& name) {
    return now.count(name) == 0 && !(has_new_toolkit && is_toolkit_entry(name));
  });
}

Report ConfigureJob::finish() {
  auto report = loop_.report();
  if (!report.ok) {
    // What the user chose, now or earlier, is no stale choice.
    auto chosen = earlier_cache_ + compilers_from_variables_;
    for (const auto& [name, value] : read_cmake_call(request_.commands.front()).definitions) {
      chosen += formatted("\n{}:STRING={}\n", name, value);
    }
    forget_choices(machine_.system, request_.directory, chosen,
                   [](const std::string&) { return true; });
  }
  finish_report(request_, machine_, report);
  return report;
}

}  // namespace torchmend
