// Values cross to and from Python as plain dicts and lists.
#pragma once

#include <pybind11/pybind11.h>

#include <string>
#include <string_view>

#include "model/context.hpp"
#include "model/report.hpp"
#include "model/request.hpp"

namespace torchmend {

void bind_explain(pybind11::module_& module);
void bind_session(pybind11::module_& module);

// Paths round-trip through the file system's encoding; text for people is UTF-8, mended if need be.
std::string bytes_of(pybind11::handle text);
Strings strings_of(pybind11::handle items);
pybind11::str path_to_python(std::string_view path);
pybind11::list paths_to_python(const Strings& paths);
pybind11::str text_to_python(std::string_view text);

pybind11::list to_python(const Diagnostics& diagnostics);
pybind11::dict to_python(const Report& report);

Context context_from(const pybind11::dict& fields);
Request request_from(const pybind11::dict& fields);
Diagnostic diagnostic_from(const pybind11::dict& fields);
Repair repair_from(const pybind11::dict& fields);
Report report_from(const pybind11::dict& fields);

}  // namespace torchmend
