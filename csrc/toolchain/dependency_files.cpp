#include "toolchain/dependency_files.hpp"

#include "model/depfile.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/flat_options.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

bool linker_lists_inputs(Machine& machine, const Plan& plan, const Step& link) {
  Probe probe{
      {link.program(), "-shared", "-o", "probe.out", "-lm", "-Wl,--dependency-file=probe.d"},
      "torchmend_probe.txt"};
  for (const auto& option : flat_options(machine, plan, link)) {
    if (option.name == "-B" && machine.system.exists(path::join(plan.directory, option.value)))
      append(probe.argv, respelled(option, path::join(plan.directory, option.value)));
    if (starts_with_any(option.name, {"-fuse-ld", "--ld-path"})) probe.argv.push_back(option.name);
  }
  probe.depends_on = {machine.program_identity("ld")};
  return machine.ask(probe).status == 0;
}

bool names_no_output(const Option& option) {
  if (option.name.empty() || option.takes_value) return true;
  const auto name = starts_with(option.name, "--") ? option.name.substr(1) : option.name;
  // A compiler's -f option can name a file only after "=".
  const bool is_switch = starts_with(name, "-f") && !contains(name, "=");
  return is_switch ||
         starts_with_any(name, {"-O",
                                "-g",
                                "-W",
                                "-march=",
                                "-mtune=",
                                "-mcpu=",
                                "-mavx",
                                "-msse",
                                "-mno-",
                                "-mamx",
                                "-mbranch-protection=",
                                "-moutline-atomics",
                                "-stdlib=",
                                "-rpath",
                                "-Bsymbolic",
                                "-diag_suppress",
                                "-expt-",
                                "-fvisibility=",
                                "-fopenmp=",
                                "-ffp-contract=",
                                "-fabi-version=",
                                "-fuse-ld=",
                                "-fdiagnostics-color=",
                                "-fmax-errors=",
                                "-ftemplate-",
                                "-flto="}) ||
         is_one_of(name, {"-",
                          "-c",
                          "-w",
                          "-v",
                          "-s",
                          "-z",
                          "-MD",
                          "-MMD",
                          "-shared",
                          "-pthread",
                          "-pipe",
                          "-pedantic",
                          "-m64",
                          "-mfma",
                          "-mf16c",
                          "-mbmi2",
                          "-static-libstdc++",
                          "-static-libgcc",
                          "-as-needed",
                          "-no-as-needed",
                          "-sort-common",
                          "-disable-new-dtags",
                          "-enable-new-dtags",
                          "-allow-shlib-undefined",
                          "-use_fast_math",
                          "-extended-lambda",
                          "-lineinfo",
                          "-res-usage",
                          "-resource-usage",
                          "-restrict",
                          "-verbose",
                          "-extra-device-vectorization",
                          "-allow-unsupported-compiler",
                          "-G",
                          "-dc",
                          "-dlto",
                          "-compress-all"});
}

}  // namespace

void ask_for_dependencies(Machine& machine, const Plan& plan, Step& step) {
  const auto depfile = step.output + ".d";
  step.depfile.clear();
  if (step.compiles()) {
    // Replace torch's flags by -MD, which also lists system headers, and which compiler caches
    // understand.
    step.remove({"-MD", "-MMD", "-MF", "--generate-dependencies-with-compile"});
    // People set this where their nvcc, or the compiler cache before it, fails on such flags.
    if (machine.context.variable(driver_of(step).no_depfile_switch) == "1") return;
    // The flags go last, since the compiler's name may take several words, as in CXX="sh wrap.sh".
    step.add({"-MD", "-MF", depfile});
  } else if (step.kind == StepKind::link && linker_lists_inputs(machine, plan, step)) {
    step.add({"-Xlinker", "--dependency-file=" + depfile});
  } else {
    return;
  }
  step.depfile = depfile;
}

std::optional<Strings> dependencies_of(System& system, const Plan& plan, const Step& step) {
  const auto text = step.depfile.empty() ? std::nullopt : system.read(step.depfile);
  if (!text) return std::nullopt;
  if (step.compiles()) return read_depfile(*text);
  // Most linkers put one file on each line, and GNU's do not escape it.
  Strings files;
  for (const auto& line : split(after(before(*text, "\n\n"), ":"), "\n")) {
    const std::string file(trim(ends_with(line, "\\") ? line.substr(0, line.size() - 1) : line));
    append(files, system.is_file(path::join(plan.directory, file)) ? Strings{file}
                                                                   : read_depfile("x: " + file));
  }
  return files;
}

bool has_own_depfile(const Step& step, const Options& options) {
  if (!step.compiles()) return false;
  return contains(render(step.command), "-Wp,-M") ||
         std::any_of(options.begin(), options.end(), [&](const Option& option) {
           if (option.name == "-MF")
             return option.value != step.depfile && option.value != step.output + ".d";
           return starts_with_any(option.name, {"-MF", "-MJ", "-MQ", "-MT"});
         });
}

bool has_side_files(const Options& options) {
  return std::any_of(options.begin(), options.end(), [](const Option& option) {
    const auto name = starts_with(option.name, "--") ? option.name.substr(1) : option.name;
    const bool is_listing = starts_with(name, "-a") && contains(name, "=") &&
                            before(name, "=").find_first_not_of("-acdghilmns") == std::string::npos;
    return is_listing || is_one_of(before(name, "="), {"-time", "-keep", "-keep-dir"}) ||
           contains(name, "-coverage") ||
           starts_with_any(
               name, {"-fprofile-", "-fbranch-probabilities", "-gsplit-dwarf", "-save-temps",
                      "-ftime-trace", "-fstack-usage", "-fdump-", "-fopt-info", "-aux-info",
                      "-fcallgraph-info", "-fsave-optimization-record", "-foptimization-record",
                      "-serialize-diagnostics", "-Map", "-out-implib"});
  });
}

bool has_only_known_outputs(const Options& options) {
  return values_of(options, {"-o"}).size() <= 1 && values_of(options, {"-MF"}).size() <= 1 &&
         !has_side_files(options) && std::all_of(options.begin(), options.end(), names_no_output);
}

}  // namespace torchmend
