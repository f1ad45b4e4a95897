// Declares what the files of the Python module `_core` share: the functions that bind each part,
// and the string conversions. python/torchmend/_core.pyi describes the module.
//
// The core's strings are bytes. Paths cross the boundary in the file system's encoding, so that
// any name survives the round trip. Text for people is UTF-8, with bad bytes replaced.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <string>
#include <string_view>

#include "bindings/gil.hpp"
#include "model/diagnostic.hpp"
#include "util/environment.hpp"

namespace torchmend {

void bind_requests(pybind11::module_& module);
void bind_reports(pybind11::module_& module);
void bind_explain(pybind11::module_& module);
void bind_session(pybind11::module_& module);

// None reads as "".
std::string bytes_of(pybind11::handle text);
Strings strings_of(pybind11::handle items);
pybind11::str path_to_python(std::string_view path);
pybind11::list paths_to_python(const Strings& paths);
pybind11::dict environment_to_python(const Environment& environment);
pybind11::str text_to_python(std::string_view text);
// None for "".
pybind11::object text_or_none(std::string_view text);

// Turns a path into a Python string as it is read.
template <typename Owner>
auto path_in(std::string Owner::* member) {
  return [member](const Owner& owner) { return path_to_python(owner.*member); };
}

}  // namespace torchmend
