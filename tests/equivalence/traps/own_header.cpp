// Torch comes in through the user's header, with a using-directive and a caster of its own.
#include "own_header.hpp"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("noise",
             [](const Wrapped& x) { return rand_like(x.inner, requires_grad()) * registered; });
}
