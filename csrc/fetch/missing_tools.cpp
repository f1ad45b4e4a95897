#include "fetch/missing_tools.hpp"

#include "preflight/compiler_choice.hpp"
#include "repair/advice.hpp"
#include "repair/cuda_home.hpp"
#include "toolchain/cuda_parts.hpp"
#include "toolchain/header_libraries.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/packages.hpp"
#include "util/format.hpp"
#include "util/path.hpp"
#include "util/shell.hpp"

namespace torchmend {
namespace {

// One header from each package that torch's CUDA headers include.
constexpr const char* kHeadersOfTorch =
    "cuda_runtime.h crt/host_config.h nv/target thrust/complex.h cublas_v2.h cusparse.h "
    "cusolverDn.h";

ToolNeeds noted(Machine& machine, Tool tool) {
  auto needs = noted_needs(machine);
  const auto is_other = [&](const ToolNeed& need) { return need.tool != tool; };
  needs.erase(std::remove_if(needs.begin(), needs.end(), is_other), needs.end());
  return needs;
}

// The one that a build would end up with.
std::optional<Toolkit> fitting_toolkit(Machine& machine) {
  const auto& torch = machine.context.torch;
  Toolkits toolkits;
  if (!torch.cuda_home.empty()) toolkits.push_back(inspect_toolkit(machine, torch.cuda_home));
  append(toolkits, find_toolkits(machine));
  const bool must_be_recent = !noted(machine, Tool::toolkit).empty();
  for (const auto& toolkit : toolkits) {
    if (!toolkit.version || !misfit(toolkit, torch).empty()) continue;
    if (has_mixed_parts(machine, toolkit)) continue;
    // A fetched toolkit is as near to torch's version as the channel has.
    const bool is_fetched = private_toolchain_of(machine, toolkit.root) != nullptr;
    if (!must_be_recent || is_fetched || !(*toolkit.version < *torch.cuda)) return toolkit;
  }
  return std::nullopt;
}

bool has_cuda_header(Machine& machine, const Toolkit& toolkit, const ToolNeed& need) {
  if (!toolkit.include.empty() && machine.system.exists(path::join(toolkit.include, need.header))) {
    return true;
  }
  const auto folders = cuda_include_folders(machine, toolkit);
  return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
    return machine.system.exists(path::join(folder, need.header)) &&
           ((toolkit.version && path::is_under(folder, toolkit.root)) ||
            cuda_major_of_folder(machine, folder) == need.version.major_part());
  });
}

void add_header_needs(Machine& machine, const std::optional<Toolkit>& toolkit, ToolNeeds& needs) {
  auto wanted = noted(machine, Tool::cuda_headers);
  // A fetched toolkit brings these along.
  for (const auto& header : toolkit ? split(kHeadersOfTorch, " ") : Strings{}) {
    add_once(wanted, {Tool::cuda_headers, *toolkit->version, header});
  }
  for (const auto& need : wanted) {
    if (need.version.major_part() >= kOldestCudaToFetch &&
        !has_cuda_header(machine, toolkit.value_or(Toolkit{}), need)) {
      needs.push_back(need);
    }
  }
}

// `newest_gcc` stands in for the verdict of a toolkit that is yet to be fetched.
bool has_compiler(Machine& machine, const CompilerNeed& need, int newest_gcc) {
  const auto& compilers = find_compilers(machine);
  return std::any_of(compilers.begin(), compilers.end(), [&](const Compiler& compiler) {
    const bool is_too_new = newest_gcc > 0 && compiler.kind == CompilerKind::gcc &&
                            compiler.major_version() > newest_gcc;
    return !is_too_new && unmet_need(machine, compiler, need).empty();
  });
}

void add_compiler_need(Machine& machine, const std::optional<Toolkit>& toolkit, bool with_cuda,
                       MissingTools& missing) {
  const auto& cuda = machine.context.torch.cuda;
  int limit = toolkit ? host_limit(machine, *toolkit, CompilerKind::gcc) : 0;
  // Even for a build without CUDA, a compiler is chosen that can serve the next one too.
  if (limit == 0 && cuda) limit = newest_gcc_for(toolkit ? *toolkit->version : *cuda);
  const int loadable = newest_loadable_gcc(machine);
  missing.newest_gcc = limit == 0 ? loadable : std::min(limit, loadable);

  CompilerNeed need;
  need.standard = formatted("c++{}", std::max(14, least_torch_standard(machine)));
  need.oldest_gcc = oldest_gcc_for_torch(machine);
  for (const auto& each : noted(machine, Tool::compiler)) {
    const int oldest = each.version.major_part();
    if (oldest <= missing.newest_gcc) need.oldest_gcc = std::max(need.oldest_gcc, oldest);
  }
  const bool can_fetch = need.oldest_gcc <= missing.newest_gcc;
  // Where no better one can be had, a compiler whose output may load is enough.
  if (can_fetch) need.newest_libstdcxx = loaded_libstdcxx(machine);
  // nvcc can try a compiler only once it has its own headers.
  if (missing.needs.empty()) need.toolkit = toolkit;
  if (need.toolkit && need.toolkit->include.empty()) need.toolkit.reset();
  if (has_compiler(machine, need, with_cuda && !need.toolkit ? limit : 0)) return;
  missing.needs.push_back({Tool::compiler, {{need.oldest_gcc}}});
  // A fetched gcc has the same C++ headers as an installed one of its version.
  if (const int newest = cure_for_clash(machine, need).newest_gcc; newest >= need.oldest_gcc) {
    missing.newest_gcc = std::min(missing.newest_gcc, newest);
  }
  if (can_fetch || !missing.obstacle.empty()) return;
  missing.obstacle =
      loadable < need.oldest_gcc
          ? "this machine's libstdc++ is too old for what a fetched g++ would make; " +
                help_for(machine, InstallCompiler{need.oldest_gcc, limit})
          : formatted("torch needs g++ {} or later, which its CUDA does not accept",
                      need.oldest_gcc);
}

