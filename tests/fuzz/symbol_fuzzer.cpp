// A symbol in a log is not to be trusted: a short one can demangle to gigabytes.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "diagnose/text/names.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto readable = torchmend::logs::demangled("_Z" + std::string(data, data + size));
  if (torchmend::logs::shortened(readable).size() > 256) std::abort();
  return 0;
}
