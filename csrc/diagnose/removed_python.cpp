#include "diagnose/removed_python.hpp"

#include "diagnose/name_list.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

// In both tables the first row that lists a name wins, and {} stands for the name's last part.
struct Exact {
  std::string_view names;
  std::string_view today;
  std::string_view needs;
};

constexpr Exact kExact[] = {
    {"torch._six.container_abcs", "collections.abc", "collections.abc"},
    {"torch._six.string_classes", "(str, bytes)", ""},
    {"torch._six.int_classes", "int", ""},
    {"torch._six.inf torch._six.nan", "math.{}", "math"},
    {"torch._six.PY2", "False", ""},
    {"torch._six.PY3 torch._six.PY37", "True", ""},
    {"torch._six.builtins torch._six.queue", "{}", "{}"},
    {"torch._six.FileNotFoundError", "{}", ""},
    {"torch._six.StringIO", "io.StringIO", "io"},
    {"torch._six.imap", "map", ""},
    {"torch._utils._accumulate", "itertools.accumulate", "itertools"},
    {"torchvision.transforms.functional_tensor", "torchvision.transforms._{}",
     "torchvision.transforms._{}"},
    {"torchvision.models.utils.load_state_dict_from_url", "torch.hub.{}", "torch.hub"},
    {"numpy.float numpy.int numpy.bool numpy.object numpy.str numpy.complex", "{}", ""},
    {"numpy.long", "int", ""},
    {"numpy.unicode", "str", ""},
    {"numpy.float_", "numpy.float64", "numpy"},
    {"numpy.complex_ numpy.cfloat", "numpy.complex128", "numpy"},
    {"numpy.unicode_", "numpy.str_", "numpy"},
    {"numpy.string_", "numpy.bytes_", "numpy"},
    {"numpy.bool8", "numpy.bool_", "numpy"},
    {"numpy.int0", "numpy.intp", "numpy"},
    {"numpy.Inf numpy.Infinity numpy.infty numpy.PINF", "numpy.inf", "numpy"},
    {"numpy.NINF", "(-numpy.inf)", "numpy"},
    {"numpy.NaN numpy.NAN", "numpy.nan", "numpy"},
    {"numpy.product", "numpy.prod", "numpy"},
    {"numpy.cumproduct", "numpy.cumprod", "numpy"},
    {"numpy.alltrue", "numpy.all", "numpy"},
    {"numpy.sometrue", "numpy.any", "numpy"},
    {"numpy.round_", "numpy.round", "numpy"},
    {"numpy.row_stack", "numpy.vstack", "numpy"},
    {"numpy.mat", "numpy.asmatrix", "numpy"},
    {"numpy.trapz", "numpy.trapezoid", "numpy"},
    {"numpy.math", "math", "math"},
    {"numpy.asscalar", "lambda value: (value).item()", ""},
    {"collections.Awaitable collections.Callable collections.Collection collections.Container "
     "collections.Coroutine collections.Generator collections.Hashable collections.ItemsView "
     "collections.Iterable collections.Iterator collections.KeysView collections.Mapping "
     "collections.MappingView collections.MutableMapping collections.MutableSequence "
     "collections.MutableSet collections.Reversible collections.Sequence collections.Set "
     "collections.Sized collections.ValuesView",
     "collections.abc.{}", "collections.abc"},
    {"importlib.find_loader pkgutil.find_loader",
     R"(lambda value: getattr(importlib.util.find_spec(value), "loader", None))", "importlib.util"},
    {"configparser.SafeConfigParser", "configparser.ConfigParser", "configparser"},
    {"base64.encodestring", "base64.encodebytes", "base64"},
    {"base64.decodestring", "base64.decodebytes", "base64"},
};

struct Inexact {
  std::string_view names;
  std::string_view edit;
};

constexpr Inexact kInexact[] = {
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
    {"torch.autograd.gradcheck.zero_gradients", "set each tensor's .grad to None"},
    {"torch._thnn* torch.nn._functions* torch.nn.backends* torch.legacy torch.legacy.*",
     "use torch.nn and torch.nn.functional"},
    {"torch.utils.serialization.load_lua", "convert the file with the torchfile package"},
    {"torch.onnx.symbolic_registry torch.onnx._globals torch.onnx.symbolic_caffe2",
     "register symbolic functions with torch.onnx.register_custom_op_symbolic"},
    {"torchvision.models.utils", "import load_state_dict_from_url from torch.hub"},
    {"numpy.in1d", "write numpy.isin"},
    {"numpy.distutils*", "use setuptools, with numpy.get_include() for the headers"},
    {"inspect.getargspec", "call inspect.getfullargspec, whose result has more fields"},
    {"time.clock", "call time.perf_counter or time.process_time"},
    {"fractions.gcd", "call math.gcd, whose result is never negative"},
    {"platform.linux_distribution platform.dist", "use the distro package"},
    {"imp", "use importlib"},
    {"pkg_resources", "use importlib.metadata and importlib.resources, or install 'setuptools<82'"},
};

std::string_view former_home(std::string_view package) {
  if (package == "numpy") return "NumPy";
  if (package == "pkg_resources") return "setuptools";
  return starts_with(package, "torch") ? package : "Python";
}

}  // namespace

Diagnostic describe_python_removal(const std::string& name, std::string_view help) {
  const auto package = before(name, ".");
  Diagnostic diagnostic{package == "torch" ? Code::torch_api_removed : Code::dependency_version,
                        formatted("`{}` was removed from {}", name, former_home(package)), name};
  diagnostic.help = help;
  return diagnostic;
}

std::optional<PythonRemoval> python_removal(const std::string& name) {
  const auto filled = [&](std::string_view text) {
    return replace_all(text, "{}", name.substr(name.rfind('.') + 1));
  };
  for (const auto& [names, today, needs] : kExact) {
    if (!logs::is_listed(name, names)) continue;
    const auto written = filled(starts_with(today, "lambda") ? after(today, ": ") : today);
    const auto help = formatted("write `{}`", written);
    return PythonRemoval{describe_python_removal(name, help), filled(today), filled(needs)};
  }
  for (const auto& [names, edit] : kInexact) {
    if (logs::is_listed(name, names)) return {{describe_python_removal(name, filled(edit))}};
  }
  return std::nullopt;
}

bool can_be_given_back(const std::string& name) {
  return std::any_of(std::begin(kExact), std::end(kExact), [&](const Exact& row) {
    return logs::is_listed(name, row.names) ||
           (python_removal(name) && starts_with(row.names, name + "."));
  });
}

}  // namespace torchmend
