// Recognises calls of overloads that CUDA's headers declare only for newer architectures.
#include "diagnose/arch_features.hpp"
#include "diagnose/source/compile_error.hpp"

namespace torchmend::logs {
namespace {

bool explain_call(const Record& record, Clue& clue) {
  const auto text = record.from_message();
  const auto limit = record.message().size();
  const auto call =
      find_pattern(text, "no instance of overloaded function {w} matches{}are: ({})", limit);
  if (!call) {
    // If the log lacks the argument types, assume the classic case: atomicAdd on double needs
    // sm_60.
    return find_pattern(text, "no instance of overloaded function `atomicAdd`", limit) &&
           !contains(text, "types are") && blame_architecture(record, "atomicAdd", 60, clue);
  }
  const auto function = call->holes[0];
  const auto arguments = call->holes[2];
  if (starts_with(function, "atomic")) {
    return blame_architecture(record, function, architecture_for_atomic(function, arguments), clue);
  }
  const bool is_intrinsic = starts_with_any(function, {"__h", "__shfl", "__ld", "h2"});
  return is_intrinsic && contains(arguments, "nv_bfloat16") &&
         blame_architecture(record, function, 80, clue);
}

// Below sm_80, older toolkits have only the half overloads, and nvcc tries to convert to those.
bool explain_bfloat16_maths(const Record& record, Clue& clue) {
  const auto text = record.from_message();
  const auto limit = record.message().size();
  if (const auto match = find_pattern(text, "conversion from {w} to {w}", limit)) {
    const auto from = match->holes[0];
    if (!contains(from, "nv_bfloat16") || !contains(match->holes[1], "half")) return false;
    return blame_architecture(record, contains(from, "162") ? "__nv_bfloat162" : "__nv_bfloat16",
                              80, clue);
  }
  // torch leaves the bfloat16 operators on, so only the target can have hidden them.
  const auto match =
      find_pattern(text, "operator {w} matches these operands{}types are: {}", limit);
  if (!match || match->holes[0] == "=") return false;
  const auto words = split(replace_all(match->holes[2], "const ", ""), " ");
  if (words.size() < 3 || !contains(words[0], "nv_bfloat16") || words[0] != words[2]) return false;
  return blame_architecture(record, words[0], 80, clue);
}

// With no operator of its own on this target, the type falls back on its many conversions.
bool explain_ambiguous_operand(const Record& record, Clue& clue) {
  const auto match = find_pattern(record.from_message(),
                                  "more than one conversion function from {w} to a built-in",
                                  record.message().size());
  if (!match || record.command->facts().lowest_target == 0) return false;
  if (contains(match->holes[0], "nv_bfloat16")) {
    return blame_architecture(record, "__nv_bfloat16", 80, clue);
  }
  return contains(match->holes[0], "half") && blame_architecture(record, "__half", 53, clue);
}

bool explain_tensor_cores(const Record& record, Clue& clue) {
  const auto message = record.message();
  if (contains(message, "incomplete type") && contains(record.text, "wmma::fragment") &&
      contains_any(record.text, {"bfloat16", "tf32", "double"})) {
    return blame_architecture(record, "nvcuda::wmma::fragment", 80, clue);
  }
  return contains_any(message, {"must be a namespace name", "must be a class or namespace name"}) &&
         contains_any(record.from_message(), {"nvcuda", "wmma::"}) &&
         blame_architecture(record, "nvcuda::wmma", 70, clue);
}

}  // namespace

bool blame_architecture(const Record& record, std::string_view feature, int least, Clue& clue) {
  if (least == 0 || record.command->facts().lowest_target >= least) return false;
  return name_needed_architecture(feature, least, clue.diagnostic);
}

bool explain_missing_overload(const Record& record, Clue& clue) {
  return explain_call(record, clue) || explain_bfloat16_maths(record, clue) ||
         explain_ambiguous_operand(record, clue) || explain_tensor_cores(record, clue);
}

}  // namespace torchmend::logs
