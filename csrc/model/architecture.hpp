// GPU architectures as values. It parses them from TORCH_CUDA_ARCH_LIST and from nvcc's flags,
// writes them back, and knows which GPUs can run each one. Machine code runs only within its major
// version, whereas plain PTX also runs on every later GPU.
#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "model/options.hpp"

namespace torchmend {

struct Arch {
  int number = 0;      // 86 for compute capability 8.6
  std::string suffix;  // "a" or "f" for code that later GPUs cannot run
  bool is_ptx = false;

  std::string text() const;          // "8.6", "9.0a+PTX"
  std::string virtual_name() const;  // "compute_86"
  std::string flag() const;          // "-gencode=arch=compute_86,code=sm_86"
  bool runs_on(int capability) const;

  bool operator==(const Arch& other) const { return key() == other.key(); }
  bool operator<(const Arch& other) const { return key() < other.key(); }

 private:
  std::tuple<int, std::string, bool> key() const { return {number, suffix, is_ptx}; }
};

using Archs = std::vector<Arch>;

// "sm_86", "compute_90a", "8.6" or "86".
std::optional<Arch> parse_arch(std::string_view text);
// A TORCH_CUDA_ARCH_LIST, with any separators and spellings. Nothing if an entry is meaningless.
std::optional<Archs> parse_arch_list(std::string_view text);
// In the form that torch accepts: "7.5;8.6+PTX".
std::string arch_list_text(const Archs& archs);
std::string capability_text(int capability);
// A Jetson board and a desktop GPU of one generation cannot run each other's machine code.
bool is_jetson(int capability);
bool any_runs_on(const Archs& archs, int capability);

// What a command's -gencode, -arch and -code ask for. Empty for "native", "all" or no such flag.
Archs archs_of(const Command& nvcc_command);
bool names_archs(const Command& nvcc_command);
// Keeps the spelling of every flag whose architectures all stay.
Command with_archs(const Command& nvcc_command, const Archs& archs);

}  // namespace torchmend
