#include "speed/narrowed_compile.hpp"

#include "speed/narrow/narrow.hpp"
#include "toolchain/compilers.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

std::optional<std::string> narrowed_file(const Compilation& compilation, const std::string& file) {
  const auto& torch = compilation.machine.context.torch;
  const auto text = compilation.machine.system.read(file).value_or("");
  if (!contains_any(text, {"/ATen/", "/torch/csrc/"})) return std::nullopt;
  return narrowed(text, origins_for(torch));
}

std::string without_host_compiler(const std::string& flags) {
  const auto words = split_command("nvcc " + flags).value_or(literals({"nvcc"}));
  return std::string(after(render(without(words, Dialect::nvcc, {"-ccbin"})), "nvcc"));
}

}  // namespace

Exit compile_preprocessed(const Compilation& compilation, std::string_view text) {
  const auto file = compilation.file("narrowed.ii");
  compilation.machine.system.write(file, text);
  return compilation.run(compilation.after_preprocessing() + Strings{"-Wfatal-errors", "-pipe",
                                                                     "-c", file, "-o",
                                                                     compilation.step().output});
}

std::optional<Exit> compile_narrowed(const Compilation& compilation) {
  const auto file = compilation.file("whole.ii");
  auto preprocessed = compilation.run(compilation.bare() + compilation.depfile_options() +
                                      Strings{"-E", compilation.step().source(), "-o", file});
  if (preprocessed.status != 0) return preprocessed;
  const auto text = narrowed_file(compilation, file);
  if (!text) return std::nullopt;
  auto exit = compile_preprocessed(compilation, *text);
  exit.output.insert(0, preprocessed.output);
  return exit;
}

Exit compile_narrowed_cuda(const Compilation& compilation, const std::string& launcher) {
  auto& machine = compilation.machine;
  auto step = compilation.step();
  const auto host = machine.which(host_compiler_of(machine, step), compilation.plan.directory);
  // nvcc tells gcc from clang by the name too.
  const auto stand_in = compilation.file(path::plain_name(host));
  machine.system.write(
      stand_in, formatted("#!/bin/sh\ncase \" $* \" in *' -E '*.cpp[14].ii' '*) exec {} {} {} "
                          "\"$@\";; esac\nexec {} \"$@\"\n",
                          shell_quote(launcher), kForNvcc, shell_quote(host), shell_quote(host)));
  machine.system.make_executable(stand_in);
  step.remove({"-ccbin"});
  step.add({"-ccbin", stand_in});
  Environment changes;
  for (const auto* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    const auto flags = machine.context.variable(name);
    if (contains_any(flags, {"-ccbin", "--compiler-bindir"}))
      changes[name] = without_host_compiler(flags);
  }
  return compilation.run(texts_of(step.command), changes);
}

Exit preprocess_for_nvcc(const Compilation& compilation) {
  auto exit = compilation.run(texts_of(compilation.step().command));
  const auto file = path::join(compilation.plan.directory,
                               last_value(compilation.step().options(), "-o").value_or(""));
  if (const auto text = exit.status == 0 ? narrowed_file(compilation, file) : std::nullopt) {
    compilation.machine.system.write(file, *text);
  }
  return exit;
}

}  // namespace torchmend
