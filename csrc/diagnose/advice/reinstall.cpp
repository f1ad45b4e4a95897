#include "diagnose/advice/reinstall.hpp"

#include "model/version.hpp"
#include "util/format.hpp"
#include "util/text.hpp"

namespace torchmend::logs {
namespace {

constexpr const char* kTorchIndex = "https://download.pytorch.org/whl/";
constexpr const char* kFromSource =
    "pip install --force-reinstall --no-deps --no-build-isolation --no-cache-dir --no-binary";
constexpr const char* kVersionAndTag =
    ", where `python -c \"import torch; print(torch.__version__)\"` prints VERSION+TAG";

std::string this_torch(const std::string& torch) {
  return torch.empty() ? "this torch" : "torch " + torch;
}

// As in NVIDIA's containers and on Jetson: no index has wheels for such a torch.
bool is_custom_build(const std::string& torch) {
  const auto tag = after(torch, "+");
  return contains(before(torch, "+"), "a0") ||
         (!tag.empty() && !starts_with_any(tag, {"cu", "cpu", "rocm", "xpu"}));
}

std::string from_torchs_index(const std::string& name, const std::string& torch) {
  if (is_custom_build(torch)) {
    return formatted(
        "no published {0} fits torch {1}: take the one of this torch's vendor, or in a checkout of "
        "the matching release of {0} run `pip install --no-deps --no-build-isolation .`",
        name, torch);
  }
  // With torch pinned, pip picks the release that was built for it.
  return formatted(
      "keep torch, and install the {0} that was built for it: run `pip uninstall -y {0}`, then {1}",
      name,
      install_beside_torch((name == "xformers" ? "--only-binary xformers " : "") + name, torch));
}

std::string from_pyg(const std::string& name, const std::string& torch) {
  const auto version = Version::parse(torch);
  const bool is_known = version && contains(torch, "+");
  return formatted(
      "keep torch, and run `pip install --force-reinstall --no-deps --no-index {} -f "
      "https://data.pyg.org/whl/torch-{}.html`{}; if that page has no wheel, build it from source "
      "with FORCE_CUDA=1, --no-build-isolation and --no-cache-dir",
      name, is_known ? formatted("{}.0+{}", version->text(), after(torch, "+")) : "VERSION+TAG",
      is_known ? "" : kVersionAndTag);
}

// openmim would pick the page, but what it depends on forces an old setuptools on the environment.
std::string from_openmmlab(const std::string& torch) {
  const auto version = Version::parse(torch);
  const bool is_known = version && contains(torch, "+");
  return formatted(
      "run `pip uninstall -y mmcv mmcv-full mmcv-lite`, then `pip install --no-build-isolation "
      "--no-cache-dir mmcv==RELEASE -f "
      "https://download.openmmlab.com/mmcv/dist/{}/torch{}/index.html`, with the release that the "
      "project asks for{}. Before 2.0 only mmcv-full has the compiled part",
      is_known ? after(torch, "+") : "cu121", is_known ? version->text() : "2.1",
      is_known ? "" : ", and your own CUDA and torch in that address");
}

std::string triton_for_windows(const std::string& torch) {
  const auto version = Version::parse(torch);
  const int minor = version && version->major_part() == 2 ? version->minor_part() : 0;
  const std::string lead = "torch brings no Triton: run `pip uninstall -y triton`, then ";
  if (minor >= 4 && minor <= 10) {
    return lead + formatted("`pip install --force-reinstall --no-deps \"triton-windows<3.{}\"`",
                            std::max(minor, 5) - 3);
  }
  return lead +
         "`pip install --force-reinstall --no-deps \"triton-windows<3.4\"` for torch 2.7, with "
         "<3.3 for 2.6, <3.5 for 2.8, <3.6 for 2.9, and for others what its README lists";
}

std::string advise_triton(const std::string& torch, Platform platform) {
  if (platform == Platform::macos) return "macOS has no Triton: turn off the feature that needs it";
  const auto on_windows = "on Windows, " + triton_for_windows(torch);
  const auto on_linux = "on Linux, a torch for GPUs pins its Triton: restore that with " +
                        install_beside_torch("", torch);
  if (platform == Platform::unknown) return on_windows + "; " + on_linux;
  return platform == Platform::windows ? on_windows : on_linux;
}

// A CUDA for which that release of torch was published.
std::string usual_tag(const std::string& release) {
  const auto version = Version::parse(release);
  if (!version || version->major_part() != 2 || version->minor_part() > 10) return "";
  const int minor = version->minor_part();
  return minor >= 7 ? "cu128" : minor >= 4 ? "cu124" : minor >= 1 ? "cu121" : "cu118";
}

}  // namespace

std::string distribution_of(std::string_view module) {
  static const std::pair<std::string_view, std::string_view> names[] = {
      {"flash_attn", "flash-attn"},
      {"selective_scan_cuda", "mamba-ssm"},
      {"causal_conv1d", "causal-conv1d"},
      {"libpyg", "pyg-lib"},
      {"libtriton", "triton"},
      {"fused_layer_norm_cuda", "apex"},
      {"fused_adam_cuda", "apex"},
      {"fused_weight_gradient_mlp_cuda", "apex"},
      {"scaled_upper_triang_masked_softmax_cuda", "apex"},
      {"scaled_masked_softmax_cuda", "apex"},
      {"amp_C", "apex"},
      {"apex_C", "apex"},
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

std::string install_beside_torch(const std::string& packages, const std::string& torch) {
  const auto command = formatted("`pip install {}{}torch==", packages, packages.empty() ? "" : " ");
  if (torch.empty()) {
    return formatted("{}VERSION --index-url {}TAG`{} (with no TAG, leave the index out)", command,
                     kTorchIndex, kVersionAndTag);
  }
  if (!contains(torch, "+") || is_custom_build(torch)) {
    return formatted("{}{}`, with the index that torch came from", command, before(torch, "+"));
  }
  return formatted("{}{} --index-url {}{}{}`", command, before(torch, "+"), kTorchIndex,
                   contains(torch, ".dev") ? "nightly/" : "", after(torch, "+"));
}

std::string compile_again(const std::string& distribution, Platform platform) {
  const auto variable = force_build_variable(distribution);
  if (variable.empty()) {
    return formatted(
        "`{} :all: SOURCE`, where SOURCE is the folder (delete `build` in it first), git URL or "
        "name that you installed it from",
        kFromSource);
  }
  // Each of these projects' jobs can take 9 GB.
  return formatted(platform == Platform::windows
                       ? "`set {0}=TRUE`, `set MAX_JOBS=2` and `{1} {2} {2}`"
                       : "`{0}=TRUE MAX_JOBS=2 {1} {2} {2}`",
                   variable, kFromSource, distribution);
}

std::string advise_known_package(const std::string& distribution, const std::string& torch,
                                 Platform platform) {
  const auto& name = distribution;
  if (is_one_of(name, {"torchvision", "torchaudio", "xformers"})) {
    return from_torchs_index(name, torch);
  }
  if (is_one_of(name, {"torch-scatter", "torch-sparse", "torch-cluster", "torch-spline-conv",
                       "pyg-lib"})) {
    return from_pyg(name, torch);
  }
  if (!force_build_variable(name).empty()) {
    return formatted(
        "a plain reinstall of {} brings the same file back. Install, with --force-reinstall "
        "--no-deps, a wheel whose name has the version, CUDA and cxx11abi "
        "(torch.compiled_with_cxx11_abi()) of {}; or compile it, which is slow: {}",
        name, this_torch(torch), compile_again(name, platform));
  }
  if (is_one_of(name, {"mmcv", "mmcv-full"})) return from_openmmlab(torch);
  if (is_one_of(name, {"vllm", "sgl-kernel", "torchtext", "torchcodec", "torchao", "fbgemm-gpu"})) {
    return formatted(
        "each release of {0} fits one torch and CUDA alone: install the one that its notes name "
        "for {1}; or install {0} in a new environment, with the torch that they name{2}",
        name, this_torch(torch), name == "torchtext" ? " (2.3 is the last)" : "");
  }
  if (name == "bitsandbytes") {
    return formatted(
        "a newer bitsandbytes has libraries for more CUDA versions, and needs a CUDA build of "
        "torch: run `pip install -U bitsandbytes torch=={}`{}",
        torch.empty() ? "VERSION" : before(torch, "+"),
        torch.empty() ? ", with your torch's version" : "");
  }
  return name == "triton" ? advise_triton(torch, platform) : "";
}

std::string force_build_variable(const std::string& distribution) {
  if (distribution == "flash-attn") return "FLASH_ATTENTION_FORCE_BUILD";
  if (distribution == "mamba-ssm") return "MAMBA_FORCE_BUILD";
  return distribution == "causal-conv1d" ? "CAUSAL_CONV1D_FORCE_BUILD" : "";
}

// A version with a tag replaces the build for the CPU, so nothing is removed before it is fetched.
std::string advise_cuda_torch(const std::string& version, const std::string& tag) {
  const auto cuda = tag.empty() ? usual_tag(version) : tag;
  return formatted(
      "install the CUDA build of torch, in the same release, and rebuild nothing before that: run "
      "`pip install torch=={0}+{1} --index-url {2}{1}`{3}. Replace a +cpu torchvision or "
      "torchaudio in the same way",
      version.empty() ? "VERSION" : version, cuda.empty() ? "TAG" : cuda, kTorchIndex,
      cuda.empty()
          ? ", with your torch's version, and a TAG that pytorch.org lists for it, such as cu128"
          : "");
}

}  // namespace torchmend::logs
