// Says how far a build got, when its log shows no cause.
#include "diagnose/advice/advice.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

struct Stage {
  std::string_view signs;  // with | between them
  std::string_view message;
  std::string_view help;
};

constexpr std::string_view kInScript =
    "setup.py or the build backend stopped before any compiler's message";

// The latest stage comes first, since a log shows the earlier ones too.
constexpr Stage kStages[] = {
    {"FAILED: ", "the build stopped while compiling or linking",
     "read the full log from its first FAILED: line"},
    {"ninja: build stopped|Error compiling objects|Error building extension|error: command '|"
     "make: ***|['ninja', '-v'|CMake build failed|'--build'",
     "the build stopped while compiling or linking",
     "the compiler's own message stands above this part: build again with both streams kept, as in "
     "`pip install -v --no-build-isolation . > build.log 2>&1`, and explain that file"},
    {"Configuring incomplete|CMake configuration failed|CMake Error",
     "the build stopped in CMake's configure step, before any source was compiled",
     "read the first CMake Error, and configure again in a new build folder"},
    {"install build dependencies did not run|Installing build dependencies ... error",
     "the installer could not install the build's requirements, so no compiler ran",
     "install those requirements yourself, and add --no-build-isolation"},
    {"... still running|: still running", "the build was still compiling, and shows no error",
     "a large package can take hours: pip shows its progress with -v. Install ninja first, name "
     "only your GPU in TORCH_CUDA_ARCH_LIST, and set MAX_JOBS to what the memory allows; or take a "
     "prebuilt wheel"},
    {"exit code: -11|exit code: -6|exit code: -4|(SIGSEGV)|(SIGABRT)|(SIGILL)",
     "the Python that ran the build crashed",
     "see whether `python -c \"import torch\"` crashes too. If not, install again with "
     "PYTHONFAULTHANDLER=1, which shows where it happens"},
    {"Getting requirements to build|egg_info did not run|metadata-generation-failed|"
     "get_requires_for_build|Preparing metadata|setup.py\", line|The build backend returned|"
     "Failed building wheel|Failed to build",
     kInScript,
     "the error comes from the project's own build script: check its instructions for the "
     "versions and variables that it expects"},
    {"No module named", "this Python lacks a module, and the log shows no build",
     "install it as the project's instructions say, and not by the module's name, which may be a "
     "stranger's on the index. If the project holds its sources, run `pip install "
     "--no-build-isolation .` in their folder"},
    {"Traceback (most recent", "a Python program stopped, and the log shows no build",
     "if an extension was being built, keep the whole output of a new process, as in `python "
     "train.py > build.log 2>&1`, and explain that file"},
};

bool is_exception(std::string_view line) {
  const auto name = before(line, ":");
  return !contains(name, " ") && name.size() > 5 && is_alpha(name[0]) &&
         ends_with_any(name, {"Error", "Exception", "Exit", "Interrupt"});
}

// These only say that some other program has failed.
bool is_wrapper(std::string_view line) {
  return contains_any(
      line, {"CalledProcessError", "subprocess-exited", "metadata-generation", "failed-wheel-build",
             "legacy-install", "Error compiling objects", "InstallationError", "ChildFailedError"});
}

std::string last_exception(const LogFacts& facts) {
  const auto lines = split(facts.text, "\n");
  std::string wrapper;
  std::string error;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    std::string text(trim(*line));
    const bool is_cmakes = starts_with(text, "CMake Error");
    if (!is_exception(text) && !starts_with(text, "error: ") && !is_cmakes) continue;
    if (ends_with(text, ":") && line != lines.rbegin()) text += formatted(" {}", trim(*(line - 1)));
    auto& kept = is_wrapper(text) ? wrapper : error;
    if (is_exception(text) && !is_wrapper(text)) return text;
    if (kept.empty() || is_cmakes) kept = text;
  }
  return error.empty() ? wrapper : error;
}

std::optional<std::string_view> help_for_script(std::string_view exception) {
  if (starts_with(exception, "FileNotFoundError: ")) {
    return "if that is a program, install it. If it is one of the project's files, these sources "
           "are incomplete: install another release, or from the project's repository";
  }
  if (contains_any(exception, {"<urlopen error", "HTTP Error "})) {
    return "the script downloads a file, and its text says from where: build where that address "
           "can be reached, or set https_proxy";
  }
  return std::nullopt;
}

}  // namespace

Diagnostic describe_stop(const LogFacts& facts) {
  constexpr std::size_t kLongestQuote = 600;
  Diagnostic stop{Code::unknown, "the output shows no cause that torchmend knows"};
  stop.evidence = last_exception(facts).substr(0, kLongestQuote);
  for (const auto& stage : kStages) {
    const auto signs = split(stage.signs, "|");
    const auto is_shown = [&](const std::string& sign) { return facts.mentions(sign); };
    if (std::none_of(signs.begin(), signs.end(), is_shown)) continue;
    stop.notes.emplace_back(stage.message);
    stop.help = stage.help;
    if (stage.message == kInScript) stop.help = help_for_script(stop.evidence).value_or(stage.help);
    break;
  }
  return stop;
}

}  // namespace torchmend::logs
