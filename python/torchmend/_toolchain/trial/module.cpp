// The trial extension's module. It needs only Python.h, so it builds quickly and without torch.

#include <Python.h>

int trial_answer();

PyMODINIT_FUNC PyInit_torchmend_trial() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "torchmend_trial", nullptr, -1};
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr) PyModule_AddIntConstant(module, "answer", trial_answer());
  return module;
}
