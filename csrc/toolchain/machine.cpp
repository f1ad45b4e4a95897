#include "toolchain/machine.hpp"

#include "model/options.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

constexpr Nanoseconds kProbeTimeout = 120 * kSecond;

// An empty value unsets its variable, which some tools tell from an empty one.
Environment changed(const Environment& base, const Environment& changes) {
  auto environment = overlaid(base, changes);
  for (const auto& [name, value] : changes) {
    if (value.empty()) environment.erase(name);
  }
  return environment;
}

}  // namespace

Strings compiler_variables(const Environment& environment) {
  Strings variables;
  for (const auto& [name, value] : environment) {
    if (starts_with_any(name, {"NVCC_", "NIX_CFLAGS", "NIX_LDFLAGS"}) ||
        is_one_of(name, {"CPATH",
                         "C_INCLUDE_PATH",
                         "CPLUS_INCLUDE_PATH",
                         "LIBRARY_PATH",
                         "LD_RUN_PATH",
                         "GCC_EXEC_PREFIX",
                         "COMPILER_PATH",
                         "SOURCE_DATE_EPOCH",
                         "CCC_OVERRIDE_OPTIONS",
                         "CUDAFE_FLAGS",
                         "PTXAS_FLAGS",
                         "INCLUDES",
                         "SYSTEM_INCLUDES",
                         "CONDA_BUILD_SYSROOT",
                         "OCG_FLAGS",
                         "NVVM_FLAGS",
                         "NVLINK_FLAGS",
                         "NVASM_FLAGS",
                         "LLVMC_FLAGS",
                         "LLVMDIS_FLAGS",
                         "LIBRARIES",
                         "CICC_PATH",
                         "NVVMIR_LIBRARY_DIR",
                         "LPATH",
                         "LDEMULATION",
                         "GNUTARGET",
                         "CLANG_NO_DEFAULT_CONFIG",
                         "CCACHE_COMPILER",
                         "CCACHE_CC"})) {
      variables.push_back(name + "=" + value);
    }
  }
  return variables;
}

Machine::Machine(System& operating_system, Context caller)
    : system(operating_system),
      context(std::move(caller)),
      settings(read_settings(context.environment)),
      store(operating_system, context, settings) {}

Exit Machine::ask(const Probe& probe) {
  Invocation invocation{probe.argv, child_environment(probe.environment), probe.directory,
                        kProbeTimeout};
  invocation.argv.front() = which(probe.argv.front());
  if (invocation.argv.front().empty()) {
    return {127, formatted("/bin/sh: 1: {}: not found\n", probe.argv.front())};
  }
  Strings parts = invocation.argv;
  append(parts, {program_identity(probe.argv.front()), probe.file_text});
  append(parts, probe.depends_on);
  append(parts, compiler_variables(invocation.environment));
  const auto key = store.key(parts);

  return once<Exit>("probe " + key, [&]() -> Exit {
    const auto known = probe.keep_answer ? store.recall_answer(key) : std::nullopt;
    if (known) return {0, *known};
    std::optional<Scratch> scratch;
    if (!probe.file_name.empty()) {
      scratch.emplace(store);
      system.create(*scratch / probe.file_name, probe.file_text);
      if (probe.directory == "/") invocation.directory = scratch->path();
      invocation.environment["TMPDIR"] = scratch->path();
    }
    auto exit = system.run(invocation);
    if (exit.status == 0 && probe.keep_answer) store.remember_answer(key, exit.output);
    return exit;
  });
}

Environment Machine::child_environment(const Environment& changes) const {
  // LANGUAGE outranks LC_ALL for messages alone, so the user's character set stays in force.
  return overlaid(changed(context.environment, changes), {{"LANGUAGE", "en"}});
}

void Machine::correct_variables(const Environment& changes) {
  if (changes == corrections_) return;
  if (corrections_.empty()) uncorrected_ = context.environment;
  corrections_ = changes;
  context.environment = changed(uncorrected_, changes);
  forget();
}

Strings Machine::path_list(const std::string& variable) const {
  auto directories = split(context.variable(variable), ":");
  for (auto& directory : directories) directory = path::join(context.working_directory, directory);
  return directories;
}

std::string Machine::which(const std::string& program, const std::string& directory) {
  if (contains(program, "/")) {
    auto file = path::join(directory.empty() ? context.working_directory : directory, program);
    return system.is_program(file) ? file : "";
  }
  return once<std::string>("which " + program, [&]() -> std::string {
    const bool has_path = context.environment.count("PATH") > 0;
    for (const auto& folder : has_path ? path_list("PATH") : Strings{"/usr/bin", "/bin"}) {
      if (auto file = path::join(folder, program); system.is_program(file)) return file;
    }
    return "";
  });
}

std::string Machine::program_identity(const std::string& program, const std::string& directory) {
  const auto is_disguise = [&](const std::string& file) {
    return is_launcher(system.real_path(file)) && !is_launcher(file);
  };
  const auto file = which(program, directory);
  return once<std::string>("identity " + file, [&]() -> std::string {
    if (!is_disguise(file)) return system.identity(file);
    for (const auto& folder : path_list("PATH")) {
      const auto other = path::join(folder, path::name(program));
      if (system.is_program(other) && !is_disguise(other)) return system.identity(other);
    }
    return "missing";
  });
}

Strings Machine::environment_prefixes() {
  Strings prefixes;
  const auto conda = context.variable("CONDA_EXE");
  for (const auto& prefix :
       {context.variable("CONDA_PREFIX"), context.python.prefix, context.variable("CONDA_PREFIX_1"),
        path::parent(path::parent(conda))}) {
    if (path::is_absolute(prefix)) add_once(prefixes, prefix);
  }
  // A virtual environment over the system's Python has /usr for its base, which is no environment.
  const auto& base = context.python.base_prefix;
  if (path::is_absolute(base) && !is_one_of(base, {"/usr", "/usr/local"})) add_once(prefixes, base);
  return prefixes;
}

Strings Machine::site_folders() const {
  Strings sites;
  if (!context.torch.root.empty()) sites.push_back(path::parent(context.torch.root));
  for (const auto& site : context.python.import_paths) add_once(sites, site);
  return sites;
}

Strings Machine::nvidia_wheels() {
  return once<Strings>("wheels", [&] {
    Strings wheels;
    for (const auto& site : site_folders()) {
      append(wheels, system.children(path::join(site, "nvidia")));
    }
    return wheels;
  });
}

}  // namespace torchmend
