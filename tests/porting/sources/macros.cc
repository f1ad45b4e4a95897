// The checks, the dispatch macros and c10's stand-ins for the standard library.
#include <ATen/Dispatch.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <c10/util/Logging.h>

#include <vector>

#include "expect.h"

#define DISPATCH_FLOATS(TYPE, ...) AT_DISPATCH_FLOATING_TYPES(TYPE, "own", __VA_ARGS__)
#define DISPATCH_AS_IN_1_4(TYPE, ...)                                                \
  [&] {                                                                              \
    switch (TYPE) {                                                                  \
      AT_PRIVATE_CASE_TYPE(at::ScalarType::Double, double, __VA_ARGS__)              \
      default:                                                                       \
        return sizeof(char);                                                         \
    }                                                                                \
  }()
#define DISPATCH_AS_IN_1_8(TYPE, NAME, ...)                                          \
  [&] {                                                                              \
    switch (TYPE) {                                                                  \
      AT_PRIVATE_CASE_TYPE(NAME, at::ScalarType::Double, double, __VA_ARGS__)        \
      default:                                                                       \
        return sizeof(char);                                                         \
    }                                                                                \
  }()

CAFFE2_API int exported();
AT_CPP14_CONSTEXPR int two() { return 2; }
C10_HOST_CONSTEXPR int three() { return 3; }
C10_NORETURN void give_up() { AT_INDEX_ERROR("index ", 7); }

struct Warnings : c10::WarningHandler {
  void process(const c10::Warning& warning) override { text += warning.msg(); }
  std::string text;
};

static void check_dispatch() {
  const auto doubles = at::ones({1}, at::kDouble);
  const auto halves = at::ones({1}, at::kHalf);
  const auto complexes = at::ones({1}, at::kComplexDouble);
  const auto* pointer = &doubles;
  const auto& type = doubles.type();
  size_t size_of_half = 0;  // in torch 2.3 this macro is two statements, and has no value
  AT_DISPATCH_ALL_TYPES_AND_HALF(halves.type(), "size", [&] { size_of_half = sizeof(scalar_t); });
  const size_t sizes[] = {
      AT_DISPATCH_FLOATING_TYPES(doubles.type(), "size", [] { return sizeof(scalar_t); }),
      AT_DISPATCH_FLOATING_TYPES(pointer->type(), "size", [] { return sizeof(scalar_t); }),
      AT_DISPATCH_FLOATING_TYPES(type, "size", [] { return sizeof(scalar_t); }),
      DISPATCH_FLOATS(doubles.type(), [] { return sizeof(scalar_t); }),
      DISPATCH_AS_IN_1_4(doubles.scalar_type(), [] { return sizeof(scalar_t); }),
      DISPATCH_AS_IN_1_8(doubles.scalar_type(), "size", [] { return sizeof(scalar_t); }),
      AT_DISPATCH_FLOATING_TYPES_AND(at::kHalf, halves.type(), "size", [] { return sizeof(scalar_t); }),
      size_of_half,
      AT_DISPATCH_ALL_TYPES_AND_HALF_AND_COMPLEX(complexes.type(), "size", [] { return sizeof(scalar_t); })};
  EXPECT(std::vector<size_t>(sizes, sizes + 9) == std::vector<size_t>{8, 8, 8, 8, 8, 8, 2, 2, 16});
  EXPECT(doubles.is_variable() && at::Tensor{}.is_variable());
  const at::AutoDispatchBelowAutograd below;
  EXPECT(!pointer->is_variable() && !std::get<0>(std::make_tuple(doubles)).is_variable());
}

static void check_checks() {
  EXPECT(THROWN(AT_CHECK(true, "fine")).empty());
  EXPECT(says(THROWN(AT_CHECK(false, "step ", 5)), "step 5"));
  EXPECT(says(THROWN(give_up()), "index 7"));
  Warnings warnings;
  const c10::WarningUtils::WarningHandlerGuard guard(&warnings);
  AT_WARN("slow ", 4);
  EXPECT(says(warnings.text, "slow 4"));
  int count = 0;
  switch (two()) {
    case 2:
      ++count;
      C10_FALLTHROUGH;
    default:
      ++count;
  }
  EXPECT(count == 2 && three() == 3);

  // A false comparison ends the process on some releases, so these are chosen to tell the six apart
  // by passing.
  CHECK_EQ(2, 2) << "streams";
  CHECK_NE(2, 3);
  CHECK_NE(3, 2);
  CHECK_LT(2, 3);
  CHECK_LE(2, 2);
  CHECK_LE(2, 3);
  CHECK_GT(3, 2);
  CHECK_GE(2, 2);
  CHECK_GE(3, 2);
  DCHECK_EQ(2, 2);
  DCHECK_NE(2, 3);
  DCHECK_LT(2, 3);
  DCHECK_LE(2, 2);
  DCHECK_GT(3, 2);
  DCHECK_GE(2, 2);
  DCHECK_NOTNULL(&count);
  EXPECT(CHECK_NOTNULL(&count) == &count);
}

static void check_c10() {
  const std::vector<int64_t> sizes{2, 3, 4};
  EXPECT(at::prod_intlist(sizes) == 24 && c10::sum_intlist(sizes) == 9);
  EXPECT(at::prod_intlist({1 << 20, 1 << 20}) == 1LL << 40 && at::sum_intlist({2, 3}) == 5);
  EXPECT(at::cuda::ATenCeilDiv(7, 2) == 4);
  EXPECT(*c10::guts::make_unique<int>(5) == 5);
  EXPECT(c10::guts::to_string(1234567.5) == "1234567.500000");
  EXPECT(c10::guts::to_string(uint8_t(65)) == "65" && c10::guts::to_string("A") == "A");
  EXPECT(c10::guts::min(1, 2) == 1 && c10::guts::max(1, 2) == 2);
  EXPECT(c10::guts::array<int, 2>{4, 5}[1] == 5);
  EXPECT(c10::string_view("four").size() == 4);
  const c10::variant<c10::monostate, int> number = 6;
  EXPECT(c10::holds_alternative<int>(number) && c10::get<int>(number) == 6);
  EXPECT(*c10::get_if<int>(&number) == 6);
  EXPECT(c10::visit([](auto each) { return sizeof(each); }, number) == sizeof(int));
  const c10::in_place_t tag = c10::in_place;
  EXPECT(*std::optional<std::string>(tag, 2, 'a') == "aa");

  using Yes = c10::guts::bool_constant<true>;
  using No = c10::guts::negation<Yes>;
  EXPECT(!c10::guts::conjunction<Yes, No>::value && c10::guts::disjunction<Yes, No>::value);
  EXPECT(std::is_void_v<c10::guts::void_t<int>>);
  EXPECT(std::is_same_v<c10::guts::conditional_t<false, int, char>, char>);
  EXPECT(std::is_same_v<c10::guts::decay_t<const int&>, c10::guts::enable_if_t<true, int>>);
  EXPECT(std::is_same_v<c10::guts::remove_cv_t<const int>, c10::guts::remove_reference_t<int&>>);
  EXPECT(std::is_same_v<c10::guts::make_index_sequence<2>, c10::guts::index_sequence<0, 1>>);
}

extern "C" const char* check() {
  check_dispatch();
  check_checks();
  check_c10();
  return false_claims.c_str();
}
