#include "port/idioms.hpp"

#include <utility>

#include "port/helpers.hpp"
#include "port/places.hpp"
#include "port/tensor_types.hpp"
#include "util/format.hpp"

namespace torchmend::port {
namespace {

Edit erasing_tokens(const SourceFile& file, Span span) {
  return erasing(file.text, file.tokens[span.first].offset, file.tokens[span.last - 1].end());
}

// The token of `type`, if the span ends in ".type()".
std::optional<std::size_t> type_call_ending(const SourceFile& file, Span span) {
  const auto at = span.last - 3;
  const bool is_call = span.last >= span.first + 5 && is_member_access(file[at - 1]) &&
                       file[at] == "type" && file[at + 1] == "(" && file[at + 2] == ")";
  return is_call ? std::optional(at) : std::nullopt;
}

// A project's own macro that hands an argument on to torch's counts as a dispatch macro too.
Strings dispatch_wrappers(const TranslationUnit& unit) {
  Strings names;
  for (const auto& entry : unit) {
    const auto& file = *entry.file;
    for (const auto& line : file.lines) {
      if (line.directive != "define") continue;
      const auto body = file.text_of({line.first + 3, line.last});
      if (contains_any(body, {"AT_DISPATCH_", "detail::scalar_type"})) {
        names.emplace_back(file[line.first + 2]);
      }
    }
  }
  return names;
}

void find_type_in_dispatch(const Places& code, const Strings& wrappers, Uses& uses) {
  for (const auto& [file, index, at] : code) {
    if (file[at + 1] != "(") continue;
    if (!starts_with(file[at], "AT_DISPATCH_") && !has(wrappers, file[at])) continue;
    for (const auto argument : file.arguments_at(at + 1)) {
      Use use{std::string(kTypeInDispatch), Vendor::torch, Method::header, "dispatch.h", index, at};
      if (const auto call = type_call_ending(file, argument)) {
        use.lasting_edits = Edits{replacing(file, {*call, *call + 1}, "scalar_type")};
      } else if (is_tensor_type(file, argument)) {
        use.lasting_edits = Edits{{file.tokens[argument.last - 1].end(), 0, ".scalarType()"}};
      }
      if (use.lasting_edits) uses.push_back(std::move(use));
    }
  }
}

// The tokens of `at::globalContext().lazyInitCUDA()` or of another expression that gave a THCState.
std::optional<Span> state_source_at(const SourceFile& file, std::size_t at) {
  if (file[at] != "globalContext" || file[at + 3] != ".") return std::nullopt;
  const auto first = file[at - 1] == "::" && file.is_word(at - 2) ? at - 2 : at;
  if (file[at + 4] == "thc_state") return Span{first, at + (file[at + 5] == "." ? 9 : 5)};
  // As a statement of its own, lazyInitCUDA() still does what it did.
  const bool is_value = is_one_of(file[first - 1], {"=", "(", ",", "return"});
  if (file[at + 4] == "getTHCState" || (file[at + 4] == "lazyInitCUDA" && is_value)) {
    return Span{first, at + 7};
  }
  return std::nullopt;
}

class StateFinder {
 public:
  StateFinder(const TranslationUnit& unit, Uses& uses) : unit_(unit), uses_(uses) {}

  void find_in(std::size_t index) {
    const auto& file = *unit_[index].file;
    std::size_t done_until = 0;
    for (const auto at : unit_[index].code) {
      if (at < done_until) continue;
      if (file[at] == "THCState") done_until = add_declaration(index, at);
      const auto source = state_source_at(file, at);
      if (!source || source->last > file.tokens.size() || is_dropped(index, at)) continue;
      auto& use = add(index, at, std::string(file[at + 4]), Method::edit);
      use.private_edits = {replacing(file, *source, "static_cast<THCState*>(nullptr)")};
      use.lasting_edits = use.private_edits;
      use.definition = kDeclaration;
    }
  }

 private:
  static constexpr const char* kDeclaration = "struct THCState;  // unused; always null\n";

  Use& add(std::size_t index, std::size_t at, std::string name, Method method) {
    return uses_.emplace_back(Use{std::move(name), Vendor::torch, method, "thc.h", index, at});
  }

  // Whether the token lies in the state argument of a THC function, which the patch deletes.
  bool is_dropped(std::size_t index, std::size_t at) const {
    const auto offset = unit_[index].file->tokens[at].offset;
    return std::any_of(uses_.begin(), uses_.end(), [&](const Use& use) {
      if (use.file != index || !use.lasting_edits || use.lasting_edits->size() != 2) return false;
      const auto& drop = use.lasting_edits->back();
      return drop.offset <= offset && offset < drop.offset + drop.length;
    });
  }

