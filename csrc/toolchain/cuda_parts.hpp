// CUDA comes in many packages. This says which one holds a header or a library, under pip's and
// conda's names, and where on this machine CUDA's headers may be.
#pragma once

#include <string>
#include <string_view>

#include "toolchain/toolkits.hpp"

namespace torchmend {

struct CudaPart {
  std::string_view prefix;  // of its libraries and headers
  std::string_view pip;     // nvidia-<this>, with -cu12 before CUDA 13
  std::string_view conda;   // what a user installs
  // The conda package that holds the headers alone; {} is conda's name for the platform. "" if
  // the part has version numbers of its own, which must match torch's copy.
  std::string_view headers;
};

// `name` is a header, or a library as after -l. Null if it is not known to be CUDA's.
const CudaPart* cuda_part_of(std::string_view name);

// The toolkit's own folders first; /usr/include is left out, as compilers search it anyway.
Strings cuda_include_folders(Machine& machine, const Toolkit& in_use);

struct WheelHeader {
  std::string folder;  // the include folder
  int cuda_major = 0;  // as in the wheel's name; 0 if that has none
};

// Each copy of `header` that an installed nvidia-* wheel has brought, wherever it has put it.
std::vector<WheelHeader> find_in_nvidia_wheels(Machine& machine, const std::string& header);

}  // namespace torchmend
