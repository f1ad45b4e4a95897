#include "bindings/session.hpp"
#include "build/build_folder.hpp"
#include "build/in_place.hpp"
#include "build/jit.hpp"
#include "build/outcome.hpp"
#include "build/prerequisites.hpp"
#include "cache/manifest.hpp"
#include "inspect/inspect.hpp"
#include "repair/cuda_home.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// `hooks` must outlive the result; a handle is not counted, so no copy of it needs the GIL.
Console console_of(py::handle hooks) {
  const auto caller = [hooks](const char* method) {
    return [hooks, method](std::string_view text) {
      const GilHeld held;
      call(hooks.attr(method), py::bytes(text));
    };
  };
  return {caller("echo"), caller("notice"), caller("progress")};
}

Loader loader_of(py::handle hooks) {
  return {[hooks] {
            const GilHeld held;
            call(hooks.attr("before_build"));
          },
          [hooks](const std::string& pin, const std::string& file,
                  const Strings& preload) -> std::optional<std::string> {
            const GilHeld held;
            const auto error = call(hooks.attr("load"), path_to_python(pin), path_to_python(file),
                                    paths_to_python(preload));
            return error.is_none() ? std::nullopt : std::optional(bytes_of(error));
          }};
}

py::dict report_of(const std::optional<Repair>& repair) {
  return to_python(Report{true, {}, repair ? Repairs{*repair} : Repairs{}});
}

py::tuple load(Session& session, const py::dict& fields, py::handle console, py::handle loader) {
  const auto request = request_from(fields);
  const auto result = without_gil([&] {
    return load_extension(request, session.machine, console_of(console), loader_of(loader));
  });
  return py::make_tuple(to_python(result.report), path_to_python(result.mapped),
                        py::bytes(encode_records(result.inputs)));
}

py::dict build(Session& session, const py::dict& fields, py::handle console) {
  const auto request = request_from(fields);
  return to_python(without_gil([&] {
    return build_in_place(request, session.machine, console_of(console), session.carryover);
  }));
}

py::dict check(Session& session, const py::dict& fields) {
  const auto request = request_from(fields);
  return to_python(
      without_gil([&] { return check_only(request, session.machine, session.carryover); }));
}

py::dict explain_failure(Session& session, const py::dict& fields, const py::bytes& log) {
  const auto request = request_from(fields);
  const std::string text = log;
  return to_python(without_gil([&] {
    auto report = report_on_log(text, false);
    for (auto& diagnostic : report.diagnostics) {
      inspect(session.machine, {}, std::nullopt, diagnostic);
    }
    finish_report(request, session.machine, report);
    return report;
  }));
}

py::tuple cuda_home_correction(Session& session) {
  const auto correction = without_gil([&] { return correct_cuda_home(session.machine); });
  if (!correction) return py::make_tuple(py::none(), report_of(std::nullopt));
  return py::make_tuple(path_to_python(correction->root), report_of(correction->repair));
}

py::tuple needed_toolkit(Session& session) {
  std::string root;
  const auto report = without_gil([&] { return require_toolkit(session.machine, root); });
  return py::make_tuple(path_to_python(root), to_python(report));
}

}  // namespace

void bind_builds(py::class_<Session>& session) {
  session.def("load", &load)
      .def("build", &build)
      .def("check", &check)
      .def("start_second_round",
           [](Session& self) {
             return self.carryover.lesson &&
                    std::exchange(self.carryover.may_ask_for_second_round, false);
           })
      .def("give_up_second_round",
           [](Session& self) { self.carryover = {{}, std::nullopt, false}; })
      .def("explain_failure", &explain_failure)
      .def("correct_cuda_home", &cuda_home_correction)
      .def("require_toolkit", &needed_toolkit)
      .def("require_ninja",
           [](Session& self) {
             return to_python(without_gil([&] { return require_ninja(self.machine); }));
           })
      .def("usable_build_folder",
           [](Session& self, py::handle wanted, bool is_default) {
             const auto folder = usable_build_folder(self.machine, bytes_of(wanted), is_default);
             return py::make_tuple(path_to_python(folder.path), report_of(folder.repair));
           })
      .def("pin_source",
           [](Session& self, py::handle directory, py::handle name, const py::bytes& text) {
             return path_to_python(
                 pin_source(self.system, bytes_of(directory), bytes_of(name), text));
           })
      .def("first_change", [](Session& self, const py::bytes& inputs, py::handle directory) {
        Manifest manifest;  // without its gap, which is no change
        manifest.add_inputs_of(Manifest(decode_records(inputs).value_or(Records{})));
        return text_to_python(first_change(self.machine, manifest, bytes_of(directory),
                                           Trees::if_sources_were_saved));
      });
}

}  // namespace torchmend
