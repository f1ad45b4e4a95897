#include "bindings/session.hpp"

#include "frontends/ahead/guesses.hpp"
#include "speed/background.hpp"
#include "speed/launch.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// Python's OpenSSL hashes faster than anything that the wheel could carry.
std::string digest(std::string_view bytes) {
  const GilHeld held;
  const auto view = py::memoryview::from_memory(bytes.empty() ? "" : bytes.data(),
                                                static_cast<py::ssize_t>(bytes.size()));
  const auto hash = call(py::module_::import("hashlib").attr("sha256"), view);
  return hash.attr("hexdigest")().cast<std::string>().substr(0, 32);
}

void throw_if_interrupted() {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

py::tuple run_launched(const Context& context, const py::list& argv) {
  PosixSystem system({digest, throw_if_interrupted});
  const auto words = strings_of(argv);
  if (words.empty()) throw py::value_error("the launcher needs a command");
  const auto exit = without_gil(
      [&] { return launch(system, context.environment, context.working_directory, words); });
  return py::make_tuple(exit.status, py::bytes(exit.output));
}

void work_in_background(const Context& context, const std::string& owner, const py::list& argv) {
  PosixSystem system({digest, [&] {
                        if (has_ended(system, owner))
                          throw std::runtime_error("the owner has ended");
                      }});
  const auto words = strings_of(argv);
  const GilReleased released;
  if (words.at(0) == kLookAhead) {
    build_guesses(system, context.environment, words.at(1));
  } else {
    launch(system, context.environment, context.working_directory, words);
  }
}

}  // namespace

Session::Session(Context context)
    : system({digest, throw_if_interrupted}), machine(system, std::move(context)) {}

void bind_session(py::module_& module) {
  // digest() needs this module. Importing it now keeps the import out of the middle of a build.
  py::module_::import("hashlib");
  module.def("launch", &run_launched);
  module.def("work_in_background", &work_in_background);
  py::class_<Session> session(module, "Session");
  session.def(py::init<Context>());
  bind_builds(module, session);
  bind_commands(module, session);
  bind_cmake(module);
  bind_compiler_calls(module, session);
  bind_machine(session);
  bind_porting(module, session);
  bind_toolchains(module, session);
}

}  // namespace torchmend
