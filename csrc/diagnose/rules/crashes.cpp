// A compiler, an assembler or a linker that crashed.
#include "diagnose/rules/rule.hpp"
#include "diagnose/source/libraries.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool name_crash(std::string_view tool, Clue& clue) {
  const bool is_of_cuda = is_one_of(tool, {"ptxas", "cicc", "cudafe++", "nvcc", "nvlink"});
  clue.diagnostic.help = formatted(
      "this is a bug in {}, and not in the code: {}. If it crashes at another place each time, "
      "lower MAX_JOBS",
      tool,
      !is_of_cuda ? "use another version of it, or a lower -O level for this file"
      : tool == "cudafe++"
          ? "use another version of the CUDA toolkit, or of the host compiler"
          : "use another version of the CUDA toolkit, or take the architecture that triggers it "
            "out of TORCH_CUDA_ARCH_LIST");
  return clue.name(Code::compiler_crash, tool, formatted("{} crashed", tool));
}

bool name_nvcc_part(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto tool = base_name(match.holes[0]);
  // That one points to the 32-bit cl.exe, and has a rule of its own.
  if (tool == "cudafe++" && starts_with(match.holes[1], "0xC0000005")) return false;
  return is_one_of(tool, {"ptxas", "cicc", "cudafe++", "nvlink", "fatbinary"}) &&
         name_crash(tool, clue);
}

// A crash in a library's header counts as a clash of versions, so that another compiler is tried.
bool name_host_compiler(const Record& record, const Match& /*match*/, Clue& clue) {
  const auto owner = owner_of(record.location.file);
  const bool is_clash = owner == Owner::torch || owner == Owner::pybind11 || owner == Owner::system;
  if (is_clash && contains(record.line(), "internal compiler")) return false;
  const auto* tool = contains(record.line(), "C1001")     ? "cl"
                     : contains(record.line(), "clang")   ? "clang"
                     : contains(record.line(), "codegen") ? "cicc"
                                                          : "gcc";
  return name_crash(tool, clue);
}

bool name_linker(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  return name_crash("the linker", clue) &&
         clue.name(Code::compiler_crash, "ld", "the linker crashed");
}

bool name_step(const Record& record, const Match& /*match*/, Clue& clue) {
  return contains_any(record.preceding, {"nvcc ", "FAILED: "}) &&
         name_crash(contains_any(record.preceding, {"nvcc ", ".cu"}) ? "nvcc" : "the compiler",
                    clue);
}

}  // namespace

Rules crash_rules() {
  return {
      {Code::compiler_crash, "{w} died due to signal {w}|{w} died with status {w}", "", "",
       name_nvcc_part},
      {Code::compiler_crash,
       "internal compiler error:|Internal Compiler Error (codegen)|C1001:|"
       "clang frontend command failed|unable to execute command: Segmentation fault",
       "", "", name_host_compiler},
      {Code::compiler_crash, "ld terminated with signal|LNK1000", "", "", name_linker},
      {Code::compiler_crash, "Segmentation fault", "", "", name_step, Weight::consequence},
      {Code::compiler_crash, "`ptxas` raised SIGSEGV", "", "",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         name_crash("ptxas", clue);
         clue.diagnostic.help = "set TRITON_PTXAS_PATH to the ptxas of another CUDA toolkit";
         return true;
       }},
  };
}

}  // namespace torchmend::logs
