#include "bindings/bindings.hpp"

namespace py = pybind11;
using pybind11::literals::operator""_a;

namespace torchmend {
namespace {

py::str checked(PyObject* text) {
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

py::object text_or_none(std::string_view text) {
  return text.empty() ? py::object(py::none()) : text_to_python(text);
}

py::object number_or_none(int number) {
  return number == 0 ? py::object(py::none()) : py::int_(number);
}

std::string evidence_with_notes(const Diagnostic& diagnostic) {
  Strings lines;
  if (!diagnostic.evidence.empty()) lines.push_back(diagnostic.evidence);
  for (const auto& note : diagnostic.notes) add_once(lines, "note: " + note);
  return join(lines, "\n");
}

}  // namespace

py::str path_to_python(std::string_view path) {
  return checked(
      PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
}

py::list paths_to_python(const Strings& paths) {
  py::list items;
  for (const auto& path : paths) items.append(path_to_python(path));
  return items;
}

py::str text_to_python(std::string_view text) {
  return checked(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

py::list to_python(const Diagnostics& diagnostics) {
  py::list items;
  for (const auto& each : diagnostics) {
    items.append(py::dict("code"_a = name_of(each.code),
                          "severity"_a = each.severity == Severity::error ? "error" : "warning",
                          "message"_a = text_to_python(each.message),
                          "subject"_a = text_or_none(each.subject),
                          "file"_a = text_or_none(each.file), "line"_a = number_or_none(each.line),
                          "column"_a = number_or_none(each.column),
                          "evidence"_a = text_or_none(evidence_with_notes(each)),
                          "help"_a = text_or_none(each.help)));
  }
  return items;
}

py::dict to_python(const Report& report) {
  py::list repairs;
  for (const auto& each : report.repairs) {
    repairs.append(py::dict(
        "code"_a = name_of(each.code), "grade"_a = name_of(each.grade),
        "cause"_a = text_to_python(each.cause), "description"_a = text_to_python(each.description),
        "permanent_fix"_a = text_or_none(each.permanent_fix), "outcome"_a = name_of(each.outcome)));
  }
  return py::dict("ok"_a = report.ok, "diagnostics"_a = to_python(report.diagnostics),
                  "repairs"_a = repairs, "log"_a = text_or_none(report.log),
                  "log_path"_a = report.log_path.empty() ? py::object(py::none())
                                                         : path_to_python(report.log_path),
                  "first_error"_a = text_or_none(report.first_error),
                  "failed_at_load"_a = report.failed_at_load);
}

}  // namespace torchmend
