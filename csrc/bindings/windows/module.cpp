// Defines the Python module `_core` for Windows. It explains, and has none of the repairs.

#include "bindings/bindings.hpp"
#include "util/secrets.hpp"
#include "windows/packages.hpp"
#include "windows/tools.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

using Fact = std::optional<std::string>;
struct TorchFacts {
  Fact root, version, cuda;
};

std::vector<windows::Folder> folders_from(py::handle pairs) {
  std::vector<windows::Folder> folders;
  for (const auto pair : pairs) {
    const auto both = strings_of(pair);
    folders.push_back({both.at(0), both.at(1)});
  }
  return folders;
}

py::list tools_to_python(const std::vector<Candidate>& tools) {
  using namespace py::literals;
  py::list items;
  for (const auto& each : tools) {
    items.append(py::dict("label"_a = text_to_python(each.label),
                          "path"_a = path_to_python(each.path),
                          "version"_a = text_or_none(each.version), "chosen"_a = each.is_chosen,
                          "reason"_a = text_to_python(each.reason)));
  }
  return items;
}

py::dict survey_windows(py::handle seen) {
  using namespace py::literals;
  const auto text = [&](const char* name) { return bytes_of(seen.attr(name)); };
  const auto found = windows::survey(
      {folders_from(seen.attr("studios")), folders_from(seen.attr("toolkits")),
       seen.attr("has_cuda_home").cast<bool>(), seen.attr("is_in_prompt").cast<bool>(),
       text("cl_on_path"), text("torch_cuda"), text("python_prefix"), text("python_version")});
  return py::dict("compilers"_a = tools_to_python(found.compilers),
                  "toolkits"_a = tools_to_python(found.toolkits),
                  "header"_a = text_or_none(found.python_header),
                  "library"_a = text_or_none(found.python_library),
                  "obstacles"_a = found.obstacles);
}

Diagnostics check_windows_packages(py::handle root, py::handle version, const py::list& packages) {
  windows::TorchLibraries torch(bytes_of(root), bytes_of(version));
  Diagnostics causes;
  for (const auto each : packages) {
    const auto cause =
        torch.check({bytes_of(each.attr("name")), bytes_of(each.attr("version")),
                     strings_of(each.attr("libraries")), each.attr("is_from_index").cast<bool>()});
    if (cause) causes.push_back(*cause);
  }
  return causes;
}

}  // namespace

// Windows ends a thread without unwinding its stack, so there is nothing to guard against.
void restore_thread(PyThreadState* state) {
  PyEval_RestoreThread(state);
}

}  // namespace torchmend

PYBIND11_MODULE(_core, module, py::mod_gil_not_used()) {
  using namespace torchmend;
  module.doc() = "torchmend's core. Private: use the torchmend package.";
  module.def("without_passwords", [](const std::string& text) { return without_passwords(text); });
  bind_reports(module);
  bind_explain(module);
  py::class_<TorchFacts>(module, "TorchInstall")
      .def(py::init<Fact, Fact, Fact>(), py::arg("root") = py::none(),
           py::arg("version") = py::none(), py::arg("cuda") = py::none())
      .def_readonly("root", &TorchFacts::root)
      .def_readonly("version", &TorchFacts::version)
      .def_readonly("cuda", &TorchFacts::cuda);
  module.def("survey_windows", &survey_windows);
  module.def("check_windows_packages", &check_windows_packages);
}
