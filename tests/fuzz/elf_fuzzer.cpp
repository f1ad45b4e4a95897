// Reads the input as a library, and again laid over a valid one, which chance would not build.
#include <cstddef>
#include <cstdint>

#include "../unit/elf_sample.hpp"
#include "../unit/fake_system.hpp"
#include "sys/elf.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace torchmend;
  auto patched = sample_library();
  for (std::size_t at = 0; at + 2 < size; at += 3) {
    patched[(data[at] * 256U + data[at + 1]) % patched.size()] = static_cast<char>(data[at + 2]);
  }
  FakeSystem system;
  for (const auto& bytes : {std::string(data, data + size), patched}) {
    system.put("/lib.so", bytes);
    read_elf(system, "/lib.so", Symbols::read);
    read_gpu_images(system, "/lib.so");
    read_symbol_table(system, "/lib.so");
  }
  return 0;
}
