// Ports torch 0.4's calls around `at::Type`, the object that stood for a device and a dtype and
// made tensors. `tensor.type()` and `at::CUDA(dtype)` still give such an object, but all that it
// can do now is turn into TensorOptions.
#pragma once

#include "port/places.hpp"
#include "port/uses.hpp"

namespace torchmend::port {

// Whether the text shows that the expression is such an object.
bool is_tensor_type(const SourceFile& file, Span expression);

// Adds the calls that take a type first or are its methods, the class's name, and `Scalar(tensor)`.
void find_calls_of_tensor_types(const Places& code, Uses& uses);

}  // namespace torchmend::port
