#include "frontends/compiler/lookups.hpp"

#include "diagnose/diagnose.hpp"
#include "engine/repair_loop.hpp"
#include "repair/wording.hpp"
#include "toolchain/packages.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

FoundTool replace_compiler(Machine& machine, const std::string& program, const Diagnostic& cause) {
  const auto standard = formatted("c++{}", std::max(least_torch_standard(machine), 17));
  const Tools tools{{{Role::cxx, program, standard, true}}};
  const auto apply = [](const Case& problem, const Fix& fix) -> Change {
    const auto& compiler = fix.as<UseCompilers>()->swaps.front().compiler;
    return {problem.plan, describe(Role::cxx, compiler),
            "export CXX=" + shell_quote(compiler.path)};
  };
  const auto [fix, report] = answer(machine, cause, {given_tools(tools), apply});
  return {fix ? fix->as<UseCompilers>()->swaps.front().compiler.path : "", "", report};
}

}  // namespace

FoundTool replace_missing_compiler(Machine& machine, const std::string& named) {
  const auto problem = inspect_compiler(machine, named).problem;
  const auto message = formatted("Inductor's compiler '{}' is unusable: {}", named, problem);
  return replace_compiler(machine, named, {Code::compiler_not_found, message, named});
}

FoundTool replace_compiler_of_result(Machine& machine, const std::string& compiler,
                                     const std::string& error) {
  const auto causes = diagnose(error);
  if (causes.empty() || causes.front().code != Code::libstdcxx_too_old) return {};
  return replace_compiler(machine, compiler, causes.front());
}

FoundTool find_driver_folder(Machine& machine, const std::string& wanted) {
  const auto apply = [&](const Case& problem, const Fix& fix) -> Change {
    const auto& library = fix.as<UseDriver>()->library;
    const auto folder = path::parent(library);
    return {problem.plan, "gave it " + library,
            machine.system.exists(path::join(folder, wanted))
                ? "export TRITON_LIBCUDA_PATH=" + shell_quote(folder)
                : formatted("mkdir -p {0} && ln -sf {1} {0}/{2} && export TRITON_LIBCUDA_PATH={0}",
                            "~/.triton/libcuda", shell_quote(library), wanted)};
  };
  const auto message = find_driver_library(machine).empty()
                           ? "no NVIDIA driver was found"
                           : "Triton did not find the driver's " + wanted;
  const Diagnostic cause{Code::driver_not_found, message, "libcuda.so.1"};
  const auto [fix, report] = answer(machine, cause, {given_tools({}), apply});
  if (!fix) return {"", "", report};
  // Triton only links with this folder. The loader finds the driver that torch has loaded.
  const auto& library = fix->as<UseDriver>()->library;
  return {machine.store.view({{"libcuda.so", library}, {"libcuda.so.1", library}}), "", report};
}

FoundTool replace_old_ptxas(Machine& machine, const PtxasUse& use) {
  const auto architecture = formatted("sm_{}", use.capability);
  if (assembles_for(machine, use.path, architecture)) return {};
  Tools tools;
  tools.ptxas_variable = use.variable;
  tools.refused_ptxas_majors = use.refused_majors;
  const auto apply = [&](const Case& problem, const Fix& fix) -> Change {
    const auto& [file, version] = fix.as<UsePtxas>()->ptxas;
    return {problem.plan, formatted("used ptxas {} ({})", version.text(), file),
            formatted("export {}={}", use.variable, shell_quote(file))};
  };
  const auto message = formatted("Triton's ptxas ({}) does not know {}", use.path, architecture);
  const Diagnostic cause{Code::arch_unsupported, message, architecture};
  const auto [fix, report] = answer(machine, cause, {given_tools(tools), apply});
  if (!fix) return {"", "", report};
  const auto& ptxas = fix->as<UsePtxas>()->ptxas;
  return {ptxas.path, ptxas.version.text(), report};
}

}  // namespace torchmend
