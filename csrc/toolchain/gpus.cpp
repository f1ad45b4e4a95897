#include "toolchain/gpus.hpp"

#include "model/architecture.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// Everything that decides which GPUs a process sees. Slurm grants them by control group.
Strings visibility(Machine& machine) {
  auto& system = machine.system;
  Strings facts = system.children("/dev", "nvidia");
  for (const auto& [name, value] : machine.context.environment) {
    if (is_one_of(name, {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES",
                         "LD_PRELOAD"})) {
      facts.push_back(name + "=" + value);
    }
  }
  for (const auto* file :
       {"/proc/sys/kernel/random/boot_id", "/proc/self/cgroup", "/proc/driver/nvidia/version"}) {
    facts.push_back(system.read(file).value_or(""));
  }
  for (const auto& folder : machine.path_list("LD_LIBRARY_PATH")) {
    facts.push_back(system.identity(path::join(folder, "libcuda.so.1")));
  }
  append(facts, {system.self().host, system.identity("/etc/ld.so.cache")});
  return facts;
}

Gpus ask_driver(Machine& machine, Strings launcher) {
  Probe probe{std::move(launcher)};
  append(probe.argv, {machine.context.interpreter, "-I", "-S", machine.context.gpu_script});
  probe.depends_on = visibility(machine);
  Gpus gpus;
  for (const auto& line : split(machine.ask(probe).output, "\n")) {
    if (starts_with(line, "driver ")) gpus.driver = Version::parse(after(line, " "));
    if (!starts_with(line, "gpu ")) continue;
    const auto capability = static_cast<int>(leading_number(after(line, " ")).value_or(0));
    add_once(gpus.capabilities, capability);
    gpus.names.push_back(
        formatted("{} ({})", after(after(line, " "), " "), capability_text(capability)));
  }
  std::sort(gpus.capabilities.begin(), gpus.capabilities.end());
  return gpus;
}

}  // namespace

std::string Gpus::fingerprint() const {
  Strings parts;
  for (const int capability : capabilities) parts.push_back(capability_text(capability));
  return join(parts, ", ");
}

const Gpus& find_gpus(Machine& machine) {
  return machine.once<Gpus>("gpus", [&] { return ask_driver(machine, {}); });
}

const Gpus& find_all_gpus(Machine& machine) {
  if (machine.context.environment.count("CUDA_VISIBLE_DEVICES") == 0) return find_gpus(machine);
  return machine.once<Gpus>(
      "all gpus", [&] { return ask_driver(machine, {"env", "-u", "CUDA_VISIBLE_DEVICES"}); });
}

std::vector<int> torch_architectures(Machine& machine) {
  return machine.once<std::vector<int>>("torch architectures", [&] {
    const auto library = path::join(machine.context.torch.root, "lib/libtorch_python.so");
    const auto bytes = machine.system.read(library).value_or("");
    const std::string_view start("\0sm_", 4);
    std::vector<int> longest;
    for (auto at = bytes.find(start); at != std::string::npos; at = bytes.find(start, at + 1)) {
      std::vector<int> numbers;
      for (const auto& word : split(bytes.c_str() + at + 1, " ")) {
        if (const auto arch = parse_arch(word)) add_once(numbers, arch->number);
      }
      if (numbers.size() > longest.size()) longest = numbers;
    }
    std::sort(longest.begin(), longest.end());
    return longest;
  });
}

std::string architecture_list_at_start(Machine& machine) {
  const auto variables = machine.system.read("/proc/self/environ").value_or("");
  for (const auto& variable : split(variables, std::string_view("\0", 1))) {
    if (starts_with(variable, "TORCH_CUDA_ARCH_LIST=")) return std::string(after(variable, "="));
  }
  return "";
}

std::string architecture_lists(Machine& machine) {
  return architecture_list_at_start(machine) + "\n" +
         machine.context.variable("TORCH_CUDA_ARCH_LIST");
}

}  // namespace torchmend
