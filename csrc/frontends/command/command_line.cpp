#include "frontends/command/command_line.hpp"

#include "util/path.hpp"

namespace torchmend {
namespace {

// "pip" for /env/bin/pip3.11.
std::string unversioned(const std::string& program) {
  const auto name = path::name(program);
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

CommandKind kind_of_uv(const Strings& argv) {
  return is_one_of(uv_subcommand(argv), {"pip", "sync", "add", "build"}) ? CommandKind::uv_installer
                                                                         : CommandKind::other;
}

// pip's own launcher is a few lines long, under whatever name. A longer script is the user's.
bool is_pip_launcher(System& system, const std::string& file) {
  const auto text = system.read_part(file, 0, 1024).value_or("");
  return text.size() < 1024 && contains(text, "from pip._internal.cli.main import main\n") &&
         contains(text, "sys.exit(main())") && split(text, "\n").size() <= 10;
}

// Some projects give that name to a script that sets up a workspace.
bool is_setup_script(System& system, const std::string& file) {
  return path::name(file) == "setup.py" &&
         contains_any(system.read(file).value_or(""), {"setuptools", "distutils", "skbuild"});
}

// Their builds need a supervisor. They are never run again, as they also start the user's programs.
bool is_project_manager(const std::string& name) {
  return is_one_of(name, {"poetry", "pdm"});
}

CommandKind kind_of_python(Machine& machine, const Strings& argv, bool is_own) {
  auto fallback = is_own ? CommandKind::hooked_script : CommandKind::other;
  for (auto word = argv.begin() + 1; word != argv.end(); ++word) {
    if (!starts_with(*word, "-")) {
      const auto file = path::join(machine.context.working_directory, *word);
      if (is_project_manager(path::name(file))) return CommandKind::other;
      const bool installs =
          is_setup_script(machine.system, file) || is_pip_launcher(machine.system, file);
      return installs ? CommandKind::installer : fallback;
    }
    if (starts_with(*word, "--")) continue;
    // Python's one-letter options can share a word, which ends at the first that takes a value.
    const auto end = word->find_first_of("cmWX");
    if (word->find_first_of("IES") < end) fallback = CommandKind::other;
    if (end == std::string::npos) continue;
    const char option = (*word)[end];
    auto value = word->substr(end + 1);
    if (value.empty() && word + 1 != argv.end()) value = *++word;
    if (option == 'm' && value == "uv") return kind_of_uv({word, argv.end()});
    if (option == 'm' && is_one_of(value, {"pip", "build"})) return CommandKind::installer;
    if (option == 'm' && is_project_manager(value)) return CommandKind::other;
    if (option == 'm' || option == 'c') break;
  }
  return fallback;
}

}  // namespace

CommandKind kind_of_command(Machine& machine, Strings argv) {
  auto& system = machine.system;
  while (!argv.empty() && (path::name(argv[0]) == "env" ||
                           (contains(argv[0], "=") && !contains(before(argv[0], "="), "/")))) {
    argv.erase(argv.begin());
  }
  if (argv.empty()) return CommandKind::other;
  const auto file = system.real_path(machine.which(argv[0], machine.context.working_directory));
  const auto name = unversioned(argv[0]);
  const auto own = system.real_path(machine.context.python.executable);
  if (name == "uv" || path::name(file) == "uv") return kind_of_uv(argv);
  if (is_one_of(name, {"pip", "pyproject-build"}) || is_pip_launcher(system, file)) {
    return CommandKind::installer;
  }
  if (is_project_manager(name)) return CommandKind::other;
  if (name == "python" || file == own) return kind_of_python(machine, argv, file == own);
  const auto is_plain_option = [](const std::string& word) {
    return starts_with(word, "--") || (starts_with(word, "-") && !contains(word, "c"));
  };
  if (is_one_of(name, {"sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh"}) &&
      std::all_of(argv.begin() + 1, argv.end(), is_plain_option)) {
    return CommandKind::shell;
  }
  const auto head = system.read_part(file, 0, 256).value_or("");
  const auto interpreter = trim(after(before(head, "\n"), "#!"));
  return system.real_path(std::string(interpreter)) == own ? CommandKind::hooked_script
                                                           : CommandKind::other;
}

std::string uv_subcommand(const Strings& argv) {
  for (std::size_t i = 1; i < argv.size(); ++i) {
    if (!starts_with(argv[i], "-")) return argv[i];
    if (is_one_of(argv[i], {"--directory", "--project", "--cache-dir", "--config-file", "--color",
                            "--python-preference", "--allow-insecure-host", "--trusted-host",
                            "--preview-features"})) {
      ++i;
    }
  }
  return "";
}

Strings option_values(const Strings& argv, Choices names) {
  Strings values;
  for (auto word = argv.begin(); word != argv.end() && *word != "--"; ++word) {
    for (const auto name : names) {
      if (!starts_with(*word, name)) continue;
      const auto rest = word->substr(name.size());
      if (rest.empty() && word + 1 != argv.end()) {
        values.push_back(*(word + 1));
      } else if (starts_with(rest, "=")) {
        values.push_back(rest.substr(1));
      } else if (!rest.empty() && !starts_with(name, "--")) {
        values.push_back(rest);
      }
    }
  }
  return values;
}

Strings index_options(const Strings& argv) {
  Strings options;
  for (const auto* flag : {"--no-index", "--offline", "--isolated", "--no-config", "--native-tls",
                           "--no-cache", "--no-cache-dir", "--no-input"}) {
    if (has(argv, flag)) options.emplace_back(flag);
  }
  for (const auto* name :
       {"-i", "--index-url", "--extra-index-url", "--index", "--default-index", "--index-strategy",
        "-f", "--find-links", "--trusted-host", "--allow-insecure-host", "--proxy", "--cert",
        "--client-cert", "--keyring-provider", "--config-file", "--cache-dir", "--exclude-newer",
        "--uploaded-prior-to"}) {
    for (const auto& value : option_values(argv, {name})) append(options, {name, value});
  }
  return options;
}

}  // namespace torchmend
