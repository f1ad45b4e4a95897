// Torch comes in through the user's header, with a using-directive and a caster of its own.
#include "own_header.hpp"

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("scaled", [](const Wrapped& x) { return relu(x.inner.to(kHalf)) * kRegistered; });
}
