#include "toolchain/compiler_cache.hpp"

namespace torchmend {
namespace {

std::string remote_launcher(Machine& machine) {
  if (!machine.context.variable("TORCH_NO_COMPILER_WRAPPER").empty()) return "";
  for (const auto* setting : {"remote_storage", "secondary_storage"}) {  // renamed in ccache 4.7
    const auto value = ccache_setting(machine, setting);
    if (value && !value->empty()) return machine.which("ccache");
    if (value) break;
  }
  for (const auto& [name, value] : machine.context.environment) {
    if (starts_with_any(name, {"SCCACHE_REDIS", "SCCACHE_BUCKET", "SCCACHE_MEMCACHED",
                               "SCCACHE_GCS", "SCCACHE_AZURE", "SCCACHE_WEBDAV"})) {
      return machine.which("sccache");
    }
  }
  return "";
}

}  // namespace

std::optional<std::string> ccache_setting(Machine& machine, const std::string& name) {
  Probe probe{{"ccache", "--get-config", name}};
  probe.keep_answer = false;
  const auto answer = machine.ask(probe);
  return answer.status == 0 ? std::optional(std::string(trim(answer.output))) : std::nullopt;
}

void use_remote_compiler_cache(Machine& machine, Step& step) {
  const bool is_wrapped = program_index(step.command) > 0 ||
                          is_launcher(machine.system.real_path(machine.which(step.program())));
  if (is_wrapped) return;
  const auto& launcher =
      machine.once<std::string>("launcher", [&] { return remote_launcher(machine); });
  if (!launcher.empty()) step.command.insert(step.command.begin(), literal(launcher));
}

}  // namespace torchmend
