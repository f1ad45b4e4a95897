#include <Python.h>

#include "wkv.h"

#define JOIN(a, b) a##b
#define INIT_OF(name) JOIN(PyInit_, name)
#define SPELL(name) #name
#define NAME_OF(name) SPELL(name)

namespace {

PyObject* forward(PyObject* /*module*/, PyObject* arguments) {
  float decay = 0, bonus = 0, k[3], v[3];
  if (!PyArg_ParseTuple(arguments, "ff(fff)(fff)", &decay, &bonus, k, k + 1, k + 2, v, v + 1,
                        v + 2)) {
    return nullptr;
  }
  return PyFloat_FromDouble(wkv_last(decay, bonus, k, v, 3));
}

PyObject* facts(PyObject* /*module*/, PyObject* /*arguments*/) {
  const KernelFacts kernel = kernel_facts();
  return Py_BuildValue("{si si sl si si si si ss}", "value", VALUE, "gcc", __GNUC__, "standard",
                       __cplusplus, "kernel_value", kernel.value, "kernel_gcc", kernel.gcc, "nvcc",
                       kernel.nvcc, "runtime", kernel.runtime, "architectures",
                       kernel.architectures);
}

}  // namespace

PyMODINIT_FUNC INIT_OF(TORCH_EXTENSION_NAME)() {
  static PyMethodDef methods[] = {
      {"forward", forward, METH_VARARGS, nullptr}, {"facts", facts, METH_NOARGS, nullptr}, {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, NAME_OF(TORCH_EXTENSION_NAME), nullptr,
                                   -1, methods};
  return PyModule_Create(&definition);
}
