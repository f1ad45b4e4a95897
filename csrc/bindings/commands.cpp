// Binds the front end for `torchmend run`, and its decisions about builds under installers.
#include "bindings/session.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "frontends/command/command_job.hpp"
#include "frontends/command/installed_package.hpp"
#include "frontends/command/lending.hpp"
#include "model/build_modules.hpp"
#include "util/secrets.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

py::object next_variables(const CommandJob& job) {
  const auto variables = job.next_variables();
  return variables ? py::object(environment_to_python(*variables)) : py::none();
}

void bind_job(py::module_& module) {
  py::enum_<CommandKind>(module, "CommandKind")
      .value("installer", CommandKind::installer)
      .value("uv_installer", CommandKind::uv_installer)
      .value("hooked_script", CommandKind::hooked_script)
      .value("shell", CommandKind::shell)
      .value("other", CommandKind::other);
  const auto start = [](Session& session, py::handle argv) {
    return std::make_unique<CommandJob>(session.machine, strings_of(argv));
  };
  py::class_<CommandJob>(module, "CommandJob")
      .def(py::init(start), py::keep_alive<1, 2>())
      .def_property_readonly("kind", &CommandJob::kind)
      .def_property_readonly("supplied_modules", &CommandJob::supplied_modules)
      .def("next_variables", &next_variables)
      .def("observe", &CommandJob::observe)
      .def("report", &CommandJob::report);
}

}  // namespace

void bind_commands(py::module_& module, py::class_<Session>& session) {
  bind_job(module);
  py::dict modules;
  for (const auto& each : kBuildModules) modules[py::str(each.name)] = each.requirement;
  module.attr("BUILD_MODULES") = modules;
  module.def("without_passwords", [](const std::string& text) { return without_passwords(text); });
  module.def("advise_known_package", [](const std::string& name, const std::string& torch) {
    return logs::advise_known_package(logs::distribution_of(name), torch);
  });
  module.def("force_build_variable", [](const std::string& name) {
    return logs::force_build_variable(logs::distribution_of(name));
  });
  module.def("uv_subcommand",
             [](py::handle argv) { return path_to_python(uv_subcommand(strings_of(argv))); });
  module.def("index_options",
             [](py::handle argv) { return paths_to_python(index_options(strings_of(argv))); });
  module.def("option_values", [](py::handle argv, const std::string& name) {
    return paths_to_python(option_values(strings_of(argv), {name}));
  });
  session
      .def("judge_torch_loan",
           [](Session& self, const std::string& excluded_by, const std::string& package,
              bool is_static) {
             return judge_torch_loan(self.machine, excluded_by, {package, is_static});
           })
      .def("may_repair", [](Session& self) { return self.machine.settings.allows(Grade::safe); })
      .def("judge_overruling",
           [](Session& self, const std::string& excluded_by) {
             return judge_overruling(self.machine, excluded_by);
           })
      .def("judge_rebuild",
           [](Session& self, const std::string& package, const std::string& built_for) {
             return judge_rebuild(self.machine, package, built_for);
           })
      .def("warn_of_missing_torch",
           [](Session& self) { return warn_of_missing_torch(self.machine); })
      .def("judge_module_loan",
           [](Session& self, const std::string& name, const std::string& package, bool is_static) {
             return judge_module_loan(self.machine, name, {package, is_static});
           })
      .def("missed_module",
           [](Session& self, const std::string& name) { return missed_module(self.machine, name); })
      .def("advise_reinstall",
           [](Session& self, const InstalledPackage& package) {
             return path_to_python(advise_reinstall(self.machine, package));
           })
      .def("check_gpu_code",
           [](Session& self, const InstalledPackage& package) {
             return check_gpu_code(self.machine, package);
           })
      .def("check_installed", [](Session& self, const InstalledPackage& package) {
        return check_installed(self.machine, package);
      });
}

}  // namespace torchmend
