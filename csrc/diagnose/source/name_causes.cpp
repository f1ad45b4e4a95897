// Works out why a compiler does not know a name: a missing include, an old GPU target or C++
// standard, or another version of a library.
#include "diagnose/arch_features.hpp"
#include "diagnose/known_includes.hpp"
#include "diagnose/name_list.hpp"
#include "diagnose/removed_apis.hpp"
#include "diagnose/source/compile_error.hpp"
#include "diagnose/source/libraries.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

struct Arrival {
  std::string_view version;
  std::string_view names;
};

constexpr Arrival kStandards[] = {
    {"20",
     "span bit_cast ranges numbers same_as integral remove_cvref* source_location "
     "type_identity* strong_ordering"},
    {"17",
     "optional nullopt* make_optional variant visit monostate string_view basic_string_view "
     "any byte filesystem invoke invoke_result* void_t apply clamp in_place* conjunction* "
     "disjunction* negation* bool_constant scoped_lock shared_mutex is_invocable* gcd lcm"},
    {"14",
     "enable_if_t decay_t conditional_t remove_cv_t remove_reference_t make_unique exchange "
     "index_sequence* make_index_sequence integer_sequence"},
};

constexpr Arrival kToolkits[] = {
    {"12.8", "__nv_fp4* __nv_fp6* __nv_fp8_e8m0 CUDA_R_4F_E2M1 CUDA_R_8F_UE8M0"},
    {"12.0", "CUtensorMap* cuTensorMapEncode* CU_TENSOR_MAP_*"},
    {"11.8", "CUDA_R_8F_* cudaLaunchKernelEx* cudaLaunchConfig_t cudaLaunchAttribute*"},
    {"11.7", "__grid_constant__"},
    {"11.4", "CUBLASLT_EPILOGUE_GELU* CUBLASLT_EPILOGUE_DGELU* CUBLASLT_EPILOGUE_BGRAD*"},
    {"11.2", "cudaMallocAsync cudaFreeAsync cudaMemPool_t"},
    {"11.0", "CUDA_R_16BF CUBLAS_COMPUTE_* cublasComputeType_t CUBLAS_TF32_TENSOR_OP_MATH"},
    {"10.1", "cudaStreamCaptureMode* cusparseSpMatDescr_t cusparseDnMatDescr_t"},
};

template <typename Arrivals>
std::string arrival_of(const Arrivals& arrivals, std::string_view name) {
  for (const auto& arrival : arrivals) {
    if (is_listed(name, arrival.names)) return std::string(arrival.version);
  }
  return "";
}

bool explain_old_standard(const Record& record, const std::string& name, Clue& clue) {
  if (!starts_with(name, "std::") || contains(name, "<")) return false;
  const auto year = ends_with(name, "_v") ? "17" : arrival_of(kStandards, after(name, "::"));
  if (year.empty()) return false;
  const int in_use = record.command->facts().standard;
  // Inside a library's header, an omitted #include is unlikely to be the cause.
  const bool is_in_library = owner_of(record.location.file) != Owner::user;
  const auto message = formatted("`{}` needs C++{} or newer", name, year);
  if (in_use >= leading_number(year).value_or(0)) {
    return is_in_library && clue.name(Code::compiler_too_old, name,
                                      formatted("this compiler's library has no `{}`", name));
  }
  if (in_use == 0 && !is_in_library && !header_declaring(name).empty()) return false;
  clue.advise_for_linux(formatted("pass -std=c++{} or remove the older -std flag", year));
  return clue.name(Code::cxx_standard, "c++" + year, message);
}

bool explain_old_target(const Record& record, const UnknownName& unknown, Clue& clue) {
  const auto name = unknown.qualified();
  int least = architecture_for(name);
  if (contains(unknown.scope, "cooperative_groups")) {
    least = architecture_for("cooperative_groups::" + unknown.name);
  }
  // The same math functions exist for half from sm_53 on, but for bfloat16 only from sm_80 on.
  if (least == 53 && contains_any(record.from_message(), {"bfloat16", "bf16"})) least = 80;
  const bool is_host_code = ends_with_any(record.location.file, {".cpp", ".cc", ".hip"});
  return !is_host_code && blame_architecture(record, name, least, clue);
}

bool explain_other_version(const Record& record, const UnknownName& unknown, Clue& clue) {
  auto library = library_of_name(unknown.scope.empty() ? unknown.name : unknown.scope);
  if (library.empty() && !record.is_in_instantiation()) {
    library = library_of_file(record.location.file);
  }
  // If the namespace itself is unknown, an #include is missing and the version is not to blame.
  if (library.empty() || is_one_of(unknown.name, {"cub", "thrust", "cute", "cutlass"})) {
    return false;
  }
  const auto message = unknown.scope.empty()
                           ? formatted("this {} has no `{}`", std::string(library), unknown.name)
                           : formatted("{}'s `{}` has no member `{}`", std::string(library),
                                       unknown.scope, unknown.name);
  clue.diagnostic.help = formatted("build against the {} release that this project was written for",
                                   std::string(library));
  return clue.name(Code::dependency_version, unknown.name, message);
}

// Thrust and CUB put their names in a namespace such as "cub::CUB_300001_SM_800".
std::string without_version_namespace(const UnknownName& unknown) {
  const bool is_versioned = contains_any(unknown.scope, {"::CUB_", "::THRUST_"}) &&
                            !contains(after(unknown.scope, "::"), "::");
  if (!is_versioned) return unknown.qualified();
  return std::string(before(unknown.scope, "::")) + "::" + unknown.name;
}

}  // namespace

bool explain_unknown_name(const Record& record, const UnknownName& unknown, Clue& clue) {
  const auto name = without_version_namespace(unknown);
  const bool is_of_context = contains(unknown.scope, "at::Context");
  // "texture" is also a name that people give their own variables.
  const bool is_plain_word =
      is_one_of(name, {"texture", "surface"}) &&
      !contains_any(record.text, {"template", "texture<", "surface<", "a type"});
  if (!is_plain_word && explain_removed_api(name, clue.diagnostic)) return true;
  if (is_of_context && explain_removed_api(unknown.name, clue.diagnostic)) return true;
  if (explain_old_standard(record, name, clue)) return true;
  // A class that lacks a member has been declared, so its header is there.
  if (!contains(unknown.scope, "<") && include_suffices_for(name)) {
    const std::string header(header_declaring(name));
    clue.diagnostic.help = formatted("add `#include <{}>` to this file", header);
    const auto year = starts_with(name, "std::") ? arrival_of(kStandards, after(name, "::")) : "";
    if (!year.empty() && record.command->facts().standard == 0) {
      clue.diagnostic.help += formatted("; if that is there, compile as C++{} or newer", year);
    }
    return clue.name(Code::include_omitted, name,
                     formatted("`{}` is used without including <{}>", name, header));
  }
  if (const auto version = arrival_of(kToolkits, name); !version.empty()) {
    return clue.name(Code::toolkit_too_old, name,
                     formatted("`{}` came with CUDA {}", name, version));
  }
  return explain_old_target(record, unknown, clue) || explain_other_version(record, unknown, clue);
}

}  // namespace torchmend::logs
