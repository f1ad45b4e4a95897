// Repairs for flags that are split wrongly, are meant for another tool or processor, or name too
// old a C++ standard.

#include "preflight/preflight.hpp"
#include "repair/choosers.hpp"
#include "toolchain/platform.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The words that the user meant by one list item such as "-Xptxas -O3" or "-I /path".
std::optional<Strings> meant_words(const Case& problem, const Step& step, const Option& option) {
  const auto& word = step.command[option.at].text;
  if (option.words != 1) return std::nullopt;
  if (trim(word).empty()) return Strings{};
  if (!starts_with(trim(word), "-") || !contains_any(word, {" ", "\t"})) return std::nullopt;
  const bool value_is_apart = !option.value.empty() && is_space(option.value.front());
  if (option.takes_value && is_one_of(option.name, {"-I", "-isystem", "-L"})) {
    const std::string folder(trim(option.value));
    if (problem.machine.system.exists(path::join(problem.plan.directory, folder))) {
      return value_is_apart ? std::optional(respelled(option, folder)) : std::nullopt;
    }
    if (!contains(folder, " -")) return std::nullopt;
  } else if (option.takes_value && !value_is_apart && option.name != "-l" &&
             option.name != "-std") {
    return std::nullopt;  // -DNAME=a b and -Xcompiler=-a -b mean what they say
  }
  const auto words = split_command(word);
  return words ? std::optional(texts_of(*words)) : std::nullopt;
}

bool is_nvcc_only(const Option& option) {
  return is_one_of(option.name, {"-gencode", "-Xptxas", "-Xcudafe", "-maxrregcount", "-res-usage",
                                 "-lineinfo"}) ||
         ends_with_any(option.name,
                       {"-use_fast_math", "-expt-relaxed-constexpr", "-extended-lambda",
                        "-extra-device-vectorization", "-generate-line-info"});
}

bool accepts(Machine& machine, Step step, const Strings& words) {
  const auto host = host_compiler_of(machine, step);
  step.command = literals({step.program()});
  Plan unused;
  put_compiler(machine, unused, step, host);
  step.add(words);
  return try_flags(machine, step).status == 0;
}

bool belongs_to_host(Machine& machine, const Step& step, const Option& option) {
  if (option.takes_value || !starts_with_any(option.name, {"-f", "-W", "-m", "-p", "-O", "-g"}) ||
      contains(option.name, ",") || accepts(machine, step, {option.name})) {
    return false;
  }
  return accepts(machine, {StepKind::cxx, literals({host_compiler_of(machine, step)})},
                 {option.name});
}

// These only choose among x86's instructions. Code that needs one fails to compile without them.
bool is_for_x86(std::string_view flag) {
  if (starts_with_any(flag, {"-march=", "-mtune="})) {
    return starts_with_any(
        after(flag, "="), {"x86-64", "nocona", "core2", "corei7", "core-avx", "nehalem", "westmere",
                           "sandybridge", "ivybridge", "haswell", "broadwell", "skylake",
                           "cascadelake", "icelake", "sapphirerapids", "znver"});
  }
  return starts_with_any(flag, {"-mavx", "-mno-avx", "-msse", "-mamx", "-mfma", "-mbmi"}) ||
         is_one_of(flag, {"-m64", "-mssse3", "-mmmx", "-mf16c", "-mpopcnt", "-mlzcnt", "-maes",
                          "-mpclmul", "-mfpmath=sse"});
}

}  // namespace

Choice tidy_flags(const Case& problem) {
  if (problem.step() == nullptr) return {};
  auto plan = problem.plan;
  Strings changes;
  for (auto& step : plan.steps) {
    if (step.kind != problem.step()->kind) continue;
    const auto original = step;
    const auto hosts = values_of(step.options(), {"-ccbin"});
    step.edit([&](const Option& option) -> std::optional<Strings> {
      auto words = meant_words(problem, original, option);
      if (words) {
        const auto& item = original.command[option.at].text;
        add_once(changes, words->empty() ? "dropped an empty flag"
                                         : formatted("split '{}' into words", item));
      }
      return words;
    });
    // Old nvcc refuses a second -ccbin; newer ones take the last.
    if (hosts.size() > 1 && contains(problem.diagnostic().evidence, "compiler-bindir")) {
      put_compiler(problem.machine, plan, step, hosts.back());
      add_once(changes, "kept the last -ccbin alone");
    }
  }
  return editing(problem.plan, plan, join(changes, "; "),
                 "give each word of a flag its own list item, and leave none empty");
}

Choice route_flags(const Case& problem) {
  if (problem.step() == nullptr || !problem.step()->compiles()) return {};
  const bool from_nvcc = problem.step()->runs_nvcc();
  auto plan = problem.plan;
  Strings moved;
  for (auto& step : plan.steps) {
    if (step.kind != problem.step()->kind) continue;
    const auto original = step;
    step.command =
        edited(step.command, Dialect::nvcc, [&](const Option& option) -> std::optional<Strings> {
          if (from_nvcc ? !belongs_to_host(problem.machine, original, option)
                        : !is_nvcc_only(option)) {
            return std::nullopt;
          }
          add_once(moved, option.name);
          return from_nvcc ? Strings{"-Xcompiler", option.name} : Strings{};
        });
  }
  const auto flags = join(moved, " ");
  if (from_nvcc) {
    return editing(problem.plan, plan, formatted("passed {} on to the host compiler", flags),
                   "put -Xcompiler before each such flag for nvcc");
  }
  return editing(problem.plan, plan, formatted("kept nvcc's {} away from the C++ compiler", flags),
                 "give nvcc's flags to nvcc alone: extra_cuda_cflags, or the 'nvcc' key of "
                 "extra_compile_args");
}

Choice drop_x86_flags(const Case& problem) {
  if (kElfMachine == EM_X86_64) return {};
  auto plan = problem.plan;
  Strings dropped;
  for (auto& step : plan.steps) {
    step.edit([&](const Option& option) -> std::optional<Strings> {
      const bool is_list =
          option.name == "-Xcompiler" && !contains_any(option.value, {"'", "\"", "\\"});
      const auto flags = is_list ? split(option.value, ", ") : Strings{option.name};
      Strings kept;
      for (const auto& flag : flags) {
        if (is_for_x86(flag)) {
          add_once(dropped, flag);
        } else {
          kept.push_back(flag);
        }
      }
      if (kept == flags) return std::nullopt;
      return kept.empty() ? Strings{} : respelled(option, join(kept, ","));
    });
  }
  // A tool names the whole flag, or only its value.
  const auto& subject = problem.diagnostic().subject;
  const auto is_blamed = [&](const std::string& flag) { return ends_with(flag, subject); };
  if (subject.empty() || std::none_of(dropped.begin(), dropped.end(), is_blamed)) return {};
  return editing(problem.plan, plan,
                 formatted("left out {}, which only x86 has", join(dropped, " ")),
                 "pass such flags only if platform.machine() is x86_64");
}

Choice raise_standard(const Case& problem) {
  const int needed = standard_year(problem.diagnostic().subject);
  auto plan = problem.plan;
  for (auto& step : plan.steps) {
    const auto pinned = last_value(step.options(), "-std").value_or("");
    if (!step.compiles() || standard_year(pinned) == 0 || standard_year(pinned) >= needed) continue;
    step.remove({"-std"});
    step.add({formatted("-std={}++{}", before(pinned, "++"), needed)});
  }
  return editing(problem.plan, plan, formatted("compiled as C++{}", needed),
                 formatted("remove the project's -std flag, or change it to -std=c++{}", needed));
}

}  // namespace torchmend
