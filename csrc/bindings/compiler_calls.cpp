// Binds the front end for single compiler commands, and the look-ups of Inductor and Triton.
#include "bindings/session.hpp"
#include "frontends/compiler/compiler_call.hpp"
#include "frontends/compiler/lookups.hpp"

namespace py = pybind11;

namespace torchmend {

void bind_compiler_calls(py::module_& module, py::class_<Session>& session) {
  py::enum_<Author>(module, "Author")
      .value("generator", Author::generator)
      .value("project", Author::project);
  py::class_<CompilerCall>(module, "CompilerCall")
      .def(py::init([](Author author, py::handle argv, py::handle directory) {
        return CompilerCall{author, strings_of(argv), bytes_of(directory)};
      }));
  py::class_<CallOutcome>(module, "CallOutcome")
      .def_readonly("report", &CallOutcome::report)
      .def_readonly("repaired", &CallOutcome::repaired);
  py::class_<FoundTool>(module, "FoundTool")
      .def_property_readonly("path", path_in(&FoundTool::path))
      .def_readonly("version", &FoundTool::version)
      .def_readonly("report", &FoundTool::report);
  session
      .def("finish_call",
           [](Session& self, const CompilerCall& call, const std::optional<std::string>& failure) {
             return without_gil([&] { return finish_call(self.machine, call, failure); });
           })
      .def("run_call",
           [](Session& self, const CompilerCall& call, const Diagnostics& known) {
             return without_gil([&] { return run_call(self.machine, call, known); });
           })
      .def("replace_missing_compiler",
           [](Session& self, py::handle named) {
             return replace_missing_compiler(self.machine, bytes_of(named));
           })
      .def("replace_compiler_of_result",
           [](Session& self, py::handle compiler, py::handle error) {
             return replace_compiler_of_result(self.machine, bytes_of(compiler), bytes_of(error));
           })
      .def("find_driver_folder",
           [](Session& self, const std::string& wanted) {
             return find_driver_folder(self.machine, wanted);
           })
      .def("replace_old_ptxas", [](Session& self, py::handle ptxas, const std::string& variable,
                                   int capability, const Strings& refused_majors) {
        return replace_old_ptxas(self.machine,
                                 {bytes_of(ptxas), variable, capability, refused_majors});
      });
}

}  // namespace torchmend
