#include "build/dependencies.hpp"

#include "cache/manifest.hpp"
#include "model/request.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

bool linker_lists_inputs(Machine& machine, const Step& link) {
  Probe probe{
      {link.program(), "-shared", "-o", "probe.out", "-lm", "-Wl,--dependency-file=probe.d"},
      "torchmend_probe.txt"};
  for (const auto& option : link.options()) {
    if (option.name == "-B") append(probe.argv, respelled(option, option.value));
    if (starts_with_any(option.name, {"-fuse-ld", "--ld-path"})) probe.argv.push_back(option.name);
  }
  probe.depends_on = {machine.program_identity("ld")};
  return machine.ask(probe).status == 0;
}

}  // namespace

void ask_for_dependencies(Machine& machine, Step& step) {
  const auto depfile = step.output + ".d";
  Strings words{"-Xlinker", "--dependency-file=" + depfile};
  if (step.compiles()) {
    // All headers, and in the short spelling that compiler caches understand.
    step.remove({"-MD", "-MMD", "-MF", "--generate-dependencies-with-compile"});
    words = {"-MD", "-MF", depfile};
  } else if (step.kind != StepKind::link || !linker_lists_inputs(machine, step)) {
    return;
  }
  const auto fresh = literals(words);
  const auto at = step.compiles() ? program_index(step.command) + 1 : step.command.size();
  step.command.insert(step.command.begin() + static_cast<std::ptrdiff_t>(at), fresh.begin(),
                      fresh.end());
  step.depfile = depfile;
}

Strings dependencies_of(System& system, const Step& step) {
  const auto text = system.read(step.depfile);
  if (!step.compiles()) {
    // Linkers put one file on each line, and only lld escapes it.
    auto files = read_depfile(text.value_or(""));
    for (const auto& line : split(text.value_or(""), "\n")) {
      add_once(files, std::string(trim(before(line, " \\"))));
    }
    return files;
  }
  const bool skips_preprocessor = ends_with_any(step.source(), {".s", ".i", ".ii"});
  if (!text && !skips_preprocessor) {
    throw Unrecognised(formatted("a compiler that lists no dependencies ({})", step.program()));
  }
  return read_depfile(text.value_or(""));
}

bool has_side_files(const Step& step) {
  const auto options = step.options();
  return std::any_of(options.begin(), options.end(), [](const Option& option) {
    const auto& flags = option.name == "-Xcompiler" ? option.value : option.name;
    return starts_with(flags, "-") && !starts_with(flags, "-Wl,") &&
           contains_any(flags,
                        {"-coverage", "-fprofile-", "-fbranch-probabilities", "-gsplit-dwarf",
                         "-save-temps", "-ftime-trace", "-fstack-usage", "-fdump-", "-keep"});
  });
}

}  // namespace torchmend