bool has_cuda_source(const Strings& files) {
  return std::any_of(files.begin(), files.end(),
                     [](const std::string& file) { return ends_with(file, ".cu"); });
}

}  // namespace

std::string label_of(const ToolNeeds& needs) {
  Strings labels;
  for (const auto& need : needs) labels.push_back(need.label());
  if (labels.size() < 2) return join(labels, "");
  const auto last = labels.back();
  labels.pop_back();
  return join(labels, ", ") + " and " + last;
}

std::string MissingTools::label() const {
  auto all = needs;
  append(all, cutlass);
  return label_of(all);
}

int MissingTools::rough_megabytes() const {
  constexpr int kOfTool[] = {90, 150, 30, 1};
  int sum = 0;
  for (const auto& need : needs) sum += kOfTool[static_cast<int>(need.tool)];
  return sum;
}

bool MissingTools::includes_cuda() const {
  return std::any_of(needs.begin(), needs.end(), [](const ToolNeed& need) {
    return need.tool == Tool::toolkit || need.tool == Tool::cuda_headers;
  });
}

ToolNeeds missing_cutlass(Machine& machine) {
  ToolNeeds needs;
  for (const auto& need : noted(machine, Tool::cutlass)) {
    const auto copies = find_cutlasses(machine);
    const auto meets_it = [&](const Cutlass& copy) {
      return has_names(machine.system, copy, split(need.header, " "));
    };
    if (std::none_of(copies.begin(), copies.end(), meets_it)) needs.push_back(need);
  }
  return needs;
}

MissingTools find_missing_tools(Machine& machine, bool with_cuda) {
  const auto& cuda = machine.context.torch.cuda;
  with_cuda = with_cuda && cuda;
  MissingTools missing;
  const auto toolkit = with_cuda ? fitting_toolkit(machine) : std::nullopt;
  if (with_cuda && !toolkit) {
    missing.needs.push_back({Tool::toolkit, *cuda});
    if (cuda->major_part() < kOldestCudaToFetch) {
      missing.obstacle = help_for(machine, InstallToolkit{*cuda});
    }
  }
  add_header_needs(machine, toolkit, missing.needs);
  add_compiler_need(machine, toolkit, with_cuda, missing);
  if (!machine.system.exists(path::join(machine.context.python.include, "Python.h")) &&
      private_python_headers(machine).empty()) {
    missing.needs.push_back({Tool::python_headers});
  }
  missing.cutlass = missing_cutlass(machine);
  if (missing.label().empty() || !missing.obstacle.empty()) return missing;
  if (toolchains_folder(machine.context).empty()) {
    missing.obstacle = "there is no folder for toolchains: set HOME or XDG_DATA_HOME";
  } else if (const auto reason = distrust_of_toolchains(machine); !reason.empty()) {
    missing.obstacle = reason + "; set XDG_DATA_HOME to a folder that only you can write";
  }
  return missing;
}

std::optional<FetchTools> fetch_for(Machine& machine, const Request& request, Code cause) {
  const auto& settings = machine.settings;
  // Fetched tools reach a build through repairs.
  if (!machine.fetch || settings.download == Consent::never || !settings.allows(Grade::safe)) {
    return std::nullopt;
  }
  const std::vector<Code> of_cuda{Code::toolkit_not_found, Code::toolkit_mismatch,
                                  Code::toolkit_too_old, Code::gpu_not_visible};
  const bool with_cuda = has(of_cuda, cause) || has_cuda_source(request.paths) ||
                         has_cuda_source(request.project_sources);
  return FetchTools{with_cuda, settings.download == Consent::always};
}

Environment private_toolchain_variables(Machine& machine) {
  Environment variables;
  if (private_toolchains(machine).empty() || !machine.settings.allows(Grade::safe)) return {};
  const auto& context = machine.context;
  auto folders = split(context.variable("PATH"), ":");
  CompilerNeed need;
  const auto correction = correct_cuda_home(machine);
  // The command may have uses of its own for a working toolkit that the user has named.
  const bool is_named = correction && correction->repair.code == Code::toolkit_mismatch &&
                        !context.variable("CUDA_HOME").empty();
  if (correction && !is_named && private_toolchain_of(machine, correction->root) != nullptr) {
    variables["CUDA_HOME"] = correction->root;
    folders.insert(folders.begin(), path::join(correction->root, "bin"));
    need.toolkit = inspect_toolkit(machine, correction->root);
  }
  const bool has_gcc = !machine.which("gcc").empty();
  const bool wants_compiler =
      !private_folders(machine, Tool::compiler).empty() && (!has_gcc || need.toolkit);
  const auto compiler = wants_compiler ? choose_compiler(machine, need).compiler : std::nullopt;
  if (compiler && private_toolchain_of(machine, compiler->path) != nullptr) {
    const auto flags = context.variable("NVCC_PREPEND_FLAGS");
    if (!has_gcc) {
      folders.push_back(path::parent(compiler->path));
    } else if (flags.empty() && context.variable("CC").empty() &&
               context.variable("NVCC_CCBIN").empty() &&
               shell_quote(compiler->path) == compiler->path) {
      variables["NVCC_PREPEND_FLAGS"] = "-ccbin " + compiler->path;
    }
  }
  if (folders != split(context.variable("PATH"), ":")) variables["PATH"] = join(folders, ":");
  return variables;
}

}  // namespace torchmend
