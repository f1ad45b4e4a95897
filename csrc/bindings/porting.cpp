// Binds `torchmend patch`, and the verdict on a setup script that saw no GPU.
#include "bindings/session.hpp"
#include "frontends/setuptools/setup_script.hpp"
#include "patch/patch.hpp"

namespace py = pybind11;

namespace torchmend {

void bind_porting(py::module_& module, py::class_<Session>& session) {
  const auto bytes_in = [](std::string FileChange::* member) {
    return [member](const FileChange& change) { return py::bytes(change.*member); };
  };
  py::class_<FileChange>(module, "FileChange")
      .def_property_readonly("path", bytes_in(&FileChange::path))
      .def_property_readonly("before", bytes_in(&FileChange::before))
      .def_property_readonly("after", bytes_in(&FileChange::after));
  py::class_<Patch>(module, "Patch")
      .def_readonly("changes", &Patch::changes)
      .def_property_readonly("remarks",
                             [](const Patch& patch) { return paths_to_python(patch.remarks); });
  py::class_<SetupVerdict>(module, "SetupVerdict")
      .def_readonly("run_again", &SetupVerdict::run_again)
      .def_readonly("report", &SetupVerdict::report);
  session
      .def("find_patch",
           [](Session& self, py::handle name) {
             const auto wanted = bytes_of(name);
             return without_gil([&] { return find_patch(self.machine, wanted); });
           })
      .def("judge_setup_run", [](Session& self, const SetupRun& run) {
        return without_gil([&] { return judge_setup_run(self.machine, run); });
      });
}

}  // namespace torchmend
