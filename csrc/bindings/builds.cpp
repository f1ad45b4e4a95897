// Binds the front ends for load() and setuptools. The core returns what it needs from Python as a
// value, and calls back only to show progress and to let signal handlers run.
#include "bindings/session.hpp"
#include "engine/look_ahead.hpp"
#include "engine/reports.hpp"
#include "frontends/load/build_folder.hpp"
#include "frontends/load/load_job.hpp"
#include "frontends/setuptools/extension_build.hpp"
#include "frontends/torch/checks.hpp"
#include "repair/advice.hpp"
#include "repair/cuda_home.hpp"
#include "util/path.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// `console` must outlive the result. The callbacks hold it as a py::handle, which has no reference
// count, so they can be copied without the GIL.
Console console_of(py::handle console) {
  const auto caller = [console](const char* method) {
    return [console, method](std::string_view text) {
      const GilHeld held;
      call(console.attr(method), py::bytes(text));
    };
  };
  const GilHeld held;
  return {caller("echo"), caller("notice"), caller("progress"),
          console.attr("shows_progress").cast<bool>()};
}

Report report_of(const std::optional<Repair>& repair) {
  return {true, {}, repair ? Repairs{*repair} : Repairs{}};
}

// A traceback may keep the Python object alive for long, so close() ends the job and its lease.
struct ClosableLoadJob {
  std::unique_ptr<LoadJob> job;
  Report refusal;  // fails if there could be no job
};

void bind_load(py::module_& module) {
  const py::class_<ReadScript> read_script(module, "ReadScript");
  py::class_<RunTorchChecks>(module, "RunTorchChecks")
      .def_readonly("checks_compiler", &RunTorchChecks::checks_compiler);
  py::class_<OpenLibrary>(module, "OpenLibrary")
      .def_property_readonly("hashed_file", path_in(&OpenLibrary::hashed_file))
      .def_property_readonly("file", path_in(&OpenLibrary::file))
      .def_property_readonly("preload",
                             [](const OpenLibrary& need) { return paths_to_python(need.preload); });
  py::class_<LoadResult>(module, "LoadResult")
      .def_readonly("report", &LoadResult::report)
      .def_property_readonly("mapped", path_in(&LoadResult::mapped))
      .def("first_change",
           [](const LoadResult& result, Session& session, py::handle directory) {
             const auto inputs = Manifest(result.entry.rows).without_gap();  // a gap shows no edit
             return text_to_python(first_change(session.machine, inputs, bytes_of(directory),
                                                Trees::if_sources_were_saved));
           })
      .def("put_back", [](const LoadResult& result, Session& session, py::handle file) {
        const auto where = bytes_of(file);
        install(session.machine, {"", path::parent(where)}, path::name(where), result.entry);
      });
  const auto start = [](Session& session, const Request& request, py::handle console) {
    try {
      return ClosableLoadJob{without_gil([&] {
        return std::make_unique<LoadJob>(request, session.machine, console_of(console));
      })};
    } catch (const Unreadable& error) {
      return ClosableLoadJob{nullptr, {false, {error.cause}}};
    }
  };
  py::class_<ClosableLoadJob>(module, "LoadJob")
      .def(py::init(start), py::keep_alive<1, 2>(), py::keep_alive<1, 4>())
      .def("resume",
           [](ClosableLoadJob& self, py::handle error) -> LoadJob::Need {
             if (!self.refusal.ok) return LoadResult{self.refusal};
             if (!self.job) throw py::value_error("the job is closed");
             const auto text = error.is_none() ? std::nullopt : std::optional(bytes_of(error));
             return without_gil([&] { return self.job->resume(text); });
           })
      .def("note_script",
           [](ClosableLoadJob& self, const Request& request) {
             if (self.job) self.job->note_script(request);
           })
      .def("look_ahead",
           [](ClosableLoadJob& self, std::vector<Request> guesses) {
             if (self.job) self.job->look_ahead(std::move(guesses));
           })
      .def("close", [](ClosableLoadJob& self) { self.job.reset(); });
}

void bind_setuptools(py::module_& module) {
  py::class_<ExtensionBuild>(module, "ExtensionBuild")
      .def(py::init([](Session& session) { return ExtensionBuild(session.machine); }),
           py::keep_alive<1, 2>())
      .def("run",
           [](ExtensionBuild& self, const Request& request, py::handle console) {
             return without_gil([&] { return self.run(request, console_of(console)); });
           })
      .def("look_ahead", &ExtensionBuild::look_ahead)
      .def("check", &ExtensionBuild::check, py::call_guard<GilReleased>())
      .def("make_objects_distinct", [](ExtensionBuild& self, py::handle sources, py::handle given) {
        auto objects = strings_of(given);
        const auto report = self.make_objects_distinct(strings_of(sources), objects);
        return py::make_tuple(paths_to_python(objects), report);
      });
}

}  // namespace

void bind_builds(py::module_& module, py::class_<Session>& session) {
  bind_load(module);
  bind_setuptools(module);
  module.def("merged", &merged);
  session.def("may_look_ahead", [](Session& self) { return may_look_ahead(self.machine); })
      .def("check",
           [](Session& self, const Request& request) {
             ToolChoices choices;
             return without_gil([&] { return check_request(request, self.machine, choices); });
           })
      .def("explain_failure",
           [](Session& self, const Request& request, const std::string& log) {
             return without_gil([&] { return explain_torch_error(request, self.machine, log); });
           })
      .def("pip_command",
           [](Session& self, const std::string& requirement) {
             return text_to_python(pip_command(self.machine, requirement));
           })
      .def("python_repair",
           [](Session& self, const std::string& code, py::handle cause, py::handle change,
              py::handle permanent_fix) {
             if (!self.machine.settings.allows(Grade::safe)) return Report{};
             return report_of(Repair{code_named(code).value_or(Code::unknown), Grade::safe,
                                     bytes_of(cause), bytes_of(change), bytes_of(permanent_fix),
                                     Outcome::applied});
           })
      .def("correct_cuda_home",
           [](Session& self) {
             const auto found = without_gil([&] { return correct_cuda_home(self.machine); });
             return py::make_tuple(path_to_python(found ? found->root : ""),
                                   report_of(found ? std::optional(found->repair) : std::nullopt));
           })
      .def("require_toolkit",
           [](Session& self) {
             std::string root;
             const auto report = without_gil([&] { return require_toolkit(self.machine, root); });
             return py::make_tuple(path_to_python(root), report);
           })
      .def("require_ninja",
           [](Session& self) { return without_gil([&] { return require_ninja(self.machine); }); })
      .def("usable_build_folder",
           [](Session& self, py::handle wanted, bool is_default) {
             const auto folder = usable_build_folder(self.machine, bytes_of(wanted), is_default);
             return py::make_tuple(path_to_python(folder.path), report_of(folder.repair));
           })
      .def("write_inline_source",
           [](Session& self, py::handle directory, py::handle name, const py::bytes& text) {
             return path_to_python(
                 write_inline_source(self.system, bytes_of(directory), bytes_of(name), text));
           });
}

}  // namespace torchmend
