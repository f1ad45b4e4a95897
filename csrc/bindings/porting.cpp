// Binds `torchmend patch`, removed Python names, and the verdicts on a setup script.
#include "bindings/session.hpp"
#include "diagnose/removed_python.hpp"
#include "frontends/setuptools/old_names.hpp"
#include "frontends/setuptools/setup_script.hpp"
#include "patch/patch.hpp"
#include "port/edit.hpp"

namespace py = pybind11;

namespace torchmend {

void bind_porting(py::module_& module, py::class_<Session>& session) {
  using EditTuples = std::vector<std::tuple<std::size_t, std::size_t, std::string>>;
  module.def("apply_edits", [](const std::string& text, const EditTuples& tuples) {
    port::Edits edits;
    for (const auto& [offset, length, added] : tuples) edits.push_back({offset, length, added});
    return py::bytes(port::apply_edits(text, edits));
  });
  py::class_<PythonRemoval>(module, "PythonRemoval")
      .def_readonly("diagnostic", &PythonRemoval::diagnostic)
      .def_readonly("today", &PythonRemoval::today)
      .def_readonly("needs", &PythonRemoval::needs);
  module.def("python_removal", &python_removal);
  py::class_<SetupVerdict>(module, "SetupVerdict")
      .def_readonly("run_again", &SetupVerdict::run_again)
      .def_readonly("report", &SetupVerdict::report)
      .def_property_readonly(
          "variables",
          [](const SetupVerdict& self) { return environment_to_python(self.variables); })
      .def_readonly("answers_yes", &SetupVerdict::answers_yes)
      .def_readonly("capabilities", &SetupVerdict::capabilities);
  session
      .def("stored_patches",
           [](Session& self) {
             std::vector<std::vector<std::vector<py::bytes>>> patches;
             for (const auto& rows : stored_patches(self.machine.store)) {
               auto& patch = patches.emplace_back();
               for (const auto& row : rows) patch.emplace_back(row.begin(), row.end());
             }
             return patches;
           })
      .def("record_script_needs",
           [](Session& self, py::handle script, const std::string& package, const Strings& needs) {
             record_script_needs(self.machine, bytes_of(script), package, needs);
           })
      .def(
          "judge_old_name",
          [](Session& self, const std::string& name) { return judge_old_name(self.machine, name); })
      .def("judge_setup_run", [](Session& self, const SetupRun& run) {
        return without_gil([&] { return judge_setup_run(self.machine, run); });
      });
}

}  // namespace torchmend
