// Compiled without exceptions, so that pthread_cleanup_push takes its C form, which needs no
// unwinder of ours: the core carries a private copy that cannot work with the system's.
#include "bindings/thread_exit.hpp"

#include <pthread.h>
#include <unistd.h>

namespace torchmend {
namespace {

[[noreturn]] void sleep_for_ever(void* /*unused*/) {
  while (true) ::pause();
}

}  // namespace

void restore_thread(PyThreadState* state) {
  pthread_cleanup_push(sleep_for_ever, nullptr);
  PyEval_RestoreThread(state);
  pthread_cleanup_pop(0);
}

PyObject* call_python(PyObject* function, PyObject* arguments) {
  PyObject* volatile result = nullptr;
  pthread_cleanup_push(sleep_for_ever, nullptr);
  result = PyObject_CallObject(function, arguments);
  pthread_cleanup_pop(0);
  return result;
}

}  // namespace torchmend
