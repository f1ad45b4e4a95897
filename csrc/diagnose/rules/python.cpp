// Python code that uses a removed name, and setup scripts that insist on a GPU.
#include "diagnose/removed_python.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

bool name_removal(const std::string& name, std::string_view fallback, Clue& clue) {
  const auto removal = python_removal(name);
  if (!removal && fallback.empty()) return false;
  const auto found = removal ? removal->diagnostic : describe_python_removal(name, fallback);
  clue.diagnostic.help = found.help;
  return clue.name(found.code, name, found.message);
}

// A missing package is a matter for the rules about dependencies.
bool name_module(const Record& /*record*/, const Match& match, Clue& clue) {
  return contains(match.holes[0], ".") && name_removal(std::string(match.holes[0]), "", clue);
}

bool name_attribute(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_removal(formatted("{}.{}", match.holes[0], match.holes[1]), "", clue);
}

bool name_import(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_removal(formatted("{}.{}", match.holes[1], match.holes[0]), "", clue);
}

bool name_numpy_2_removal(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_removal(formatted("numpy.{}", after(match.holes[0], ".")),
                      "make the edit that NumPy's message names, or install 'numpy<2'", clue);
}

// At run time the same words mean that a program needs a GPU, which no build can change.
bool is_from_setup_script(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  // Setup scripts, unlike programs, raise NotImplementedError for it.
  const bool is_alone = !contains(record.preceding, "File ") &&
                        record.origin == "NotImplementedError" &&
                        contains(record.line(), "not avail");
  return is_alone || (contains_any(record.preceding, {"setup.py\"", "setup.py`", "<string>"}) &&
                      contains_any(record.origin, {"Error", "Exception"}));
}

}  // namespace

Rules python_rules() {
  return {
      {Code::torch_api_removed, "No module named {w}", "", "", name_module},
      {Code::torch_api_removed, "module {w} has no attribute {w}", "", "", name_attribute},
      {Code::torch_api_removed, "cannot import name {w} from {w}", "", "", name_import},
      {Code::dependency_version, "{w} was removed in the NumPy 2", "", "", name_numpy_2_removal},
      {Code::torch_api_removed, "Legacy autograd function with non-static forward method",
       "torch.autograd.Function", "torch no longer calls an instance of an autograd Function",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help =
             "make forward and backward static methods that take ctx, and call apply()";
         return true;
       }},
      {Code::torch_api_removed, "This function was deprecated since version {w} and is now removed",
       "", "the code calls a function that torch has removed",
       [](const Record& /*record*/, const Match& /*match*/, Clue& clue) {
         clue.diagnostic.help = "call the torch.linalg function that the message names";
         return true;
       }},
      {Code::gpu_not_visible,
       "Cuda is not avail|CUDA is not avail|CPU version is not implemented|CUDA is required to", "",
       "the setup script stopped because it saw no GPU", is_from_setup_script},
      {Code::gpu_not_visible,
       "GPU is required to build|GPU is required to compile|GPU is required to install", "",
       "the setup script stopped because it saw no GPU"},
  };
}

}  // namespace torchmend::logs
