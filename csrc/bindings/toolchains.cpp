// Binds the private toolchains: what is missing, what to fetch for it, and what has been fetched.
#include "bindings/session.hpp"
#include "fetch/downloads.hpp"
#include "toolchain/platform.hpp"
#include "util/path.hpp"

namespace py = pybind11;
using pybind11::literals::operator""_a;

namespace torchmend {
namespace {

py::dict variables_to_python(const Environment& variables) {
  py::dict result;
  for (const auto& [name, value] : variables) result[py::str(name)] = path_to_python(value);
  return result;
}

// The JSON that `torchmend toolchain list` prints.
py::list toolchains_to_python(Session& session) {
  py::list items;
  for (const auto& each : private_toolchains(session.machine)) {
    items.append(py::dict("name"_a = path_to_python(path::name(each.path)),
                          "path"_a = path_to_python(each.path), "kind"_a = name_of(each.tool),
                          "packages"_a = paths_to_python(each.packages),
                          "problem"_a = text_or_none(each.problem)));
  }
  return items;
}

// `fetch` gives True once tools have arrived, and otherwise False or the reason.
void fetch_with(Session& session, py::object fetch) {
  session.fetch = std::move(fetch);
  session.machine.fetch = [&session](const FetchTools& fix, Strings& notes) {
    const GilHeld held;
    const auto self = py::cast(&session, py::return_value_policy::reference);
    const auto outcome = call(session.fetch, self, fix.with_cuda, fix.has_consent);
    if (py::isinstance<py::str>(outcome)) notes.push_back(bytes_of(outcome));
    return outcome.ptr() == Py_True;
  };
}

void bind_values(py::module_& module) {
  py::class_<MissingTools>(module, "MissingTools")
      .def_property_readonly("label", &MissingTools::label)
      .def_property_readonly("rough_megabytes", &MissingTools::rough_megabytes)
      .def_property_readonly("includes_cuda", &MissingTools::includes_cuda)
      .def_property_readonly("uses_channel",
                             [](const MissingTools& each) { return !each.needs.empty(); })
      .def_property_readonly("includes_cutlass",
                             [](const MissingTools& each) { return !each.cutlass.empty(); })
      .def_property_readonly("obstacle", path_in(&MissingTools::obstacle));
  py::class_<PackageSet>(module, "PackageSet")
      .def_readonly("specs", &PackageSet::specs)
      .def_readonly("dependencies", &PackageSet::dependencies)
      .def_readonly("is_optional", &PackageSet::is_optional)
      .def_readonly("folder", &PackageSet::folder);
  py::class_<Download>(module, "Download")
      .def_property_readonly("label", [](const Download& each) { return each.need.label(); })
      .def_property_readonly("is_noted", [](const Download& each) { return each.need.is_noted; })
      .def_readonly("name", &Download::name)
      .def_readonly("cuda", &Download::cuda)
      .def_readonly("sets", &Download::sets)
      .def_readonly("obstacle", &Download::obstacle);
}

void bind_cutlass(py::class_<Session>& session) {
  session
      .def("missing_cutlass",
           [](Session& self) { return path_to_python(label_of(missing_cutlass(self.machine))); })
      .def("forget_missing_cutlass",
           [](Session& self) {
             for (const auto& need : missing_cutlass(self.machine)) forget_need(self.machine, need);
           })
      .def("finish_cutlass", [](Session& self, py::handle folder, const std::string& version,
                                const Strings& packages) {
        return finish_cutlass(self.machine, {bytes_of(folder), Tool::cutlass, version, packages});
      });
}

}  // namespace

void bind_toolchains(py::module_& module, py::class_<Session>& session) {
  bind_values(module);
  bind_cutlass(session);
  module.attr("CONDA_PLATFORM") = kCondaPlatform;
  module.attr("STAGING_VARIABLE") = kStagingVariable;
  module.def("packages_to_look_up", &packages_to_look_up);
  session
      .def("look_again",
           [](Session& self, py::handle staging) {
             auto& environment = self.machine.context.environment;
             environment.erase(kStagingVariable);
             if (!staging.is_none()) environment[kStagingVariable] = bytes_of(staging);
             self.machine.forget();
           })
      .def("toolchains_folder",
           [](Session& self) { return path_to_python(toolchains_folder(self.machine.context)); })
      .def("toolchains", &toolchains_to_python)
      .def("toolchain_variables",
           [](Session& self) {
             return variables_to_python(
                 without_gil([&] { return private_toolchain_variables(self.machine); }));
           })
      .def("missing_tools",
           [](Session& self, bool with_cuda) {
             return without_gil([&] { return find_missing_tools(self.machine, with_cuda); });
           })
      .def("fetch_with", &fetch_with)
      .def(
          "forget_need",
          [](Session& self, const Download& download) { forget_need(self.machine, download.need); })
      .def("plan_downloads",
           [](Session& self, const MissingTools& missing, const ChannelVersions& versions) {
             return plan_downloads(self.machine, missing, versions);
           })
      .def("finish_toolchain",
           [](Session& self, const Download& download, py::handle given, const Strings& packages) {
             const auto folder = bytes_of(given);
             return variables_to_python(without_gil(
                 [&] { return finish_toolchain(self.machine, download, folder, packages); }));
           });
}

}  // namespace torchmend