  // Whether the unit uses the variable, apart from declaring it and passing it to THC.
  bool is_used(std::string_view variable) const {
    for (const auto& [file, index, at] : code_of(unit_)) {
      const bool is_mention =
          file[at] == variable && file[at - 2] != "THCState" && !is_member_access(file[at - 1]);
      if (is_mention && !is_dropped(index, at)) return true;
    }
    return false;
  }

  // Whether the unit defines the variable outside any function.
  bool has_global(std::string_view variable) const {
    int depth = 0;
    for (const auto& [file, index, at] : code_of(unit_)) {
      if (at == unit_[index].code.front()) depth = 0;
      depth += file[at] == "{" ? 1 : file[at] == "}" ? -1 : 0;
      if (depth == 0 && file[at] == "THCState" && file[at - 1] != "extern" &&
          file[at + 2] == variable && is_one_of(file[at + 3], {"=", ";"})) {
        return true;
      }
    }
    return false;
  }

  // Returns the token at which the search goes on.
  std::size_t add_declaration(std::size_t index, std::size_t at) {
    const auto& file = *unit_[index].file;
    const auto variable = file[at + 2];
    const bool is_extern = file[at - 1] == "extern" && file[at + 3] == ";";
    std::optional<Span> source;
    if (file[at + 3] == "=") source = state_source_at(file, at + (file[at + 5] == "::" ? 6 : 4));
    if (source && file[source->last] != ";") source.reset();
    const bool is_unused = (is_extern || source) && !is_used(variable);
    const bool needs_definition = is_extern && !is_unused && !has_global(variable);

    auto& use = add(index, at, source ? std::string(file[source->last - 3]) : "THCState",
                    source || needs_definition ? Method::edit : Method::header);
    if (source) use.private_edits = {replacing(file, *source, "nullptr")};
    // No library defines the variable any more, so the first `extern` becomes its definition.
    // Later ones stay, since a second definition would be an error.
    if (needs_definition && !std::exchange(has_static_, true)) {
      use.private_edits = {replacing(file, {at - 1, at}, "static")};
    }
    const auto end = source ? source->last + 1 : at + 4;
    const auto first = is_one_of(file[at - 1], {"extern", "static"}) ? at - 1 : at;
    use.lasting_edits = is_unused ? Edits{erasing_tokens(file, {first, end})} : use.private_edits;
    if (!is_unused) use.definition = kDeclaration;
    return source ? end : at + 1;
  }

