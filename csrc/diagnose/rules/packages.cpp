// A prebuilt package that does not fit the torch, the NumPy or the Python beside it.
#include "diagnose/advice/log_facts.hpp"
#include "diagnose/advice/reinstall.hpp"
#include "diagnose/rules/rule.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kOtherTorch = "{0} was built for another torch or CUDA";
constexpr std::string_view kMissingOperator =
    "the operator {0} is missing, so its package was built for another torch";
constexpr std::string_view kNumPy =
    "upgrade or rebuild the package that was built for NumPy 1; or run `pip install \"numpy<2\"`, "
    "unless another package needs NumPy 2";
constexpr std::string_view kNewerNumPy =
    "a package was built for a newer NumPy than this one: upgrade NumPy within its major version, "
    "or rebuild that package";
constexpr std::string_view kOwnCudnn =
    "take the other cuDNN's folder out of LD_LIBRARY_PATH, or on Windows out of PATH, as torch "
    "brings its own";
constexpr std::string_view kCodec =
    "it needs FFmpeg's shared libraries, and one release of torch. If `ffmpeg -version` fails, "
    "install FFmpeg (on Windows, a shared build); otherwise install the torchcodec that its README "
    "lists for this torch";
constexpr std::string_view kWheelTags =
    "take the wheel whose name has this Python's tag and this platform; `pip debug --verbose` "
    "lists those that fit";
constexpr std::string_view kNoRelease =
    "that release has no wheel for this Python, platform or index: use a Python that it supports, "
    "or drop the pin; a version with +cu needs torch's own --index-url";
constexpr std::string_view kNoTorchmend =
    "name a folder that has a fitting wheel of torchmend with --find-links, or change the "
    "requirement";
constexpr std::string_view kPythonVersion =
    "use a Python in the range that the message names, or another release of the package";
constexpr std::string_view kCustomOps =
    "the extension _C was not built, or does not load: set CUDA_HOME to a toolkit of torch's CUDA "
    "version, run `pip install --no-build-isolation -e .` in the project's sources, and check "
    "that its _C can be imported after torch";

bool lacks_cuda_part(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  clue.lacks_cuda_part = true;
  return true;
}

bool is_of_companion(const Record& /*record*/, const Match& match, Clue& clue) {
  const auto package = before(match.holes[0], "::");
  return is_one_of(package, {"torchvision", "torchaudio", "xformers", "torch_scatter",
                             "torch_sparse", "torch_cluster"}) &&
         clue.name(Code::package_conflict, package, clue.diagnostic.message);
}

bool is_companion_for_cpu(const Record& record, const Match& match, Clue& clue) {
  return lacks_cuda_part(record, match, clue) && is_of_companion(record, match, clue);
}

bool name_missing_operator(const Record& record, const Match& /*match*/, Clue& clue) {
  const auto whole = find_pattern(record.text, "operator {w} does not exist", record.line_end);
  if (!whole) return false;
  clue.diagnostic.message = whole->fill(kMissingOperator);
  return is_of_companion(record, *whole, clue);
}

// "PyTorch 2.5.1+cu124 with CUDA 1204 (you have 2.5.1+cpu)"
bool name_xformers_torch(const Record& record, const Match& /*match*/, Clue& clue) {
  clue.diagnostic.severity = Severity::error;  // printed as a warning, but its kernels are gone
  const auto versions = find_pattern(record.text, "PyTorch {w} with CUDA {w} (you have {w})");
  if (!versions) return true;
  const auto wanted = versions->holes[0];
  const std::string found(versions->holes[2]);
  const auto message = formatted("xformers was built for torch {}, and this is {}", wanted, found);
  if (!ends_with(found, "+cpu")) {
    clue.diagnostic.help = advise_known_package("xformers", found);
    return clue.name(Code::package_conflict, "xformers", message);
  }
  clue.diagnostic.help =
      advise_cuda_torch(std::string(before(wanted, "+")), std::string(after(wanted, "+")));
  return clue.name(Code::torch_without_cuda, "torch", message);
}

bool name_range(std::string_view package, std::string_view range, std::string_view command,
                Clue& clue) {
  const auto wanted = std::string(package) + replace_all(range, " ", "");
  clue.diagnostic.help = formatted("run `{} \"{}\"`", command, wanted);
  return clue.name(Code::package_conflict, package, "another package needs " + wanted);
}

bool name_mmcv_range(const Record& record, const Match& match, Clue& clue) {
  auto range = trim(before(std::string_view(record.text).substr(match.end), ". "));
  if (ends_with(range, ".")) range.remove_suffix(1);
  if (!starts_with(range, ">=1.")) return name_range("mmcv", range, "mim install", clue);
  // Before 2.0, the package of that name has no compiled part.
  name_range("mmcv-full", range, "mim install", clue);
  clue.diagnostic.help = "run `pip uninstall -y mmcv`, then " + clue.diagnostic.help;
  return true;
}

bool name_flash_range(const Record& /*record*/, const Match& match, Clue& clue) {
  return name_range("flash-attn", match.holes[0], "pip install --no-deps --no-build-isolation",
                    clue);
}

// An installed package, and not the user's own code, has asked torch for a name that it lacks.
bool name_user_of_torch(const Record& record, const Match& /*match*/, Clue& clue) {
  const auto package = package_of_last_frame(record.preceding);
  return is_one_of(package, {"torchvision", "torchaudio", "xformers", "torchao"}) &&
         contains_any(record.line(),
                      {"module `torch`", "module `torch.", "from `torch`", "from `torch."}) &&
         clue.name(Code::package_conflict, package,
                   package + " was made for another release of torch");
}

