#include "frontends/setuptools/old_names.hpp"

#include "diagnose/removed_python.hpp"
#include "engine/repair_loop.hpp"
#include "util/format.hpp"

namespace torchmend {

Report judge_old_name(Machine& machine, const std::string& name) {
  const auto removal = python_removal(name);
  if (!removal) return {};
  const auto apply = [&](const Case& problem, const Fix& fix) -> Change {
    if (fix.as<SupplyModule>() == nullptr) return {};
    return {problem.plan, formatted("supplied {} to the build script alone", name),
            "in the project's folder, run: torchmend patch | patch -p1"};
  };
  const auto [fix, report] = answer(machine, removal->diagnostic, {given_tools({}), apply});
  return {fix.has_value(), {removal->diagnostic}, fix ? report.repairs : Repairs{}};
}

}  // namespace torchmend
