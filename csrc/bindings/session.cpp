#include "bindings/session.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// The same digest as the launcher's. A warm load hashes its library, and Python's OpenSSL does that
// several times as fast as portable code.
std::string digest(std::string_view bytes) {
  const GilHeld held;
  const auto view = py::memoryview::from_memory(bytes.empty() ? "" : bytes.data(),
                                                static_cast<py::ssize_t>(bytes.size()));
  const auto hash = call(py::module_::import("hashlib").attr("sha256"), view);
  return hash.attr("hexdigest")().cast<std::string>().substr(0, 32);
}

void throw_if_interrupted() {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

Session::Session(Context context)
    : system({digest, throw_if_interrupted}), machine(system, std::move(context)) {}

void bind_session(py::module_& module) {
  // digest() needs this module. Importing it now keeps the import out of the middle of a build.
  py::module_::import("hashlib");
  py::class_<Session> session(module, "Session");
  session.def(py::init<Context>());
  bind_builds(module, session);
  bind_commands(module, session);
  bind_cmake(module);
  bind_compiler_calls(module, session);
  bind_machine(session);
  bind_porting(module, session);
  bind_toolchains(module, session);
}

}  // namespace torchmend
