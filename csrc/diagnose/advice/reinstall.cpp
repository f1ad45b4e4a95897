#include "diagnose/advice/reinstall.hpp"

#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kTorchIndex = "https://download.pytorch.org/whl/";

std::string index_option(std::string_view tag) {
  return tag.empty() ? "" : formatted(" --index-url {}{}", kTorchIndex, tag);
}

std::string from_torchs_index(const std::string& name, const std::string& torch) {
  if (torch.empty()) {
    return formatted(
        "{0} must come from the same release and index as torch: run `pip uninstall -y torch {0}`, "
        "then `pip install torch {0}{1}`, with your CUDA's tag for cu128",
        name, index_option("cu128"));
  }
  // With torch pinned, pip picks the release that was built for it.
  return formatted(
      "install the {0} that was built for this torch: run `pip uninstall -y {0}`, "
      "then `pip install {0} torch=={1}{2}`",
      name, before(torch, "+"), index_option(after(torch, "+")));
}

std::string from_pyg(const std::string& name, const std::string& torch) {
  const auto numbers = split(before(torch, "+"), ".");
  const auto page = numbers.size() < 2 || !contains(torch, "+")
                        ? "TORCH+CUDA"
                        : formatted("{}.{}.0+{}", numbers[0], numbers[1], after(torch, "+"));
  return formatted(
      "run `pip uninstall -y {0}`, then `pip install --no-cache-dir {0} -f "
      "https://data.pyg.org/whl/torch-{1}.html`{2}; if that page has no wheel, build it with "
      "FORCE_CUDA=1 and --no-build-isolation",
      name, page, page == "TORCH+CUDA" ? ", with torch.__version__ for TORCH+CUDA" : "");
}

}  // namespace

std::string distribution_of(std::string_view module) {
  static const std::pair<std::string_view, std::string_view> names[] = {
      {"flash_attn", "flash-attn"},
      {"selective_scan_cuda", "mamba-ssm"},
      {"causal_conv1d", "causal-conv1d"},
      {"libpyg", "pyg-lib"},
      {"groundingdino", "groundingdino"},
      {"fused_layer_norm_cuda", "apex"},
      {"amp_C", "apex"},
      {"transformer_engine", "transformer-engine"},
      {"sgl_kernel", "sgl-kernel"},
      {"exllamav2", "exllamav2"}};
  for (const auto& [prefix, name] : names) {
    if (starts_with(module, prefix)) return std::string(name);
  }
  return replace_all(before(module, "."), "_", "-");
}

std::string advise_rebuild(const std::string& distribution) {
  return formatted("run `torchmend rebuild{}{}`", distribution.empty() ? "" : " ", distribution);
}

std::string advise_known_package(const std::string& distribution, const std::string& torch,
                                 bool is_windows) {
  const auto& name = distribution;
  const auto this_torch = torch.empty() ? "this torch" : "torch " + torch;
  if (is_one_of(name, {"torchvision", "torchaudio", "xformers"})) {
    return from_torchs_index(name, torch);
  }
  if (is_one_of(name, {"torch-scatter", "torch-sparse", "torch-cluster", "torch-spline-conv",
                       "pyg-lib"})) {
    return from_pyg(name, torch);
  }
  if (is_one_of(name, {"flash-attn", "mamba-ssm", "causal-conv1d"})) {
    return formatted(
        "run `pip uninstall -y {0}`, then `pip install --no-build-isolation --no-cache-dir {0}` "
        "with {1}=TRUE set to compile it; or install the wheel whose name has the version, CUDA "
        "and cxx11abi of {2}",
        name, force_build_variable(name), this_torch);
  }
  if (is_one_of(name, {"mmcv", "mmcv-full"})) {
    return formatted(
        "run `pip uninstall -y mmcv mmcv-full mmcv-lite`, then `pip install openmim` and `mim "
        "install mmcv` (mmcv-full before 2.0), which picks the CUDA build for {}",
        this_torch);
  }
  if (is_one_of(name, {"vllm", "sgl-kernel", "torchtext", "torchcodec", "torchao", "fbgemm-gpu"})) {
    return formatted(
        "each release of {0} fits one torch and CUDA alone: in a new environment, run `pip install "
        "{0}` with the torch that its release notes name{1}",
        name, name == "torchtext" ? " (2.3 is the last)" : "");
  }
  if (name == "bitsandbytes")
    return "run `pip install -U bitsandbytes`, with a CUDA build of torch";
  if (name != "triton") return "";
  if (is_windows) {
    return "run `pip uninstall -y triton`, then `pip install triton-windows`, in the version that "
           "its README lists for " +
           this_torch;
  }
  return formatted(
      "install the Triton that torch pins: run `pip uninstall -y triton pytorch-triton`, then `pip "
      "install torch=={}`",
      torch.empty() ? "VERSION" : before(torch, "+"));
}

std::string force_build_variable(const std::string& distribution) {
  if (distribution == "flash-attn") return "FLASH_ATTENTION_FORCE_BUILD";
  if (distribution == "mamba-ssm") return "MAMBA_FORCE_BUILD";
  return distribution == "causal-conv1d" ? "CAUSAL_CONV1D_FORCE_BUILD" : "";
}

std::string advise_cuda_torch(const std::string& version, const std::string& tag) {
  return formatted(
      "install a CUDA build of torch, and rebuild nothing before that: run `pip uninstall -y torch "
      "torchvision torchaudio`, then `pip install torch{} torchvision torchaudio{}`{}",
      version.empty() || tag.empty() ? "" : "==" + version,
      index_option(tag.empty() ? "cu128" : tag),
      tag.empty() ? ", with your CUDA's tag for cu128" : "");
}

}  // namespace torchmend::logs
