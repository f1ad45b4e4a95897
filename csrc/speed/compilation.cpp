#include "speed/compilation.hpp"

#include "model/depfile.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/packages.hpp"
#include "toolchain/search_path.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool obscures_preprocessing(const Option& option) {
  if (starts_with(option.name, "-Wp,")) {
    const auto parts = split(after(option.name, ","), ",");
    return !std::all_of(parts.begin(), parts.end(), [](const std::string& part) {
      return starts_with_any(part, {"-D", "-U"});
    });
  }
  return is_one_of(option.name, {"-E", "-S", "-M", "-MM", "-H", "-C", "-CC", "-P", "-I-", "-x",
                                 "-imacros", "-Xpreprocessor", "-Xclang", "-optf", "-dlink"}) ||
         starts_with_any(option.name, {"-fmodule", "-fpreprocessed", "-fdirectives-only", "-fpch",
                                       "-include-pch", "-fsyntax-only", "-fplugin", "-iprefix"});
}

}  // namespace

Strings operator+(Strings words, const Strings& more) {
  append(words, more);
  return words;
}

std::string Compilation::file(std::string_view name) const {
  return path::join(work, name);
}

const Driver& Compilation::host_driver() const {
  const auto host = machine.which(host_compiler_of(machine, step()), plan.directory);
  return driver_for(inspect_compiler(machine, host).kind);
}

Strings Compilation::bare(Choices names) const {
  auto rest = step();
  rest.remove({"", "-c", "-o", "-MD", "-MMD", "-MP", "-MF", "-MT"});
  rest.remove(names);
  return texts_of(rest.command);
}

Strings Compilation::after_preprocessing() const {
  auto words = bare({"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include"});
  // Compilers suppress these warnings inside a macro or beside a comment. Preprocessed text has
  // neither, so they would appear where the stock build shows none.
  const auto flags = join(words, " ");
  for (const auto& warning : host_driver().warnings_excused_in_macros) {
    if (!contains(flags, "-Werror=" + warning)) words.push_back("-Wno-" + warning);
  }
  return words;
}

Strings Compilation::depfile_options() const {
  if (step().depfile.empty()) return {};
  const auto options = step().options();
  return {has_option(options, "-MD") ? "-MD" : "-MMD", "-MF", step().depfile, "-MQ",
          last_value(options, "-MT").value_or(step().output)};
}

void Compilation::write_depfile(const Strings& files) const {
  if (step().depfile.empty()) return;
  const auto target = last_value(step().options(), "-MT").value_or(step().output);
  machine.system.write(path::join(plan.directory, step().depfile), depfile_text(target, files));
}

Exit Compilation::run(Strings argv, const Environment& changes) const {
  const auto program = machine.which(argv.front(), plan.directory);
  if (program.empty()) return {127, "/bin/sh: 1: " + argv.front() + ": not found\n"};
  argv.front() = program;
  return machine.system.run({argv, machine.child_environment(changes), plan.directory});
}

std::optional<Step> plain_compile_step(const Strings& argv) {
  Step step{path::name(argv.front()) == "nvcc" ? StepKind::cuda : StepKind::cxx, literals(argv)};
  const auto options = step.options();
  step.inputs = values_of(options, {""});
  step.output = last_value(options, "-o").value_or("");
  const bool lists_headers = has_option(options, "-MD") || has_option(options, "-MMD") ||
                             has_option(options, "--generate-dependencies-with-compile");
  if (lists_headers) step.depfile = last_value(options, "-MF").value_or("");
  const bool is_known_language =
      step.runs_nvcc() ? ends_with(step.source(), ".cu")
                       : ends_with_any(step.source(), {".cpp", ".cc", ".cxx", ".c++", ".C"});
  if (step.inputs.size() != 1 || !is_known_language || step.output.empty() ||
      !has_option(options, "-c") || (lists_headers && step.depfile.empty()) ||
      std::any_of(options.begin(), options.end(), obscures_preprocessing)) {
    return std::nullopt;
  }
  return step;
}

std::string flag_against_narrowing(const Step& step) {
  for (const auto& option : step.options()) {
    for (const auto& flag :
         split(option.name == "-Xcompiler" ? option.value : option.name, ", '\"")) {
      // With link-time optimisation, a call of a function whose body narrowing has removed would
      // fail only at the link.
      if (is_one_of(flag, {"-Werror", "--Werror", "-g3", "-ggdb3", "-dlto", "-pedantic-errors"}) ||
          starts_with_any(flag,
                          {"-flto", "-finput-charset", "-fkeep-", "-femit-all-decls", "-fsanitize",
                           "-emit-llvm", "-fno-eliminate-unused", "-fno-implicit-"})) {
        return flag;
      }
    }
  }
  return "";
}

OriginOf origins_for(const Compilation& compilation) {
  auto& machine = compilation.machine;
  const auto builtin = builtin_include_folders(machine, compilation.step());
  const auto packages = std::make_shared<Packages>(machine, compilation.plan);
  packages->add_standard_library(builtin);
  // The compiler's own folder, which holds its intrinsics.
  Strings own;
  for (const auto& folder : builtin) {
    if (machine.system.exists(path::join(folder, "stdarg.h"))) own.push_back(path::normal(folder));
  }
  const auto pybind11 = path::join(torch_include_folder(machine), "pybind11");
  return [=](std::string_view file) {
    const auto package = packages->of_file(std::string(file)).package;
    if (package == Package::torch)
      return path::is_under(file, pybind11) ? Origin::library : Origin::torch;
    const bool is_intrinsic =
        ends_with(file, "intrin.h") && has(own, path::parent(path::normal(file)));
    return is_intrinsic || package == Package::standard_library ? Origin::library : Origin::user;
  };
}

}  // namespace torchmend
