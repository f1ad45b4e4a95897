#include "frontends/command/installed_package.hpp"

#include "frontends/command/command_line.hpp"
#include "inspect/loadability.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

// Advice ends up in logs, which must not hold an index's password.
std::string without_password(const std::string& word) {
  const auto host = before(after(word, "://"), "/");
  if (!contains(host, "@") || starts_with(host, "git@")) return word;
  return replace_all(word, host, "****" + std::string(host.substr(host.rfind('@'))));
}

std::string rebuild_command(Machine& machine, const InstalledPackage& package) {
  const auto& python = machine.context.python.executable;
  const bool is_uv = package.installer == "uv";
  Strings words{"torchmend", "run", "--"};
  append(words, is_uv ? Strings{"uv", "pip", "install", "--python", python, "--no-cache"}
                      : Strings{python, "-m", "pip", "install", "--no-cache-dir"});
  append(words, {"--force-reinstall", "--no-deps"});
  for (const auto& word : index_options(package.arguments)) {
    if (!starts_with(word, "--no-cache")) words.push_back(without_password(word));
  }
  for (const auto& folder : option_values(package.arguments, {"--target", "-t"})) {
    append(words, {"--upgrade", "--target", folder});
  }
  if (package.source.empty()) {
    append(words, {"--no-binary", package.name,
                   formatted("{}=={}", package.name, before(package.version, "+"))});
    return render(literals(words));
  }
  words.push_back(without_password(package.source));
  // setuptools keeps a library in the project's build folder for as long as no source is newer.
  Strings removal{"rm", "-r"};
  for (const auto* prefix : {"lib.", "temp."}) {
    append(removal, machine.system.children(path::join(package.source, "build"), prefix));
  }
  return (removal.size() > 2 ? render(literals(removal)) + " && " : "") + render(literals(words));
}

}  // namespace

std::optional<Diagnostic> check_installed(Machine& machine, const InstalledPackage& package) {
  const auto& torch = machine.context.torch;
  if (torch.root.empty()) return std::nullopt;
  for (const auto& library : package.libraries) {
    if (path::is_under(library, torch.root)) return std::nullopt;
    auto cause = torch_obstacle(machine, library, package.libraries);
    if (!cause) continue;
    cause->message = formatted("{} {} is installed, but cannot load: {}", package.name,
                               package.version, cause->message);
    cause->file = library;
    cause->notes.emplace_back("an installer reuses a wheel whichever torch it was built for");
    if (package.source.empty()) {
      cause->notes.push_back(
          formatted("if it has no source release, install its wheel for torch {}", torch.version));
    }
    cause->help = "build it afresh: " + rebuild_command(machine, package);
    return cause;
  }
  return std::nullopt;
}

}  // namespace torchmend
