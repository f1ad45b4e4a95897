// The #error messages of header-only libraries and of deprecated headers.
#include "diagnose/removed_apis.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {

Rules dependency_rules() {
  return {
      {Code::dependency_version, "The version of CUB in your include path is not compatible",
       "THRUST_IGNORE_CUB_VERSION_CHECK", "the CUB on the include path does not match this Thrust",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help =
             "take the separate CUB off the include path: the toolkit has its own";
         return true;
       }},
      {Code::dependency_version,
       "pybind11 requires {w}|PYTHON < 3.{w} IS UNSUPPORTED|PYBIND11_VERSION_MAJOR {w}", "pybind11",
       "this pybind11 does not support this Python or compiler",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return contains(record.line(), "#error");
       }},
      {Code::cuda_api_removed, "__CUDACC_VER__ is no longer supported", "__CUDACC_VER__",
       "`__CUDACC_VER__` was removed from CUDA",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "use __CUDACC_VER_MAJOR__ and __CUDACC_VER_MINOR__";
         return true;
       }},
      {Code::cuda_api_removed, "Instruction {w} without `.sync` is not supported", "{0}",
       "`{0}` without .sync does not exist on sm_70 and newer",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help =
             "call the _sync form, with the mask of the threads that take part first";
         return true;
       }},
      {Code::cuda_api_removed, "has already been defined", "", "",
       [](const Record& record, const Match& /*match*/, Clue& clue) {
         const auto signature = after(record.message(), "function `");
         const auto words = split(replace_all(after(signature, "("), "const ", ""), " *,)");
         if (words.empty() || !contains_any(record.text, {"/include/sm_", "/include/cuda_"})) {
           return false;
         }
         const auto type = replace_all(words.front(), "__", "");
         return explain_removed_api(formatted("{}({})", before(signature, "("), type),
                                    clue.diagnostic);
       }},
      {Code::torch_api_removed, "{w} from `torch.utils.cpp_extension`", "{0}",
       "this torch's cpp_extension has no `{0}`",
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return contains(record.line(), "cannot import name");
       }},
      {Code::torch_api_removed,
       "TypeError: _jit_compile() missing|TypeError: _write_ninja_file() got an unexpected|"
       "TypeError: _write_ninja_file_and_build_library() missing",
       "", "the project calls a private function of torch whose arguments have changed"},
      {Code::torch_api_removed, "torch.utils.ffi is deprecated|No module named `torch.utils.ffi`",
       "torch.utils.ffi", "`torch.utils.ffi` was removed from torch",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "port the extension to torch.utils.cpp_extension";
         return true;
       }},
  };
}

}  // namespace torchmend::logs
