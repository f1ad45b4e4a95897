#include "bindings/session.hpp"

namespace py = pybind11;

namespace torchmend {

Session::Session(Context context, py::object client)
    : system(std::move(client)), machine(system, std::move(context)) {}

void bind_session(py::module_& module) {
  // Digests need this module. Importing it now keeps the import out of the middle of a build.
  py::module_::import("hashlib");
  py::class_<Session> session(module, "Session");
  session.def(py::init<Context, py::object>(), py::arg("context"), py::arg("client") = py::none());
  bind_builds(module, session);
  bind_commands(module, session);
  bind_cmake(module);
  bind_compiler_calls(module, session);
  bind_machine(session);
  bind_porting(module, session);
  bind_toolchains(module, session);
}

}  // namespace torchmend
