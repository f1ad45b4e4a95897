// One piece of work for Python: a load(), one extension of a setup.py, or one command.
#pragma once

#include "bindings/bindings.hpp"
#include "sys/posix_system.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Used by one thread at a time.
struct Session {
  explicit Session(Context context);

  PosixSystem system;
  Machine machine;
};

void bind_builds(pybind11::module_& module, pybind11::class_<Session>& session);
void bind_machine(pybind11::class_<Session>& session);
void bind_porting(pybind11::module_& module, pybind11::class_<Session>& session);

}  // namespace torchmend
