#include "preflight/inventory.hpp"

#include "preflight/compiler_choice.hpp"
#include "toolchain/libraries.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// As torch finds it, and then as torchmend corrects it.
std::optional<Toolkit> toolkit_to_use(Machine& machine, std::string& reason) {
  const auto& torch = machine.context.torch;
  if (!torch.root.empty() && !torch.cuda) return std::nullopt;
  auto own = inspect_toolkit(machine, torch.cuda_home);
  const auto& all = find_toolkits(machine);
  const bool has_better = !all.empty() && misfit(all.front(), torch).empty();
  if (!torch.cuda_home.empty() && own.problem.empty() &&
      (misfit(own, torch).empty() || !has_better)) {
    reason = misfit(own, torch).empty() ? "torch finds it"
                                        : "torch finds it, though " + misfit(own, torch);
    return own;
  }
  reason = "the best fit, as torch's own choice is unusable";
  return has_better ? std::optional(all.front()) : std::nullopt;
}

void list_compilers(Machine& machine, const CompilerNeed& need, Inventory& inventory) {
  const auto named = machine.context.variable(need.toolkit ? "CC" : "CXX");
  auto chosen = inspect_compiler(machine, named.empty() ? (need.toolkit ? "gcc" : "c++") : named);
  std::string reason = named.empty()  ? "the default on PATH"
                       : need.toolkit ? "CC names it"
                                      : "CXX names it";
  if (const auto objection = unmet_need(machine, chosen, need); !objection.empty()) {
    reason = formatted("in place of {}: {}", chosen.label(), objection);
    chosen = choose_compiler(machine, need).compiler.value_or(Compiler{});
  }
  const auto describe = [](const Compiler& compiler) {
    return Candidate{compiler.label(), compiler.path,
                     compiler.version ? compiler.version->text() : ""};
  };
  if (!chosen.path.empty()) {
    inventory.compilers.push_back(describe(chosen));
    inventory.compilers.back().is_chosen = true;
    inventory.compilers.back().reason = reason;
  }
  for (const auto& compiler : find_compilers(machine)) {
    if (compiler.is_twin_of(chosen)) continue;
    const int limit = need.toolkit ? host_limit(machine, *need.toolkit, compiler.kind) : 0;
    const bool is_too_new = limit > 0 && compiler.major_version() > limit;
    const bool needs_reason = chosen.path.empty() || is_too_new || !compiler.problem.empty();
    inventory.compilers.push_back(describe(compiler));
    inventory.compilers.back().reason =
        needs_reason ? unmet_need(machine, compiler, need) : "not needed";
  }
}

}  // namespace

Inventory take_inventory(Machine& machine) {
  auto& system = machine.system;
  Inventory inventory{find_gpus(machine)};
  std::string reason;
  CompilerNeed need;
  need.toolkit = toolkit_to_use(machine, reason);
  Strings facts = compiler_variables(machine.context.environment);
  for (const auto& toolkit : find_toolkits(machine)) {
    const bool is_chosen = need.toolkit && machine.program_identity(toolkit.nvcc) ==
                                               machine.program_identity(need.toolkit->nvcc);
    const auto objection = misfit(toolkit, machine.context.torch);
    inventory.toolkits.push_back({formatted("{} ({})", toolkit.label(), toolkit.origin),
                                  toolkit.root, toolkit.version ? toolkit.version->text() : "",
                                  is_chosen,
                                  is_chosen           ? reason
                                  : objection.empty() ? "not needed"
                                                      : objection});
    facts.push_back(system.identity(toolkit.nvcc));
    for (const auto& folder : library_folders(system, toolkit.root)) {
      facts.push_back(system.identity(folder));
    }
  }
  list_compilers(machine, need, inventory);

  const auto& context = machine.context;
  for (const auto& compiler : inventory.compilers) facts.push_back(system.identity(compiler.path));
  for (const auto& [name, value] : context.environment) {
    if (starts_with_any(name, {"TORCH", "CUDA", "PYTORCH", "LD_", "PYTHON"}) ||
        is_one_of(name, {"PATH", "CC", "CXX", "TMPDIR"})) {
      facts.push_back(name + "=" + value);
    }
  }
  for (const auto& path :
       {context.python.executable, context.python.include, path::parent(context.torch.root),
        path::join(context.torch.root, "lib"), path::join(context.torch.root, "__init__.py"),
        machine.which("ninja"), std::string("/etc/ld.so.cache"),
        context.gpu_script /* it changes when torchmend does */}) {
    facts.push_back(system.identity(path));
  }
  append(facts, {context.python.prefix, inventory.gpus.fingerprint()});
  inventory.fingerprint = machine.store.key(facts);
  return inventory;
}

}  // namespace torchmend
