#include "speed/compilation.hpp"

#include "model/depfile.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/flat_options.hpp"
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
         starts_with_any(option.name,
                         {"-fmodule", "-fpreprocessed", "-fdirectives-only", "-fpch",
                          "-include-pch", "-fsyntax-only", "-fplugin", "-iprefix", "-MJ"});
}

// With link-time optimisation, a call of a function whose body narrowing has removed would fail
// only at the link.
bool needs_unused_declarations(std::string_view flag) {
  return is_one_of(flag, {"-g3", "-ggdb3", "-dlto"}) ||
         starts_with_any(flag,
                         {"-flto", "-finput-charset", "-fkeep-", "-femit-all-decls", "-fsanitize",
                          "-emit-llvm", "-fno-eliminate-unused", "-fno-implicit-"});
}

// Preprocessed text has other macros, comments and indentation, and so gives other warnings.
bool relies_on_warnings(std::string_view flag, const Driver& driver) {
  // Distributions put these into Python's own flags, and macros have no bearing on them.
  if (is_one_of(flag, {"-Werror=format-security", "-Werror=implicit-function-declaration",
                       "-Werror=return-type"})) {
    return false;
  }
  const auto name = before(flag, "=");
  if (is_one_of(name, {"-Werror", "--Werror", "-pedantic-errors", "-Wmisleading-indentation",
                       "-Wmultistatement-macros"})) {
    return true;
  }
  return starts_with(name, "-W") &&
         has(driver.warnings_excused_in_macros, std::string(name.substr(2)));
}

// clang's record has the input's path, which would differ in every build.
bool records_input_path(std::string_view flag, const Driver& driver) {
  return &driver == &driver_for(CompilerKind::clang) &&
         starts_with_any(flag, {"-frecord-", "-grecord-"});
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

bool Compilation::has_room() const {
  return machine.system.volume(work).value_or(Volume{}).free_bytes >= kGigabyte;
}

Strings Compilation::preprocessing_to(const std::string& file) const {
  auto rest = step();
  rest.remove({"-c", "-o"});
  rest.add({"-E", "-o", file});
  const auto options = rest.options();
  const bool names_target = std::any_of(options.begin(), options.end(), [](const Option& option) {
    return starts_with_any(option.name, {"-MT", "-MQ"});
  });
  if (!step().depfile.empty() && !names_target) rest.add({"-MQ", step().output});
  return texts_of(rest.command);
}

Strings Compilation::after_preprocessing() const {
  auto rest = step();
  rest.remove({"", "-c", "-o", "-MD", "-MMD", "-MP", "-MF", "-MT", "-D", "-U", "-I", "-isystem",
               "-iquote", "-idirafter", "-include"});
  // Compilers suppress these warnings inside a macro or beside a comment. Preprocessed text has
  // neither, so they would appear where the stock build shows none.
  for (const auto& warning : host_driver().warnings_excused_in_macros)
    rest.add({"-Wno-" + warning});
  return texts_of(rest.command);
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

std::string flag_against_narrowing(const Compilation& compilation) {
  const auto& driver = compilation.host_driver();
  for (const auto& option :
       flat_options(compilation.machine, compilation.plan, compilation.step())) {
    if (needs_unused_declarations(option.name) || relies_on_warnings(option.name, driver) ||
        records_input_path(option.name, driver)) {
      return option.name;
    }
  }
  return "";
}

bool was_starved(const Exit& exit) {
  return exit.status > 128 ||
         contains_any(exit.output, {"Killed", "No space left", "Disk quota exceeded"});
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
        (ends_with(file, "intrin.h") || starts_with(path::name(file), "arm_")) &&
        has(own, path::parent(path::normal(file)));
    return is_intrinsic || package == Package::standard_library ? Origin::library : Origin::user;
  };
}

}  // namespace torchmend
