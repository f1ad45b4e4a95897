#include <cerrno>

#include "bindings/bindings.hpp"
#include "model/plan.hpp"
#include "report/messages.hpp"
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
  module.def("distinct_outputs", [](const py::list& outputs) {
    return paths_to_python(distinct_outputs(strings_of(outputs)));
  });
  module.def("exception_name", [](const std::string& code) {
    return exception_name(code_named(code).value_or(Code::unknown));
  });
  module.def("render_diagnostic", [](const py::dict& fields) {
    return text_to_python(render_diagnostic(diagnostic_from(fields)));
  });
  module.def("render_notice", [](const py::dict& fields) {
    return text_to_python(render_notice(repair_from(fields)));
  });
  module.def("render_failure", [](const py::bytes& headline, const py::dict& report) {
    return text_to_python(render_failure(headline, report_from(report)));
  });
  bind_explain(module);
  bind_session(module);
}
