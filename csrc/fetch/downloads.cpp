#include "fetch/downloads.hpp"

#include "toolchain/cuda_parts.hpp"
#include "toolchain/platform.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

constexpr const char* kNvcc = "cuda-nvcc-impl";
// Each newer gcc refuses more old code, so a later one is fetched only if it is needed.
constexpr int kUsualGcc = 14;
// torch's wheels ask for no newer glibc, and a home folder may be shared with older machines.
constexpr Version kUsualGlibc{{2, 28}};
constexpr Version kOldGlibc{{2, 17}};

std::string gxx_package() {
  return formatted("gxx_impl_{}", kCondaPlatform);
}

std::vector<Version> versions_of(const ChannelVersions& versions, const std::string& package) {
  std::vector<Version> result;
  const auto found = versions.find(package);
  for (const auto& text : found == versions.end() ? Strings{} : found->second) {
    if (const auto version = Version::parse(text)) result.push_back(*version);
  }
  return result;
}

// Of two that are equally near, the older is safer: the runtime that is loaded is torch's.
std::optional<Version> nearest_release(const std::vector<Version>& offered, const Version& wanted) {
  const auto rank = [&](const Version& version) {
    return std::make_pair(std::abs(version.minor_part() - wanted.minor_part()), version);
  };
  std::optional<Version> best;
  for (const auto& version : offered) {
    if (version.major_part() != wanted.major_part()) continue;
    if (!best || rank(version) < rank(*best)) best = version;
  }
  return best;
}

Download toolkit_download(const ToolNeed& need, const ChannelVersions& versions) {
  Download download{need};
  const auto release = nearest_release(versions_of(versions, kNvcc), need.version);
  if (!release) {
    download.obstacle = formatted("it has no {} of CUDA {}", kNvcc, need.version.major_part());
    return download;
  }
  download.version = download.cuda = release->text();
  download.name = "cuda-" + download.cuda;
  // NVIDIA's programs run on the machine's own libstdc++, so conda's is left out. The libraries
  // are hundreds of megabytes, and torch has them; their headers are a few kilobytes.
  download.sets = {
      {{formatted("{}={}", kNvcc, download.cuda), "cuda-version=" + download.cuda}, "cuda-"},
      {{"libcublas-dev", "libcusparse-dev", "libcusolver-dev",
        formatted("cuda-driver-dev_{}", kCondaPlatform)},
       std::nullopt,
       true}};
  return download;
}

Download compiler_download(Machine& machine, const ToolNeed& need, int newest,
                           const ChannelVersions& versions) {
  Download download{need};
  const int oldest = need.version.major_part();
  const auto rank = [](int major) { return major <= kUsualGcc ? major : -major; };
  int best = 0;
  for (const auto& version : versions_of(versions, gxx_package())) {
    const int major = version.major_part();
    if (major >= oldest && major <= newest && (best == 0 || rank(major) > rank(best))) best = major;
  }
  if (best == 0) {
    download.obstacle =
        formatted("it has no {} from version {} to {}", gxx_package(), oldest, newest);
    return download;
  }
  download.version = (running_glibc(machine) < kUsualGlibc ? kOldGlibc : kUsualGlibc).text();
  download.name = formatted("gcc-{}-glibc-{}", best, download.version);
  download.sets = {{{formatted("{}={}", gxx_package(), best),
                     formatted("sysroot_{}<={}", kCondaPlatform, download.version)},
                    ""}};
  // Up to version 13, conda's gcc may link against the newest libstdc++, and its output would then
  // need that. So the one of its own version is fetched beside it.
  if (best <= 13) {
    const Strings specs{formatted("libstdcxx-ng={}", best), formatted("libstdcxx={}", best)};
    download.sets.push_back({specs, std::nullopt, true, "own-runtime"});
  }
  return download;
}

Download python_download(const ToolNeed& need, const PythonInstall& python) {
  const auto name = python_headers_name(python);
  // The build's name tells CPython from PyPy, and the free-threaded one from the usual one.
  const bool is_tagged = !(Version::parse(python.version).value_or(Version{}) < Version{{3, 13}});
  const auto build = is_tagged ? "cp" + replace_all(after(name, "python"), ".", "") : "cpython";
  const auto spec = formatted("python {}.* *_{}", python.version, build);
  return {need, name + "-headers", python.version, "", {{{spec}}}};
}

Download headers_download(const ToolNeed& need) {
  const auto* part = cuda_part_of(need.header);
  if (part == nullptr) part = cuda_part_of("cuda_runtime.h");
  const auto package = formatted(std::string(part->headers), kCondaPlatform);
  const auto cuda = need.version.text();
  return {need, formatted("{}-{}", package, cuda), cuda, cuda, {{{package}}}};
}

}  // namespace

Strings packages_to_look_up() {
  return {kNvcc, gxx_package()};
}

std::vector<Download> plan_downloads(Machine& machine, const MissingTools& missing,
                                     const ChannelVersions& versions) {
  std::vector<Download> downloads;
  int newest_gcc = missing.newest_gcc;
  for (const auto& need : missing.needs) {
    auto download =
        need.tool == Tool::toolkit          ? toolkit_download(need, versions)
        : need.tool == Tool::compiler       ? compiler_download(machine, need, newest_gcc, versions)
        : need.tool == Tool::python_headers ? python_download(need, machine.context.python)
                                            : headers_download(need);
    if (need.tool == Tool::toolkit && download.obstacle.empty()) {
      newest_gcc = std::min(newest_gcc, newest_gcc_for(*Version::parse(download.cuda)));
    }
    const auto is_same = [&](const Download& other) { return other.name == download.name; };
    if (std::none_of(downloads.begin(), downloads.end(), is_same)) {
      downloads.push_back(std::move(download));
    }
  }
  return downloads;
}

}  // namespace torchmend
