#include "diagnose/arch_features.hpp"

#include "diagnose/name_list.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

struct Generation {
  int architecture;
  std::string_view features;  // the first row that lists one wins
};

constexpr Generation kGenerations[] = {
    {100, "tcgen05*"},
    {90,
     "wgmma* setmaxnreg* stmatrix* cp.async.bulk* elect* griddepcontrol* __cluster_dims__ "
     "__clusterDim* __cluster_barrier* cudaGridDependencySynchronize "
     "cudaTriggerProgrammaticLaunchCompletion cooperative_groups::this_cluster "
     "cooperative_groups::cluster_group"},
    {80,
     "__hfma_relu __hfma2_relu __hmax __hmin __hmax2 __hmin2 __hmax_nan __hmin_nan __hmax2_nan "
     "__hmin2_nan __hcmadd __reduce_add_sync __reduce_min_sync __reduce_max_sync __reduce_and_sync "
     "__reduce_or_sync __reduce_xor_sync nvcuda::wmma::precision __float_to_tf32 __bfloat162* "
     "__bfloat1622* __float22bfloat162* __floats2bfloat162* __float2bfloat16* __halves2bfloat162 "
     "__low2bfloat16* __high2bfloat16* __lows2bfloat162 __highs2bfloat162 __int2bfloat16* "
     "__uint2bfloat16* __short2bfloat16* __ushort2bfloat16* __ll2bfloat16* __bfloat16_as_* "
     "__ushort_as_bfloat16 __short_as_bfloat16 make_bfloat162 cp.async* mbarrier* redux*"},
    {75, "ldmatrix* movmatrix*"},
    {70, "__nanosleep __match_any_sync __match_all_sync nvcuda nvcuda::wmma wmma"},
    {61, "__dp4a __dp2a_lo __dp2a_hi"},
    {60,
     "atomicAdd_block atomicAdd_system atomicCAS_block atomicCAS_system atomicExch_block "
     "atomicExch_system atomicMax_block atomicMax_system atomicMin_block atomicMin_system "
     "atomicOr_block atomicOr_system atomicAnd_block atomicAnd_system"},
    {53,
     "__hadd2* __hadd_* __hsub* __hmul* __hdiv __h2div __hfma* __hneg __hneg2 __habs __habs2 "
     "__heq* __hne __hne2* __hneu* __hlt* __hle* __hgt* __hge* __hbeq* __hbne* __hblt* __hble* "
     "__hbgt* __hbge* __hisnan __hisnan2 __hisinf hexp hexp2 hexp10 hlog hlog2 hlog10 hsqrt hrsqrt "
     "hrcp hsin hcos h2exp* h2log* h2sqrt h2rsqrt h2rcp h2sin h2cos"},
    {35, "__ldg __funnelshift_*"},
};

int number_after(std::string_view text, std::string_view marker) {
  return static_cast<int>(leading_number(after(text, marker).substr(0, 3)).value_or(0));
}

// gcc's headers for Arm ask for such targets as "arch=armv8.2-a+dotprod" and "+nothing+crc". One
// -march has to name them all.
std::string arm_architecture(std::string_view targets) {
  Strings parts{"armv8-a"};
  for (const auto& part : split(targets, ", +")) {
    if (starts_with(part, "arch=")) {
      parts.front() = std::max(parts.front(), std::string(after(part, "=")));
    } else if (!starts_with(part, "no")) {
      add_once(parts, part);
    }
  }
  return join(parts, "+");
}

}  // namespace

int architecture_for(std::string_view feature) {
  for (const auto& generation : kGenerations) {
    if (logs::is_listed(feature, generation.features)) return generation.architecture;
  }
  return 0;
}

int architecture_for_atomic(std::string_view function, std::string_view pointer) {
  const auto type = trim(before(pointer, "*"));
  if (function == "atomicCAS") return is_one_of(type, {"unsigned short", "uint16_t"}) ? 70 : 0;
  if (function != "atomicAdd") return 0;
  if (is_one_of(type, {"float2", "float4"})) return 90;
  if (ends_with_any(type, {"nv_bfloat16", "nv_bfloat162"})) return 80;
  if (is_one_of(type, {"__half", "half"})) return 70;
  return is_one_of(type, {"double", "__half2", "half2"}) ? 60 : 0;
}

int exact_architecture(const Diagnostic& diagnostic) {
  if (logs::is_listed(diagnostic.subject, "wgmma* setmaxnreg* tcgen05*")) {
    return architecture_for(diagnostic.subject);
  }
  const int target = number_after(after(diagnostic.evidence, "not supported on .target"), "sm_");
  const bool is_plain = !contains(diagnostic.evidence, formatted("sm_{}a", target));
  return target >= 90 && is_plain && least_architecture(diagnostic) == 0 ? target : 0;
}

bool name_needed_architecture(std::string_view feature, int least, Diagnostic& diagnostic) {
  diagnostic.code = Code::arch_too_old;
  diagnostic.subject = feature;
  diagnostic.message = formatted("`{}` needs sm_{} or newer", diagnostic.subject, least);
  diagnostic.least_arch = least;
  diagnostic.help = formatted(
      "build only for {}.{} and newer, in TORCH_CUDA_ARCH_LIST or the project's -gencode flags; "
      "an older GPU cannot run this code",
      least / 10, least % 10);
  return true;
}

int least_architecture(const Diagnostic& diagnostic) {
  if (diagnostic.least_arch > 0) return diagnostic.least_arch;
  if (const int stated = number_after(diagnostic.evidence, "requires .target sm_")) return stated;
  return architecture_for(diagnostic.subject);
}

bool name_instruction_set(std::string_view intrinsic, std::string_view features,
                          Diagnostic& diagnostic) {
  const bool is_arm = contains_any(features, {"+", "arch=armv"});
  const auto names = is_arm ? Strings{arm_architecture(features)} : split(features, ", ");
  diagnostic.code = Code::instruction_set;
  diagnostic.subject = intrinsic;
  diagnostic.message = formatted("`{}` needs {}, which the flags do not enable", intrinsic,
                                 names.empty() ? "an instruction set" : join(names, " and "));
  if (names.empty()) return true;
  diagnostic.help = formatted("pass {}{}, if every processor that will run the code has that",
                              is_arm ? "-march=" : "-m", join(names, " -m"));
  return true;
}

}  // namespace torchmend
