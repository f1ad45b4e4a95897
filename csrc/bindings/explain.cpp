// Binds the log reader and the table of codes, which `explain()` and `torchmend explain` use.

#include <string>
#include <string_view>

#include "bindings/bindings.hpp"
#include "diagnose/diagnose.hpp"
#include "report/code_pages.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

void feed(LogReader& reader, const py::bytes& piece) {
  const auto text = static_cast<std::string_view>(piece);
  const GilReleased released;
  reader.feed(text);
}

std::string describe_named_code(const std::string& name) {
  const auto code = code_named(name);
  if (!code) throw py::value_error("there is no code named '" + name + "'");
  return describe_code(*code);
}

py::list code_names() {
  py::list names;
  for (const auto code : all_codes()) names.append(name_of(code));
  return names;
}

}  // namespace

void bind_explain(py::module_& module) {
  py::class_<LogReader>(module, "LogReader", "Reads one UTF-8 log in pieces, on one thread.")
      .def(py::init([] { return std::make_unique<LogReader>(LogOrigin::pasted); }))
      .def("feed", &feed, py::arg("piece"))
      .def("finish", [](LogReader& reader) { return without_gil([&] { return reader.finish(); }); })
      .def("advice",
           [](const LogReader& reader) { return text_to_python(no_cause_advice(reader.stop())); });
  module.def("check_log_size", &check_log_size, py::arg("size"));
  module.def("describe_code", &describe_named_code, py::arg("name"));
  module.def("codes_markdown", &codes_markdown);
  module.def("all_codes", &code_names);
}

}  // namespace torchmend
