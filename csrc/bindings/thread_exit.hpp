// Once the interpreter is shutting down, Python before 3.14 ends any other thread that asks for
// the GIL, by unwinding its stack. C++ frames do not survive that, and the process aborts. These
// calls stop the unwinding at the boundary, and let the thread sleep until the process ends.
#pragma once

#include <Python.h>

namespace torchmend {

void restore_thread(PyThreadState* state);
// Python code gives up the GIL and asks for it again at will, so calls need the same care.
PyObject* call_python(PyObject* function, PyObject* arguments);

}  // namespace torchmend
