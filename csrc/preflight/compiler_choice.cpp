#include "preflight/compiler_choice.hpp"

#include "diagnose/diagnose.hpp"
#include "toolchain/private_toolchains.hpp"
#include "util/format.hpp"
#include "util/path.hpp"

namespace torchmend {
namespace {

// These two headers are where nvcc is known to clash with libstdc++ and with glibc.
constexpr const char* kClashProne = "#include <cmath>\n#include <functional>\n";

std::string reason_in(const Exit& exit) {
  constexpr std::size_t kLongest = 140;
  const auto causes = diagnose(exit.output);
  const auto reason = causes.empty() ? before(exit.output, "\n") : causes.front().message;
  return std::string(std::string_view(reason).substr(0, kLongest));
}

Exit try_as_host(Machine& machine, const Compiler& compiler, const CompilerNeed& need) {
  Strings flags{"-ccbin", compiler.path};
  if (!need.standard.empty()) flags.push_back("-std=" + need.standard);
  return try_nvcc(machine, need.toolkit->nvcc, compiler.path, flags,
                  variables_without_host(machine), Depth::compile);
}

}  // namespace

Exit try_nvcc(Machine& machine, const std::string& nvcc, const std::string& host,
              const Strings& flags, const Environment& changes, Depth depth) {
  Probe probe{{nvcc}, "torchmend_probe.cu", depth == Depth::compile ? kClashProne : ""};
  append(probe.argv, flags);
  probe.environment = changes;
  append(probe.argv, {depth == Depth::compile ? "-c" : "-E", probe.file_name, "-o", "probe.out"});
  probe.depends_on = {machine.program_identity(host),
                      machine.system.identity("/usr/include/math.h")};
  return machine.ask(probe);
}

bool has_mixed_parts(Machine& machine, const Toolkit& toolkit) {
  const auto exit = try_nvcc(machine, toolkit.nvcc, "gcc", {}, {}, Depth::compile);
  const auto causes = exit.status == 0 ? Diagnostics{} : diagnose(exit.output);
  return !causes.empty() && (causes.front().code == Code::toolkit_mismatch ||
                             causes.front().code == Code::toolkit_not_found);
}

Exit try_torch_guard(Machine& machine, const std::string& compiler, const std::string& standard) {
  const auto include = path::join(machine.context.torch.root, "include");
  Probe probe{{compiler, "-E", "-o", "probe.out", "-isystem", include}, "torchmend_probe.cpp"};
  if (!standard.empty()) probe.argv.push_back("-std=" + standard);
  probe.argv.push_back(probe.file_name);
  probe.file_text = "#include <cstddef>\n";
  if (const auto guard = path::join(include, "c10/util/C++17.h"); machine.system.exists(guard)) {
    probe.file_text += "#include <c10/util/C++17.h>\n";
    probe.depends_on = {machine.system.identity(guard)};
  }
  return machine.ask(probe);
}

bool has_openmp(Machine& machine, const std::string& compiler) {
  Probe probe{{compiler, "-fopenmp", "-shared", "-fPIC", "torchmend_probe.cpp", "-o", "probe.out"},
              "torchmend_probe.cpp",
              "#include <omp.h>\nint threads() { return omp_get_max_threads(); }\n"};
  probe.keep_answer =
      false;  // OpenMP is a package of its own, which can go while the compiler stays
  return machine.ask(probe).status == 0;
}

std::string unmet_need(Machine& machine, const Compiler& compiler, const CompilerNeed& need) {
  if (!compiler.problem.empty()) return compiler.problem;
  if (has(need.given_up, compiler.label())) return "it failed this build";
  const int major = compiler.major_version();
  if (compiler.kind == CompilerKind::gcc && major < need.oldest_gcc) return "it is too old";
  if (need.toolkit) {
    const int limit = host_limit(machine, *need.toolkit, compiler.kind);
    if (limit > 0 && major > limit) return formatted("nvcc accepts versions up to {}", limit);
  }
  if (need.newest_libstdcxx > 0 &&
      linked_libstdcxx(machine, compiler.path) > need.newest_libstdcxx) {
    return "its libstdc++ is newer than the one that this process has loaded";
  }
  if (need.needs_openmp && !has_openmp(machine, compiler.path)) return "it has no OpenMP";
  auto exit = try_torch_guard(machine, compiler.path, need.standard);
  if (exit.status == 0 && need.toolkit) exit = try_as_host(machine, compiler, need);
  return exit.status == 0 ? "" : reason_in(exit);
}

ClashCure cure_for_clash(Machine& machine, const CompilerNeed& need) {
  ClashCure cure;
  if (!need.toolkit) return cure;
  for (const auto& compiler : find_compilers(machine)) {
    if (compiler.kind != CompilerKind::gcc || !compiler.problem.empty()) continue;
    const auto exit = try_as_host(machine, compiler, need);
    const auto causes = exit.status == 0 ? Diagnostics{} : diagnose(exit.output);
    if (causes.empty() || causes.front().code != Code::toolchain_clash) continue;
    // glibc has come to declare a function that CUDA declares too.
    if (contains(causes.front().evidence, "exception specification")) return {0, true};
    const int older = compiler.major_version() - 1;
    cure.newest_gcc = cure.newest_gcc == 0 ? older : std::min(cure.newest_gcc, older);
  }
  return cure;
}

CompilerChoice choose_compiler(Machine& machine, const CompilerNeed& need) {
  // Prefer a gcc whose libstdc++ is no newer than the loaded one. Its output is sure to load in
  // this process, which avoids a second repair.
  auto compilers = find_compilers(machine);
  const int loaded = loaded_libstdcxx(machine);
  std::stable_partition(compilers.begin(), compilers.end(), [&](const Compiler& compiler) {
    return compiler.kind == CompilerKind::gcc &&
           (loaded == 0 || linked_libstdcxx(machine, compiler.path) <= loaded);
  });
  // A fetched gcc still comes after an installed clang, but not after a gcc that is too new.
  if (!private_folders(machine, Tool::compiler).empty()) {
    std::stable_partition(compilers.begin(), compilers.end(), [&](const Compiler& compiler) {
      return private_toolchain_of(machine, compiler.path) == nullptr &&
             (loaded == 0 || linked_libstdcxx(machine, compiler.path) <= loaded);
    });
  }
  CompilerChoice choice;
  for (const auto& compiler : compilers) {
    const auto reason = unmet_need(machine, compiler, need);
    if (reason.empty()) {
      choice.compiler = compiler;
      break;
    }
    choice.turned_down.push_back(formatted("{}: {}", compiler.label(), reason));
  }
  return choice;
}

}  // namespace torchmend
