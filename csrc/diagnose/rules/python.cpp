// Python code that uses what torch or NumPy has removed, and setup scripts that insist on a GPU.
// Python code is never repaired, so each rule names the edit.
#include "diagnose/name_list.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

struct Removal {
  std::string_view names;  // the first row that lists a name wins
  std::string_view edit;   // {} stands for the name's last part
};

constexpr Removal kRemovals[] = {
    {"torch._six.container_abcs", "write `import collections.abc as container_abcs`"},
    {"torch._six*",
     "use Python's own names: str for string_classes, int for int_classes, math.inf for inf, "
     "collections.abc for container_abcs"},
    {"torch.rfft torch.irfft torch.ifft", "call torch.fft.{}, which works on complex tensors"},
    {"torch.symeig", "call torch.linalg.eigh"},
    {"torch.solve torch.gesv", "call torch.linalg.solve(A, B); the arguments have changed places"},
    {"torch.lstsq torch.gels", "call torch.linalg.lstsq(A, B); the arguments have changed places"},
    {"torch.eig torch.matrix_rank torch.qr torch.cholesky", "call torch.linalg.{}"},
    {"torch.potrf", "call torch.linalg.cholesky"},
    {"torch.potrs", "call torch.cholesky_solve"},
    {"torch.trtrs", "call torch.linalg.solve_triangular"},
    {"torch.btrifact torch.btrisolve", "call torch.linalg.lu_factor and torch.linalg.lu_solve"},
    {"torch._utils._accumulate", "use itertools.accumulate"},
    {"torch.autograd.gradcheck.zero_gradients", "set each tensor's .grad to None"},
    {"torch._thnn* torch.nn._functions* torch.nn.backends* torch.legacy*",
     "use torch.nn and torch.nn.functional"},
    {"torch.utils.serialization.load_lua", "convert the file with the torchfile package"},
    {"torch.onnx.symbolic_registry torch.onnx._globals torch.onnx.symbolic_caffe2",
     "register symbolic functions with torch.onnx.register_custom_op_symbolic"},
    {"torchvision.transforms.functional_tensor", "import from torchvision.transforms.functional"},
    {"torchvision.models.utils", "import load_state_dict_from_url from torch.hub"},
    {"numpy.float numpy.int numpy.bool numpy.object numpy.str numpy.complex",
     "write Python's own {}"},
    {"numpy.long", "write Python's own int"},
    {"numpy.float_", "write numpy.float64"},
    {"numpy.complex_", "write numpy.complex128"},
    {"numpy.unicode numpy.unicode_", "write numpy.str_"},
    {"numpy.string_", "write numpy.bytes_"},
    {"numpy.Inf numpy.Infinity numpy.infty numpy.PINF numpy.NINF",
     "write numpy.inf or its negative"},
    {"numpy.NaN numpy.NAN", "write numpy.nan"},
    {"numpy.product numpy.cumproduct", "write numpy.prod or numpy.cumprod"},
    {"numpy.alltrue numpy.sometrue", "write numpy.all or numpy.any"},
    {"numpy.asscalar", "call the array's item()"},
    {"numpy.in1d", "write numpy.isin"},
    {"numpy.trapz", "write numpy.trapezoid"},
    {"numpy.distutils*", "use setuptools, with numpy.get_include() for the headers"},
};

bool name_removal(const std::string& name, std::string_view fallback, Clue& clue) {
  const auto* row = std::find_if(std::begin(kRemovals), std::end(kRemovals),
                                 [&](const Removal& each) { return is_listed(name, each.names); });
  if (row == std::end(kRemovals) && fallback.empty()) return false;
  const auto edit = row == std::end(kRemovals) ? fallback : row->edit;
  const std::string package(before(name, "."));
  clue.diagnostic.help = replace_all(edit, "{}", name.substr(name.rfind('.') + 1));
  return clue.name(
      package == "torch" ? Code::torch_api_removed : Code::dependency_version, name,
      formatted("`{}` was removed from {}", name, package == "numpy" ? "NumPy" : package));
}

bool name_module(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_removal(std::string(match.holes[0]), "", clue);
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
  return contains_any(record.preceding, {"setup.py\"", "setup.py`", "<string>"}) &&
         contains_any(record.origin, {"Error", "Exception"});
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
