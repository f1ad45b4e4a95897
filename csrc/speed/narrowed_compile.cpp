#include "speed/narrowed_compile.hpp"

#include "speed/narrow/narrow.hpp"
#include "speed/nvcc_passes.hpp"
#include "toolchain/compilers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::optional<std::string> narrowed_file(const Compilation& compilation, const std::string& file) {
  const auto text = compilation.machine.system.read(file).value_or("");
  if (!contains_any(text, {"/ATen/", "/torch/csrc/"})) return std::nullopt;
  return narrowed(text, origins_for(compilation));
}

Exit refused(const NeedsFullHeaders& refusal) {
  return {1, formatted("{}{}\n", kRefusal, refusal.what())};
}

// What the host compiler gets for a narrowed text, beyond the user's flags.
struct Tuning {
  Strings flags;
  Environment environment;
};

Tuning tuning_for(const Compilation& compilation) {
  auto& machine = compilation.machine;
  Tuning tuning;
  // From -O2 on, gcc guesses the targets of virtual calls. When it guesses a destructor, it emits
  // all virtual functions of that class, also those that nothing calls and that have lost their
  // body.
  if (&compilation.host_driver() == &driver_for(CompilerKind::gcc)) {
    tuning.flags = {"-fno-devirtualize-speculatively"};
  }
  // Trades part of the memory that narrowing saves for time: fewer garbage collections in gcc, and
  // fewer page faults.
  append(tuning.flags, compilation.host_driver().flags_to_use_more_memory);
  if (machine.context.variable("GLIBC_TUNABLES").empty()) {
    tuning.environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1";
  }
  return tuning;
}

// Stops at the first error, because the compile with full headers will report the errors.
Exit compile_preprocessed(const Compilation& compilation, std::string_view text) {
  const auto file = compilation.file("narrowed.ii");
  compilation.machine.system.write(file, text);
  auto command = compilation.after_preprocessing() +
                 Strings{"-Wfatal-errors", "-pipe", "-c", file, "-o", compilation.step().output};
  const auto tuning = tuning_for(compilation);
  command.insert(command.begin() + 1, tuning.flags.begin(), tuning.flags.end());
  return compilation.run(command, tuning.environment);
}

}  // namespace

std::optional<Exit> compile_narrowed(const Compilation& compilation) {
  const auto file = compilation.file("whole.ii");
  auto preprocessed = compilation.run(compilation.preprocessing_to(file));
  if (preprocessed.status != 0) return preprocessed;
  try {
    const auto text = narrowed_file(compilation, file);
    compilation.machine.system.remove_tree(file);
    if (!text) return std::nullopt;
    auto exit = compile_preprocessed(compilation, *text);
    exit.output.insert(0, preprocessed.output);
    return exit;
  } catch (const NeedsFullHeaders& refusal) {
    return refused(refusal);
  }
}

Exit compile_narrowed_cuda(const Compilation& compilation, const std::string& launcher, int threads,
                           std::string& how) {
  auto& machine = compilation.machine;
  auto step = compilation.step();
  // A bare name stays bare, because nvcc puts its own folders before the user's PATH.
  const auto host = host_compiler_of(machine, step);
  const auto tuning = tuning_for(compilation);
  // The stand-in keeps the compiler's file name, which nvcc also uses to tell gcc from clang.
  const auto stand_in = compilation.file(path::plain_name(host));
  machine.system.write(
      stand_in, formatted("#!/bin/sh\ncase \" $* \" in *' -E '*.cpp[14].ii' '*) exec {} {} {} "
                          "\"$@\";; esac\nexec {} \"$@\"\n",
                          shell_quote(launcher), kForNvcc, shell_quote(host),
                          render(literals(Strings{host} + tuning.flags))));
  machine.system.make_executable(stand_in);
  step.remove({"-ccbin"});
  step.add({"-ccbin", stand_in});
  return run_nvcc(compilation, texts_of(step.command),
                  overlaid(tuning.environment, variables_without_host(machine)), threads, how);
}

Exit preprocess_for_nvcc(const Compilation& compilation) {
  auto exit = compilation.run(texts_of(compilation.step().command));
  const auto file = path::join(compilation.plan.directory,
                               last_value(compilation.step().options(), "-o").value_or(""));
  try {
    const auto text = exit.status == 0 ? narrowed_file(compilation, file) : std::nullopt;
    if (text) compilation.machine.system.write(file, *text);
    return exit;
  } catch (const NeedsFullHeaders& refusal) {
    return refused(refusal);
  }
}

}  // namespace torchmend
