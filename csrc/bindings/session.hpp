// A Session holds the core's state for one piece of work from Python: a load(), one extension of a
// setup.py, or one command. It works from a copy of the environment, and keeps what it has learned
// about the machine only for its own lifetime.
#pragma once

#include "bindings/bindings.hpp"
#include "bindings/python_system.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Used by one thread at a time.
struct Session {
  Session(Context context, pybind11::object client);

  PythonSystem system;
  Machine machine;
  pybind11::object fetch;  // what `machine.fetch` calls
};

void bind_builds(pybind11::module_& module, pybind11::class_<Session>& session);
void bind_commands(pybind11::module_& module, pybind11::class_<Session>& session);
void bind_cmake(pybind11::module_& module);
void bind_compiler_calls(pybind11::module_& module, pybind11::class_<Session>& session);
void bind_machine(pybind11::class_<Session>& session);
void bind_porting(pybind11::module_& module, pybind11::class_<Session>& session);
void bind_toolchains(pybind11::module_& module, pybind11::class_<Session>& session);

}  // namespace torchmend
