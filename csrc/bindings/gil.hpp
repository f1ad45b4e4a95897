// Gives up the GIL while the core works, and takes it back to call Python. Unlike pybind11's own
// guards, these are safe in a daemon thread while the interpreter exits; see thread_exit.hpp.
#pragma once

#include <pybind11/pybind11.h>

#include <utility>

#include "bindings/thread_exit.hpp"

namespace torchmend {

// Set while this thread has given up the GIL.
inline thread_local PyThreadState* released_state = nullptr;

class GilReleased {
 public:
  GilReleased() { released_state = PyEval_SaveThread(); }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() { restore_thread(std::exchange(released_state, nullptr)); }
};

class GilHeld {
 public:
  GilHeld() : was_released_(released_state != nullptr) {
    if (was_released_) restore_thread(std::exchange(released_state, nullptr));
    state_ = PyGILState_Ensure();  // for a thread that the core has started itself
  }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() {
    PyGILState_Release(state_);
    if (was_released_) released_state = PyEval_SaveThread();
  }

 private:
  bool was_released_;
  PyGILState_STATE state_;
};

template <typename Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

template <typename... Arguments>
pybind11::object call(pybind11::handle function, const Arguments&... arguments) {
  auto* result = call_python(function.ptr(), pybind11::make_tuple(arguments...).ptr());
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace torchmend
