#include "toolchain/pip.hpp"

#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {

std::string pip_command(Machine& machine, const std::string& requirement) {
  const auto& python = machine.context.python;
  const auto program = shell_quote(python.executable);
  const auto has_pip = [&](const std::string& site) {
    return machine.system.exists(site + "/pip");
  };
  auto with_pip = formatted("{} -m pip install {}", program, shell_quote(requirement));
  if (std::any_of(python.import_paths.begin(), python.import_paths.end(), has_pip)) return with_pip;
  const auto settings = machine.system.read(path::join(python.prefix, "pyvenv.cfg")).value_or("");
  if (contains(settings, "\nuv = ") || !machine.which("uv").empty()) {
    return formatted("uv pip install --python {} {}", program, shell_quote(requirement));
  }
  return settings.empty() ? with_pip : formatted("{} -m ensurepip && {}", program, with_pip);
}

// Without its local part, the version matches whichever build is installed.
std::string installed_torch_requirement(Machine& machine) {
  return formatted("torch=={}", before(machine.context.torch.version, "+"));
}

}  // namespace torchmend
