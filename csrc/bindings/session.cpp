#include "bindings/session.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// Python's OpenSSL hashes faster than anything that the wheel could carry.
std::string digest(std::string_view bytes) {
  const py::gil_scoped_acquire held;
  const auto view = py::memoryview::from_memory(bytes.empty() ? "" : bytes.data(),
                                                static_cast<py::ssize_t>(bytes.size()));
  const auto hash = py::module_::import("hashlib").attr("sha256")(view);
  return hash.attr("hexdigest")().cast<std::string>().substr(0, 32);
}

void throw_if_interrupted() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

Session::Session(const py::dict& context)
    : system({digest, throw_if_interrupted}), machine(system, context_from(context)) {}

void bind_session(py::module_& module) {
  py::class_<Session> session(module, "Session");
  session.def(py::init<const py::dict&>());
  bind_builds(session);
  bind_machine(session);
}

}  // namespace torchmend
