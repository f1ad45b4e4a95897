// Converts between Python's strings and the core's byte strings. bindings.hpp gives the encodings.

#include "bindings/bindings.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

py::str checked(PyObject* text) {
  if (text == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(text);
}

}  // namespace

std::string bytes_of(py::handle text) {
  if (text.is_none()) return "";
  if (py::isinstance<py::bytes>(text)) return text.cast<std::string>();
  const auto encoded = py::reinterpret_steal<py::object>(PyUnicode_EncodeFSDefault(text.ptr()));
  if (encoded) return encoded.cast<std::string>();
  PyErr_Clear();
  return text.attr("encode")("utf-8", "replace").cast<std::string>();
}

Strings strings_of(py::handle items) {
  Strings strings;
  for (const auto item : items) strings.push_back(bytes_of(item));
  return strings;
}

py::str path_to_python(std::string_view path) {
  return checked(
      PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
}

py::list paths_to_python(const Strings& paths) {
  py::list items;
  for (const auto& path : paths) items.append(path_to_python(path));
  return items;
}

py::dict environment_to_python(const Environment& environment) {
  py::dict result;
  for (const auto& [name, value] : environment)
    result[path_to_python(name)] = path_to_python(value);
  return result;
}

py::str text_to_python(std::string_view text) {
  return checked(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

py::object text_or_none(std::string_view text) {
  return text.empty() ? py::object(py::none()) : text_to_python(text);
}

}  // namespace torchmend