// pip ends the line with the requirement as it was written, such as torchvision==0.19+cu121.
bool name_requirement(const Record& record, const Match& /*match*/, Clue& clue) {
  const auto wanted = trim(before(after(record.evidence, "found for "), ";"));
  const auto package = wanted.substr(0, wanted.find_first_of("<>=!~[( "));
  clue.diagnostic.help = package == "torchmend" ? kNoTorchmend : kNoRelease;
  return !package.empty() && clue.name(Code::package_conflict, package,
                                       formatted("pip found no release that fits `{}`", wanted));
}

bool name_pin(const Record& /*record*/, const Match& match, Clue& clue) {
  clue.diagnostic.help = match.fill(
      "install torch and the packages that were built for it in one command, so that pip picks "
      "releases that fit; this one needs torch{0}. To keep your torch, pin it in that command");
  return true;
}

}  // namespace

Rules package_rules() {
  return {
      // "operator" alone would be found in every nvcc command, in __CUDA_NO_HALF_OPERATORS__.
      {Code::package_conflict, "operator torch|operator xformers", "", "", name_missing_operator},
      {Code::package_conflict, "No such operator {w}", "", kMissingOperator, is_of_companion},
      {Code::package_conflict, "Could not run {w} with arguments from the `CUDA` backend", "",
       "the operator {0} has no CUDA kernel, so its package is a build for the CPU",
       is_companion_for_cpu},
      {Code::package_conflict,
       "partially initialized module `torchvision` has no attribute|partially initialized module "
       "`torchvision` from|Couldn't load custom C++ ops",
       "torchvision", "torchvision was built for another torch or CUDA", nullptr,
       Weight::consequence},
      {Code::package_conflict, "Failed to load image Python extension", "torchvision",
       "torchvision cannot load its library for images, most often as it was built for another "
       "torch",
       nullptr, Weight::also_as_warning},
      {Code::package_conflict, "AttributeError: module `torch|ImportError: cannot import name", "",
       "", name_user_of_torch, Weight::consequence},
      {Code::package_conflict, "cpp extensions due to incompatible torch version {w} for {w}",
       "{1}", "{1} was built for another torch than {0}", nullptr, Weight::also_as_warning},
      {Code::package_conflict, "Could not load libtorchcodec", "torchcodec",
       "torchcodec cannot load its library", advise<kCodec>},
      {Code::package_conflict, "cuDNN version incompatibility", "cudnn",
       "another cuDNN was loaded ahead of torch's own", advise<kOwnCudnn>},
      {Code::package_conflict, "Detected that PyTorch and {w} were compiled with different CUDA",
       "{0}", kOtherTorch},
      {Code::package_conflict, "can't load C++/CUDA extensions", "xformers",
       "xformers was built for another torch or CUDA", name_xformers_torch,
       Weight::also_as_warning},
      {Code::package_conflict,
       "xFormers wasn't build with CUDA support|Need to compile C++ extensions to", "xformers",
       "this xformers has no CUDA kernels for this torch", nullptr, Weight::consequence},
      {Code::package_conflict,
       "Not compiled with GPU support|Not compiled with CUDA support|"
       "implementation for device cuda:{w} not found|not compiled with GPU support|was not "
       "compiled with CUDA support|was built without CUDA support",
       "", "the extension was built without its CUDA part", lacks_cuda_part, Weight::consequence},
      {Code::package_conflict,
       "bitsandbytes was compiled without GPU support|CUDA Setup failed despite|Configured CUDA "
       "binary not found at|Could not find the bitsandbytes CUDA binary",
       "bitsandbytes", "this bitsandbytes has no library for this CUDA", nullptr,
       Weight::consequence},
      {Code::package_conflict, "name `_C` is not defined", "_C",
       "the package's extension _C was not built, or failed to load", advise<kCustomOps>,
       Weight::consequence},
      {Code::package_conflict, "Failed to load custom C++ ops", "_C",
       "the package's extension _C was not built, or failed to load", advise<kCustomOps>,
       Weight::also_as_warning},
      {Code::package_conflict, "module compiled against API version {w} but this version of numpy",
       "numpy", "a package was built for a newer NumPy", advise<kNewerNumPy>},
      {Code::package_conflict, "MMCV=={w} is used but incompatible. Please install mmcv", "", "",
       name_mmcv_range},
      {Code::package_conflict, "Requires Flash-Attention version {w} but got", "", "",
       name_flash_range},
      {Code::package_conflict,
       "compiled using NumPy 1.x cannot be run|numpy.dtype size changed|_ARRAY_API not found|"
       "numpy.core.multiarray failed to import|RuntimeError: Numpy is not available",
       "numpy", "a package was built for another NumPy", advise<kNumPy>, Weight::consequence},
      {Code::package_conflict, "requires torch{w}, but you have torch", "torch",
       "an installed package needs torch{0}", name_pin, Weight::consequence},
      {Code::package_conflict, "is not a supported wheel on this platform", "wheel",
       "the wheel is for another Python or platform", advise<kWheelTags>},
      {Code::package_conflict,
       "No matching distribution found for torch|No matching distribution found for xformers", "",
       "", name_requirement},
      {Code::package_conflict,
       "have a source distribution or wheel for the current platform|has no wheels with a matching",
       "wheel", "that release has no wheel for this Python or platform", advise<kNoRelease>},
      {Code::package_conflict, "requires a different Python", "python",
       "the package does not support this Python", advise<kPythonVersion>},
  };
}

}  // namespace torchmend::logs
