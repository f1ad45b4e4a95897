#ifndef OWN_HEADER_HPP
#define OWN_HEADER_HPP

#include <torch/extension.h>

using namespace torch;

struct Wrapped {
  Tensor inner;
};

inline const int kRegistered = static_cast<int>(get_num_threads());

template <>
struct pybind11::detail::type_caster<Wrapped> {
  PYBIND11_TYPE_CASTER(Wrapped, _("Wrapped"));

  bool load(handle source, bool) {
    value.inner = source.cast<Tensor>();
    return true;
  }
};

#endif