  const TranslationUnit& unit_;
  Uses& uses_;
  bool has_static_ = false;
};

std::string attribute_for(std::string_view member) {
  if (member == "deviceOverlap") return "cudaDevAttrGpuOverlap";
  if (member == "kernelExecTimeoutEnabled") return "cudaDevAttrKernelExecTimeout";
  if (member == "maxTexture1DLinear") return "cudaDevAttrMaxTexture1DLinearWidth";
  if (!is_one_of(member, {"clockRate", "memoryClockRate", "computeMode",
                          "singleToDoublePrecisionPerfRatio"})) {
    return "";
  }
  return formatted("cudaDevAttr{}{}", uppercase(member.substr(0, 1)), member.substr(1));
}

// The variables and functions that hold a cudaDeviceProp. Only their members are edited, since a
// project's own struct may have a clockRate too.
Strings device_property_names(const Places& code) {
  Strings names{"getCurrentDeviceProperties", "getDeviceProperties"};
  for (auto [file, index, at] : code) {
    if (file[at] == "cudaDeviceProp") {
      while (is_one_of(file[at + 1], {"*", "&", ">", "const"})) ++at;
      if (file.is_word(at + 1)) add_once(names, std::string(file[at + 1]));
    } else if (is_one_of(file[at], {names[0], names[1]})) {
      const auto start = start_of_postfix(file, at + 1);
      const auto equals = file[start - 1] == "*" ? start - 2 : start - 1;
      if (file[equals] == "=") add_once(names, std::string(file[equals - 1]));
    }
  }
  return names;
}

void find_device_properties(const Places& code, const Installation& installation, Uses& uses) {
  const auto objects = device_property_names(code);
  for (const auto& [file, index, at] : code) {
    const auto attribute = is_member_access(file[at - 1]) ? attribute_for(file[at]) : "";
    if (attribute.empty() || file[at + 1] == "=") continue;
    const auto name = formatted("cudaDeviceProp::{}", file[at]);
    const bool follows_brackets = is_one_of(file[at - 2], {")", "]"});
    const auto object = follows_brackets ? file.tokens[at - 2].partner.value_or(0) - 1 : at - 2;
    if (!has(objects, file[object]) || !installation.lacks(name, Vendor::cuda, {{13, 0}})) continue;
    const Edits call{{file.tokens[start_of_postfix(file, at - 1)].offset, 0,
                      file[at - 1] == "->" ? "device_attribute(*" : "device_attribute("},
                     replacing(file, {at - 1, at + 1}, formatted(", {})", attribute))};
    Use use{name, Vendor::cuda, Method::edit, "runtime.h", index, at, call, call};
    use.private_edits.front().text.insert(0, "::torchmend_compat::");
    use.needs = {"cstring", "cuda_runtime_api.h"};
    use.definition = device_attribute_helper();
    uses.push_back(std::move(use));
  }
}

// It never depended on the tensor, only on whether the thread runs below autograd. The object
// stays in the expression for its side effects, and so that another class's member fails to
// compile.
void find_is_variable(const Places& code, Uses& uses) {
  for (const auto& [file, index, at] : code) {
    if (file[at] != "is_variable" || !is_member_access(file[at - 1]) || file[at + 2] != ")")
      continue;
    const Edits edits{
        {file.tokens[start_of_postfix(file, at - 1)].offset, 0, "(void("},
        replacing(file, {at, at + 3}, "defined()), !at::impl::variable_excluded_from_dispatch())")};
    uses.push_back({"is_variable", Vendor::torch, Method::edit, "", index, at, edits, edits});
  }
}

constexpr const char* kByteMask = "masked_select(ByteTensor)";

// Masks were bytes before torch had a bool type. Such a call still compiles, and fails when it
// runs.
void find_byte_masks(const Places& code, Uses& uses) {
  for (const auto& [file, index, at] : code) {
    if (!starts_with_any(file[at], {"masked_select", "masked_fill", "masked_scatter"})) continue;
    const auto mask = at + 2;
    if (file[at - 1] != "." || file[at + 1] != "(" || !is_one_of(file[mask + 1], {",", ")"}))
      continue;
    if (!contains_any(file.text_of(value_of(file, mask)), {"kByte", "kUInt8", "::Byte"})) continue;
    const Edits edits{{file.tokens[mask].end(), 0, ".to(at::kBool)"}};
    uses.push_back({kByteMask, Vendor::torch, Method::edit, "", index, at, edits, edits});
  }
}

// Given a value, std::variant passes over an alternative that would narrow it, and c10's did not.
// So where one is a number, another that takes the same value may now be chosen without an error.
void doubt_variants(const TranslationUnit& unit, Uses& uses) {
  for (auto& use : uses) {
    const auto& file = *unit[use.file].file;
    if (use.name != "at::variant" || file[use.token + 3] != "<") continue;
    bool has_bool = false;
    bool has_number = false;
    bool has_string = false;
    bool has_other = false;
    for (const auto alternative : file.arguments_at(use.token + 3)) {
      const auto type = before(file.text_of(alternative), "<");
      const auto word = type.substr(type.find_last_of(": ") + 1);
      const bool is_number = is_one_of(word, {"bool", "char", "short", "int", "long", "unsigned",
                                              "float", "double", "size_t"}) ||
                             (starts_with_any(word, {"int", "uint"}) && ends_with(word, "_t"));
      has_bool |= word == "bool";
      has_number |= is_number;
      has_string |= word == "string";
      has_other |= !is_number && !is_one_of(word, {"string", "monostate", "Tensor", "vector"});
    }
    if ((has_bool && has_string) || (has_number && has_other)) use.method = Method::risky_edit;
  }
}

// C++20 added a lerp, which <math.h> puts beside the project's. The project's may take its
// arguments in another order, so it stays, and it and all its calls get another name.
void find_own_lerp(const Places& code, Uses& uses) {
  Uses found;
  bool is_declared = false;
  for (const auto& [file, index, at] : code) {
    if (file[at] != "lerp" || is_member_access(file[at - 1])) continue;
    if (file[at - 1] == "::" && is_one_of(file[at - 2], {"std", "at", "torch", "native"})) continue;
    is_declared |= file[at + 1] == "(" && is_one_of(file[at - 1], {"float", "double"});
    const Edits rename{replacing(file, {at, at + 1}, "own_lerp")};
    found.push_back({"lerp(float)", Vendor::cuda, Method::edit, "", index, at, rename, rename});
  }
  if (is_declared) append(uses, found);
}

// CUDA's __hmax and __hmin pass over a NaN, which the project's may not. So those stay, and they
// and all their calls get another name.
void rename_extremum(const Places& code, std::string_view function, const std::string& name,
                     Uses& uses) {
  for (const auto& [file, index, at] : code) {
    if (file[at] != function) continue;
    const Edits rename{replacing(file, {at, at + 1}, formatted("own_{}", function.substr(2)))};
    uses.push_back({name, Vendor::cuda, Method::edit, "half.cuh", index, at, rename, rename});
    uses.back().definition = half_extremum_helper(function.substr(2));
  }
}

// Projects defined these overloads while CUDA lacked them. CUDA's atomicAdd does the same, so the
// project's can go. Whether CUDA has one depends on the architecture and the includes, so an
// overload is edited only after the compiler has reported the clash.
void find_redefined_overloads(const Places& code, const Installation& installation, Uses& uses) {
  for (const auto& [file, index, at] : code) {
    if (file[at + 1] != "(" || !is_one_of(file[at], {"atomicAdd", "__hmax", "__hmin"})) continue;
    const auto type = file[file[at + 2] == "const" ? at + 3 : at + 2];
    const auto name = formatted("{}({})", file[at], type.substr(starts_with(type, "__") ? 2 : 0));
    const auto body = file.closer_of(at + 1).value_or(at) + 1;
    const auto end = file[body] == "{" ? file.closer_of(body) : std::nullopt;
    if (!end || !file.is_word(at - 1) || !has(installation.reported, name)) continue;
    if (file[at] != "atomicAdd") {
      rename_extremum(code, file[at], name, uses);
      continue;
    }
    auto first = at;
    while (file.is_word(first - 1) && file[first - 2] != "#" &&
           file.tokens[first - 1].line_number + 1 >= file.tokens[at].line_number &&
           is_one_of(file[first - 1], {"static", "inline", "__inline__", "__forceinline__",
                                       "__device__", "__host__", "void", type})) {
      --first;
    }
    // Renaming is always safe. Deleting is not if an unknown macro starts the declaration.
    const Edits rename{replacing(file, {at, at + 1}, formatted("unused_{}", file[at]))};
    const bool is_whole = !file.is_word(first - 1) ||
                          file.tokens[first - 1].line_number < file.tokens[first].line_number;
    const auto lasting = is_whole ? Edits{erasing_tokens(file, {first, *end + 1})} : rename;
    uses.push_back({name, Vendor::cuda, Method::edit, "", index, at, rename, lasting});
  }
}

// Whether the argument is one of `values`, or a variable that the file sets to one and to no other.
bool is_always(const SourceFile& file, Span argument, Choices values) {
  if (argument.last != argument.first + 1) return false;
  const auto name = file[argument.first];
  bool is_found = is_one_of(name, values);
  for (std::size_t at = 0; at < file.tokens.size(); ++at) {
    const bool is_typed = file[at] == "cusparseSetMatType" && file[at + 2] == name;
    if (!is_typed && (file[at] != name || file[at + 1] != "=")) continue;
    if (!is_one_of(file[at + (is_typed ? 4 : 2)], values)) return false;
    is_found = true;
  }
  return is_found;
}

// The functions that cuSPARSE has left serve only general matrices, and transpose neither factor
// of a sparse product.
void refuse_unsupported_products(const TranslationUnit& unit, Uses& uses) {
  for (auto& use : uses) {
    const auto& file = *unit[use.file].file;
    if (use.family != "sparse.h" || file[use.token + 1] != "(") continue;
    for (const auto argument : file.arguments_at(use.token + 1)) {
      const bool is_special =
          is_always(file, argument,
                    {"CUSPARSE_MATRIX_TYPE_SYMMETRIC", "CUSPARSE_MATRIX_TYPE_HERMITIAN",
                     "CUSPARSE_MATRIX_TYPE_TRIANGULAR"});
      const bool is_transposed =
          is_always(file, argument,
                    {"CUSPARSE_OPERATION_TRANSPOSE", "CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE"});
      if (is_special || (is_transposed && contains(use.name, "gemm")))
        use.method = Method::unrepairable;
    }
  }
}

}  // namespace

const Strings& overload_names() {
  static const Strings names = split(
      "atomicAdd(double) atomicAdd(half) atomicAdd(half2) atomicAdd(nv_bfloat16) "
      "atomicAdd(nv_bfloat162) __hmax(half) __hmin(half) __hmax(nv_bfloat16) __hmin(nv_bfloat16) "
      "lerp(float)",
      " ");
  return names;
}

void find_idioms(const TranslationUnit& unit, const Installation& installation, Uses& uses) {
  const auto code = code_of(unit);
  if (installation.lacks(kTypeInDispatch, Vendor::torch, {{2, 6}})) {
    find_type_in_dispatch(code, dispatch_wrappers(unit), uses);
  }
  if (!installation.has_header("THC/THC.h")) {
    StateFinder states(unit, uses);
    for (std::size_t index = 0; index < unit.size(); ++index) states.find_in(index);
  }
  if (installation.lacks("is_variable", Vendor::torch, {{2, 12}})) find_is_variable(code, uses);
  find_calls_of_tensor_types(code, uses);
  if (installation.lacks(kByteMask, Vendor::torch, {{2, 1}})) find_byte_masks(code, uses);
  doubt_variants(unit, uses);
  refuse_unsupported_products(unit, uses);
  find_device_properties(code, installation, uses);
  find_redefined_overloads(code, installation, uses);
  if (has(installation.reported, "lerp(float)")) find_own_lerp(code, uses);
}

}  // namespace torchmend::port
