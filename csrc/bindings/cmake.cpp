// Binds the front end for CMake's configure step.
#include "bindings/session.hpp"
#include "frontends/cmake/configure_job.hpp"

namespace py = pybind11;

namespace torchmend {

void bind_cmake(py::module_& module) {
  module.def("cmake_configures",
             [](py::handle argv) { return read_cmake_call(strings_of(argv)).configures; });
  const auto start = [](Session& session, py::handle argv, py::handle hooks, py::handle launcher) {
    return std::make_unique<ConfigureJob>(session.machine, strings_of(argv), bytes_of(hooks),
                                          bytes_of(launcher));
  };
  py::class_<ConfigureJob>(module, "ConfigureJob")
      .def(py::init(start), py::keep_alive<1, 2>())
      .def("next_command",
           [](const ConfigureJob& job) -> py::object {
             const auto* plan = job.next_plan();
             if (plan == nullptr) return py::none();
             return py::make_tuple(paths_to_python(texts_of(plan->steps.front().command)),
                                   environment_to_python(plan->environment));
           })
      .def("observe", &ConfigureJob::observe)
      .def("report", &ConfigureJob::report)
      .def("finish", &ConfigureJob::finish);
}

}  // namespace torchmend
