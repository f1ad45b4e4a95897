#include "frontends/command/lending.hpp"

#include "engine/repair_loop.hpp"
#include "model/build_modules.hpp"
#include "repair/wording.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// The setting that gives the package's build this module in a uv project.
std::string uv_setting(const UvPackage& package, const std::string& module,
                       const TorchInstall& torch) {
  const auto* known = build_module(module);
  const bool has_requirement = known != nullptr && !known->requirement.empty();
  auto entry = formatted("\"{}\"", has_requirement ? std::string(known->requirement) : module);
  // uv can follow the project's torch only for a package whose metadata it reads without a build.
  if (module == "torch") {
    entry = package.has_static_metadata ? R"({ requirement = "torch", match-runtime = true })"
                                        : formatted("\"torch=={}\"", before(torch.version, "+"));
  }
  return formatted("in pyproject.toml, under [tool.uv.extra-build-dependencies], add {} = [{}]",
                   package.name, entry);
}

Change apply_to_package(const Case& problem, const Fix& fix) {
  const auto& torch = problem.machine.context.torch;
  if (fix.as<Rebuild>() != nullptr) {
    return {problem.plan,
            formatted("had the installer build {} again", problem.diagnostic().subject),
            "none is needed until torch changes again"};
  }
  const auto* module = fix.as<SupplyModule>();
  if (module == nullptr) return {};
  if (module->name != "torch") return noting(problem.plan, *module);
  return {problem.plan,
          formatted("lent it torch {} from {}", torch.version, path::parent(torch.root)),
          "install the project's build requirements, and add --no-build-isolation"};
}

// The report has a repair only if the package's build is to get it.
Report judge(Machine& machine, const Diagnostic& cause, const UvPackage& package = {}) {
  const auto apply = [&](const Case& problem, const Fix& fix) {
    auto change = apply_to_package(problem, fix);
    const auto* module = fix.as<SupplyModule>();
    if (module != nullptr && !package.name.empty()) {
      change.permanent_fix = uv_setting(package, module->name, machine.context.torch);
    }
    return change;
  };
  const auto [fix, report] = answer(machine, cause, {given_tools({}), apply});
  return {fix.has_value(), {cause}, fix ? report.repairs : Repairs{}};
}

}  // namespace

Report judge_torch_loan(Machine& machine, const std::string& excluded_by,
                        const UvPackage& package) {
  Diagnostic cause{Code::build_isolation, "an isolated build does not see the installed torch",
                   "torch"};
  auto report = judge(machine, cause, package);
  if (!report.ok) return {};
  if (excluded_by.empty()) return report;
  cause.severity = Severity::warning;
  cause.message =
      formatted("{} excludes the installed torch {}", excluded_by, machine.context.torch.version);
  cause.notes.emplace_back("the build uses another torch, and its result may not load here");
  cause.help =
      "to try the installed torch all the same, add --no-build-isolation; or install that torch "
      "first, in a new environment";
  return {true, {cause}};
}

Report judge_overruling(Machine& machine, const std::string& excluded_by) {
  const auto message =
      formatted("{} excludes the installed torch {}, and gives no package that works with it",
                excluded_by, machine.context.torch.version);
  return judge(machine, {Code::build_isolation, message, "torch"});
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
  return judge(machine, cause);
}

Report warn_of_missing_torch(Machine& machine) {
  auto cause = missed_module(machine, "torch");
  cause.severity = Severity::warning;
  cause.notes.emplace_back("the build uses a torch of its own, and will fit only that version");
  return {true, {cause}};
}

Report judge_module_loan(Machine& machine, const std::string& module, const UvPackage& package) {
  return judge(machine, missed_module(machine, module), package);
}

Diagnostic missed_module(Machine& machine, const std::string& module) {
  if (module == "torch") {
    const auto& prefix = machine.context.python.prefix;
    Diagnostic cause{Code::build_isolation,
                     formatted("the build needs torch, which is not installed in {}", prefix),
                     module};
    cause.help = "install torch first: " + pip_command(machine, module);
    return cause;
  }
  if (module == "torchmend") {
    return {Code::build_dependency,
            "the build requires torchmend, and the installer finds no release that fits", module};
  }
  Diagnostic cause{Code::build_dependency,
                   formatted("the build needs the Python module `{}`, and lacks it", module),
                   module};
  const auto* known = build_module(module);
  if (known == nullptr) return cause;
  const std::string requirement(known->requirement);
  if (requirement.empty()) {
    cause.help = formatted("install it, and keep this torch: {} {}", pip_command(machine, module),
                           installed_torch_requirement(machine));
  } else if (contains(requirement, "<")) {  // torch may need a newer one in its environment
    cause.help = noting({}, SupplyModule{module}).permanent_fix;
  } else {
    cause.help = help_for(machine, InstallPythonPackage{requirement});
  }
  return cause;
}

}  // namespace torchmend
