// Defines the Python module `_core`, and turns the core's FileError into Python's OSError.

#include <cerrno>

#include "bindings/bindings.hpp"
#include "model/request.hpp"
#include "sys/posix_system.hpp"

namespace py = pybind11;

namespace {

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
void translate_file_error(std::exception_ptr pending) {
  try {
    if (pending) std::rethrow_exception(pending);
  } catch (const torchmend::FileError& error) {
    const auto path = torchmend::path_to_python(error.path);
    errno = error.number;
    PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path.ptr());
  }
}

}  // namespace

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  using namespace torchmend;
  module.doc() = "torchmend's core. Private: use the torchmend package.";
  module.attr("NO_TOOLKIT") = kNoToolkit;
  py::register_local_exception_translator(translate_file_error);

  py::register_local_exception<LeftToTorch>(module, "LeftToTorch");

  module.def("open_memory_file", &open_memory_file);
  bind_requests(module);
  bind_reports(module);
  bind_explain(module);
  bind_session(module);
}
