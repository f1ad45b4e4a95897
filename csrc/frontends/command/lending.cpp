#include "frontends/command/lending.hpp"

#include "model/build_modules.hpp"
#include "toolchain/advice.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {

Report judge_torch_loan(Machine& machine, const std::string& excluded_by) {
  const auto& torch = machine.context.torch;
  if (torch.root.empty() || !machine.settings.allows(Grade::safe)) return {};
  Diagnostic cause{Code::build_isolation, "an isolated build does not see the installed torch",
                   "torch"};
  if (!excluded_by.empty()) {
    cause.severity = Severity::warning;
    cause.message = formatted("{} excludes the installed torch {}", excluded_by, torch.version);
    cause.notes.emplace_back("the build is left as it is, and its result may not load here");
    cause.help =
        "install that torch first, in a command of its own; or, to try the installed one all the "
        "same, "
        "add --no-build-isolation";
    return {true, {cause}};
  }
  const auto change =
      formatted("lent it torch {} from {}", torch.version, path::parent(torch.root));
  return {true,
          {cause},
          {{cause.code, Grade::safe, cause.message, change,
            "install the project's build requirements, and add --no-build-isolation",
            Outcome::applied}}};
}

Report judge_rebuild(Machine& machine, const std::string& package, const std::string& built_for) {
  const auto& version = machine.context.torch.version;
  const auto other = built_for.empty() ? "another torch or none" : "torch " + built_for;
  Diagnostic cause{Code::torch_abi_mismatch,
                   formatted("{} was built for {}, and {} is installed beside it", package, other,
                             version.empty() ? "no torch" : "torch " + version),
                   package};
  cause.help = formatted(
      "install torch first, in a command of its own, and then {} without the "
      "installer's cache",
      package);
  if (!machine.settings.allows(Grade::safe)) return {false, {cause}};
  return {true,
          {cause},
          {{cause.code, Grade::safe, cause.message,
            formatted("had the installer build {} again", package),
            "none is needed until torch changes again", Outcome::applied}}};
}

Report warn_of_missing_torch(Machine& machine) {
  auto cause = missed_module(machine, "torch");
  cause.severity = Severity::warning;
  cause.notes.emplace_back("the build uses a torch of its own, and will fit only that version");
  return {true, {cause}};
}

Report judge_module_loan(Machine& machine, const std::string& module) {
  const auto* known = build_module(module);
  if (known == nullptr || !machine.settings.allows(Grade::safe)) return {};
  const auto cause = missed_module(machine, module);
  return {
      true,
      {cause},
      {{cause.code, Grade::safe, cause.message, formatted("supplied {} to the build alone", module),
        advise_build_requirement(*known), Outcome::applied}}};
}

Diagnostic missed_module(Machine& machine, const std::string& module) {
  if (module == "torch") {
    const auto& prefix = machine.context.python.prefix;
    Diagnostic cause{Code::build_isolation,
                     formatted("the build needs torch, which is not installed in {}", prefix),
                     module};
    cause.help =
        replace_all(advise_python_package(machine, module), "install it:", "install torch first:");
    return cause;
  }
  Diagnostic cause{Code::build_dependency,
                   formatted("the build needs the Python module `{}`, and lacks it", module),
                   module};
  const auto* known = build_module(module);
  const bool has_requirement = known != nullptr && !known->requirement.empty();
  cause.help =
      advise_python_package(machine, has_requirement ? std::string(known->requirement) : module);
  return cause;
}

}  // namespace torchmend
