// One piece of work for Python: a load(), one extension of a setup.py, or one command.
#pragma once

#include "bindings/bindings.hpp"
#include "bindings/gil.hpp"
#include "build/in_place.hpp"
#include "sys/posix_system.hpp"
#include "toolchain/machine.hpp"

namespace torchmend {

// Used by one thread at a time.
struct Session {
  explicit Session(const pybind11::dict& context);

  PosixSystem system;
  Machine machine;
  Carryover carryover;
};

void bind_builds(pybind11::class_<Session>& session);
void bind_machine(pybind11::class_<Session>& session);

}  // namespace torchmend
