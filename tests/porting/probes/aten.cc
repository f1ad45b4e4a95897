// The names of c10, ATen and TH.
#include <ATen/ATen.h>
#include <c10/util/Logging.h>

#include "probe.h"

#if IN_RELEASES(101, 110)
#include <TH/TH.h>
#endif
#if IN_RELEASES(101, 101)
#include <torch/csrc/jit/custom_operator.h>
#endif
#if IN_RELEASES(104, 104)
#include <ATen/CPUGenerator.h>
#endif
#if IN_RELEASES(110, 110)
#include <c10/util/variant.h>
#endif
#if IN_RELEASES(110, 203)
#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/types.h>
#include <torch/linalg.h>
#endif

#if IN_RELEASES(101, 104)
CAFFE2_API int exported() { return 1; }
AT_CPP14_CONSTEXPR int two() { return 2; }
C10_NORETURN void give_up() { AT_INDEX_ERROR("index ", 7); }

// A warning goes to stderr, through torch's log.
template <typename Call>
static bool warns(Call call, const char* words) {
  FILE* log = std::tmpfile();
  const int original = dup(STDERR_FILENO);
  dup2(fileno(log), STDERR_FILENO);
  call();
  dup2(original, STDERR_FILENO);
  char text[1024] = {};
  std::rewind(log);
  return std::fread(text, 1, sizeof text - 1, log) > 0 && std::string(text).find(words) != std::string::npos;
}

static void probe_checks() {
  show("annotations", exported(), std::integral_constant<int, two()>::value);
  show("AT_INDEX_ERROR", thrown(give_up, "index 7"), throws_a<c10::IndexError>(give_up));
  int calls = 0;
  for (const double condition : {0.0, 0.5, double(NAN)}) {
    const auto check = [&] { AT_CHECK((++calls, condition), "step ", 5, ' ', 0.5, " %d"); };
    show("AT_CHECK " + text_of(condition), thrown(check, "step 5 0.5 %d"), throws_a<c10::Error>(check));
  }
  show("AT_CHECK evaluations", calls);
  show("AT_WARN", warns([] { AT_WARN("slow ", 4); }, "slow 4"));
}

static void probe_lists() {
  const std::vector<std::vector<int64_t>> lists{{}, {0}, {2, 3, 4}, {-5, 7}, {1LL << 31, 1LL << 31}};
  for (const auto& list : lists) show("intlist " + text_of(list), at::prod_intlist(list), at::sum_intlist(list));
  show("intlist in braces", at::prod_intlist({1 << 20, 1 << 20}), at::sum_intlist({2, 3}), at::prod_intlist({}));
  show("intlist of sizes", at::prod_intlist(at::ones({2, 3}).sizes().slice(1)));
  show("make_unique", *c10::guts::make_unique<int>(), c10::guts::make_unique<int[]>(3)[2], *c10::guts::make_unique<std::string>(2, 'a'));
  show("aliases", type_name<c10::guts::conditional_t<false, int, char>>(), type_name<c10::guts::decay_t<const int(&)[2]>>(),
       type_name<c10::guts::enable_if_t<true>>(), type_name<c10::guts::remove_cv_t<const volatile int>>(),
       type_name<c10::guts::remove_reference_t<const int&&>>(), type_name<c10::guts::make_index_sequence<0>>(),
       type_name<c10::guts::index_sequence<4, 1>>());
}
#endif

#if IN_RELEASES(101, 110)
template <typename T>
static void probe_comparisons(T a, T b) {
  show("CHECK " + joined(a, b), stops([&] { CHECK_EQ(a, b) << "words"; }), stops([&] { CHECK_NE(a, b); }),
       stops([&] { CHECK_LT(a, b); }), stops([&] { CHECK_LE(a, b); }), stops([&] { CHECK_GT(a, b); }), stops([&] { CHECK_GE(a, b); }));
  show("DCHECK " + joined(a, b), stops([&] { DCHECK_EQ(a, b); }), stops([&] { DCHECK_NE(a, b); }),
       stops([&] { DCHECK_LT(a, b); }), stops([&] { DCHECK_LE(a, b); }), stops([&] { DCHECK_GT(a, b); }), stops([&] { DCHECK_GE(a, b); }));
}

static void probe_comparisons() {
  for (const int left : {1, 2, 3}) probe_comparisons(left, 2);
  probe_comparisons<double>(NAN, NAN);
  int number = 4;
  int* null = nullptr;
  show("NOTNULL", *CHECK_NOTNULL(&number), stops([&] { CHECK_NOTNULL(null); }), stops([&] { DCHECK_NOTNULL(null); }),
       stops([&] { DCHECK_NOTNULL(&number); }));
}

template <typename T>
static void probe_extrema() {
  for (const T a : samples<T>()) {
    for (const T b : samples<T>()) {
      show("THMin and THMax " + joined(a, b), THMin(a, b), THMax(a, b));
#if IN_RELEASES(104, 110)
      show("min and max " + joined(a, b), c10::guts::min(a, b), c10::guts::max(a, b));
#endif
    }
  }
}

enum Plain { plain = 3 };

template <typename T>
static void probe_to_string() {
  for (const T value : samples<T>()) show("to_string " + text_of(value), c10::guts::to_string(value));
}

static void probe_guts() {
  probe_extrema<int>();
  probe_extrema<float>();
  probe_to_string<uint8_t>();
  probe_to_string<int64_t>();
  probe_to_string<uint64_t>();
  probe_to_string<float>();
  probe_to_string<double>();
  show("to_string of others", c10::guts::to_string(true), c10::guts::to_string('A'), c10::guts::to_string(plain),
       c10::guts::to_string(at::Half(0.1F)), c10::guts::to_string(""), c10::guts::to_string(std::string("a b")),
       c10::guts::to_string(at::kFloat), c10::guts::to_string(1234567.5L));
  using Yes = c10::guts::bool_constant<true>;
  using No = c10::guts::negation<Yes>;
  show("logic", +c10::guts::conjunction<>::value, +c10::guts::disjunction<>::value, +c10::guts::conjunction<Yes, No>::value,
       +c10::guts::disjunction<No, Yes>::value, type_name<c10::guts::void_t<int>>());
  const c10::guts::array<int, 3> three{{4, 5}};
  show("array", three[2], three.back(), three.size(), sizeof three, three < three, three == three,
       thrown([&] { three.at(3); }), c10::guts::array<int, 0>{}.empty());
}

static void probe_th() {
  const auto error = [] { THError("size %d of %s, 5%%", 3, "x"); };
  const auto argument = [] { THArgCheck(false, 2, "got %.1f", 0.5); };
  const auto assertion = [] { THAssert(1 > 2); };
  const auto explained = [] { THAssertMsg(1 > 2, "%d apart", 1); };
  show("TH errors", thrown(error, "size 3 of x, 5%"), thrown(argument, "got 0.5"), thrown(assertion, "1 > 2"), thrown(explained, "1 apart"));
  show("TH error classes", throws_a<std::runtime_error>(error), throws_a<std::runtime_error>(argument),
       throws_a<std::runtime_error>(assertion), throws_a<std::runtime_error>(explained));
  show("THAssert with a percent sign", thrown([] { const int s = 2; THAssert(5 %s == 0); }, "5 %s"));
  show("TH checks that hold", thrown([] { THArgCheck(2, 1, "no"); THAssert(0.5); THAssertMsg(NAN, "no"); }));
  show("TH checks before else", thrown([] {
         if (printed.empty()) THError("no"); else if (printed.empty()) THAssert(false);
         else if (printed.empty()) THArgCheck(false, 1, "no"); else THAssertMsg(false, "last");
       }, "last"));
  show("THError as a value", thrown([] { printed.empty() ? void() : THError("chosen"); }, "chosen"));
  void* memory = THAlloc(3);
  show("THAlloc", reinterpret_cast<uintptr_t>(memory) % 64, THAlloc(0) == nullptr, thrown([] { THAlloc(-1); }),
       thrown([] { THAlloc(1LL << 60); }), thrown([] { THFree(nullptr); }));
  THFree(memory);
  for (const float value : samples<float>()) show("THHalf " + text_of(value), THHalf(value));
}

#if IN_RELEASES(101, 104)
#define DISPATCH_DOUBLE(TYPE, NAME, ...) [&] { switch (TYPE) { AT_PRIVATE_CASE_TYPE(at::ScalarType::Double, double, __VA_ARGS__) default: return std::string(); } }()
#endif
#if IN_RELEASES(110, 110)
#define DISPATCH_NAMED(TYPE, NAME, ...) [&] { switch (TYPE) { AT_PRIVATE_CASE_TYPE(NAME, at::ScalarType::Double, double, __VA_ARGS__) default: return std::string(); } }()
#endif

static void probe_dispatch() {
  for (const auto type : {at::kByte, at::kChar, at::kShort, at::kInt, at::kLong, at::kHalf, at::kFloat, at::kDouble, at::kBool}) {
    const auto tensor = at::empty({0}, type);
    const auto& held = tensor.type();
    const std::string name = c10::toString(type);
    std::string seen;
    const auto all = thrown([&] { AT_DISPATCH_ALL_TYPES_AND_HALF(tensor.type(), "op", [&] { seen += type_name<scalar_t>(); }); }, "op");
    const auto floats = thrown([&] { AT_DISPATCH_FLOATING_TYPES(held, "op", [&] { seen += type_name<scalar_t>(); }); }, "op");
    show("dispatch " + name, all, floats, seen);
#if IN_RELEASES(101, 104)
    show("case " + name, DISPATCH_DOUBLE(type, "op", [] { return type_name<scalar_t>(); }));
#endif
#if IN_RELEASES(110, 110)
    show("named case " + name, DISPATCH_NAMED(type, "op", [] { return type_name<scalar_t>(); }));
#endif
  }
#if IN_RELEASES(104, 104)
  // Tensors no longer hold std::complex, so only the size of the type can be the same.
  for (const auto type : {at::kByte, at::kLong, at::kHalf, at::kBFloat16, at::kBool, at::kComplexFloat, at::kComplexDouble}) {
    std::string seen;
#ifdef RELEASE
    // The old macro lacks a semicolon after this call, and so compiles only with this help.
#define deprecated_AT_DISPATCH_ALL_TYPES_AND_HALF_AND_COMPLEX() deprecated_AT_DISPATCH_ALL_TYPES_AND_HALF();
#endif
    const auto outcome = thrown([&] { AT_DISPATCH_ALL_TYPES_AND_HALF_AND_COMPLEX(type, "op", [&] { seen = text_of(sizeof(scalar_t)); }); });
    show(std::string("dispatch with complex ") + c10::toString(type), outcome, seen);
  }
#endif
}
#endif

#if IN_RELEASES(101, 104)
// Small whole numbers, whose sums are exact in any order.
template <typename T>
static std::vector<T> numbers(int count, int seed) {
  std::vector<T> values;
  for (int i = 0; i < count; ++i) values.push_back((i * seed + 3) % 11 - 5);
  return values;
}

// BLAS does not promise the sign of a zero.
template <typename T>
static std::vector<T> unsigned_zeros(std::vector<T> values) {
  for (auto& value : values) value += 0;
  return values;
}

// A factor of zero must keep a NaN in its operand from spreading.
template <typename T, typename Gemm, typename Gemv>
static void probe_blas(Gemm gemm, Gemv gemv) {
  const std::vector<T> unknown(40, NAN);
  for (const auto& size : std::vector<std::vector<int>>{{2, 3, 4}, {1, 3, 2}, {3, 1, 2}, {2, 3, 1}, {1, 1, 1}, {0, 2, 2}, {2, 0, 2}, {2, 2, 0}}) {
    for (const auto& factors : std::vector<std::vector<T>>{{2, 3}, {1, 0}, {0, 2}}) {
      auto a = factors[0] == 0 ? unknown : numbers<T>(40, 2);
      auto b = numbers<T>(40, 7);
      const auto start = factors[1] == 0 ? std::vector<T>(16, NAN) : numbers<T>(16, 5);
      for (const std::string trans : {"nn", "nt", "Tn", "tt"}) {
        for (const int leading : {5, 1}) {
          auto c = start;
          const auto outcome = thrown([&] { gemm(trans[0], trans[1], size[0], size[1], size[2], factors[0], a.data(), leading, b.data(), leading, factors[1], c.data(), leading); });
          show("gemm " + joined(trans, size, factors, leading), outcome, unsigned_zeros(c));
        }
      }
      for (const char trans : {'n', 'T'}) {
        for (const int step : {1, 2, 0, -1}) {
          for (const int leading : {5, 1}) {
            auto y = start;
            const auto outcome = thrown([&] { gemv(trans, size[0], size[1], factors[0], a.data(), leading, b.data() + 8, step, factors[1], y.data(), 2); });
            show("gemv " + joined(std::string(1, trans), size, factors, step, leading), outcome, unsigned_zeros(y));
          }
        }
      }
    }
  }
}
#endif

#if IN_RELEASES(101, 101)
static int64_t twice(int64_t number) { return 2 * number; }
static double halved(double number) { return number / 2; }
static auto first_form = torch::jit::RegisterOperators("old::twice", &twice);
static auto second_form = torch::jit::RegisterOperators().op("old::halved(float x) -> float", &halved);

static c10::IValue call_operator(const char* name, c10::IValue argument) {
  torch::jit::Stack stack{argument};
  torch::jit::getAllOperatorsFor(c10::Symbol::fromQualString(name)).at(0)->getOperation()(stack);
  return stack.at(0);
}
#endif

#if IN_RELEASES(104, 104)
C10_HOST_CONSTEXPR int three() { return 3; }

static void probe_generator() {
  show("C10_HOST_CONSTEXPR", std::integral_constant<int, three()>::value);
  for (const uint64_t seed : {0UL, 42UL, ~0UL}) {
    at::CPUGenerator generator(seed);
    const auto first = generator.random();
    show("CPUGenerator " + text_of(seed), generator.current_seed(), first, generator.random64());
  }
  show("CPUGenerator without a seed", at::CPUGenerator().current_seed());
}
#endif

#if IN_RELEASES(110, 110)
static void probe_vocabulary() {
  int count = 0;
  switch (count) {
    case 0: ++count; C10_FALLTHROUGH;
    default: ++count;
  }
  show("C10_FALLTHROUGH", count);
  using Variant = c10::variant<c10::monostate, int, double>;
  for (const Variant& value : {Variant(), Variant(6), Variant('a'), Variant(0.5F), Variant(NAN)}) {
    show("variant " + text_of(count++), value.index(), c10::holds_alternative<int>(value), c10::get_if<double>(&value) == nullptr,
         thrown([&] { c10::get<int>(value); }), c10::visit([](auto each) { return sizeof each; }, value), value == value, value < Variant(7));
  }
  show("variant from a narrower number", c10::variant<bool, int64_t>(int64_t(1)).index(), c10::variant<float, int>(short(1)).index());
  const c10::in_place_t tag = c10::in_place;
  show("in_place", *c10::optional<std::string>(tag, 2, 'a'));
}
#endif

#if IN_RELEASES(110, 203)
static void probe_string_view() {
  const std::string with_null("a\0b\xff", 4);
  const c10::string_view views[] = {{}, "", "four", with_null, "a"};
  for (const auto& view : views) {
    show("string_view " + text_of(&view - views), view.size(), view.find(""), view.find('b'), view.rfind("ou"), view.find_first_not_of("af"),
         view.find_last_of(""), view < "b", view == "four", view.compare("a") > 0, thrown([&] { view.substr(2); }), thrown([&] { view.at(1); }));
  }
}

static void probe_is_variable() {
  const auto tensor = at::ones({1});
  show("is_variable", tensor.is_variable(), !std::get<0>(std::make_tuple(tensor)).is_variable());
  show("is_variable of an undefined tensor", at::Tensor().is_variable());
  const at::AutoDispatchBelowAutograd below;
  show("is_variable below autograd", tensor.is_variable());
}

// Other releases of LAPACK round otherwise, so five digits are shown.
static std::string rounded(const at::Tensor& tensor) {
  std::string text = c10::str(tensor.scalar_type(), tensor.sizes());
  const auto flat = (tensor.is_complex() ? at::view_as_real(tensor) : tensor).to(at::kDouble).flatten();
  for (int64_t i = 0; i < flat.numel(); ++i) {
    char digits[32];
    std::snprintf(digits, sizeof digits, " %.5g", flat[i].item<double>() + 0);
    text += std::isnan(flat[i].item<double>()) ? " nan" : digits;
  }
  return text;
}

template <typename Call>
static void show_result(const std::string& label, Call call) {
  std::string text;
  const auto outcome = thrown([&] { text = rounded(call()); });
  show(label, outcome, text);
}

static void probe_linalg() {
  const auto matrix = at::tensor({4.0, 2.0, 2.0, 5.0}, at::kDouble).view({2, 2});
  const std::pair<std::string, at::Tensor> inputs[] = {
      {"double", matrix}, {"float", matrix.to(at::kFloat)}, {"integer", matrix.to(at::kLong)}, {"triangular", matrix.tril()},
      {"batch", at::stack({matrix, 2 * matrix})}, {"singular", 0 * matrix}, {"empty", at::empty({0, 0})}, {"oblong", at::ones({2, 3})}, {"NaN", matrix * NAN}};
  for (const auto& input : inputs) {
    const auto& a = input.second;
    show_result("cholesky " + input.first, [&] { return torch::linalg::cholesky(a); });
    show_result("det " + input.first, [&] { return torch::linalg::det(a); });
    show_result("inv " + input.first, [&] { return torch::linalg::inv(a); });
    show_result("matrix_power " + input.first, [&] { return torch::linalg::matrix_power(a, -2); });
    show_result("slogdet " + input.first, [&] { return std::get<1>(torch::linalg::slogdet(a)); });
#if IN_RELEASES(203, 203)
    show_result("matrix_exp " + input.first, [&] { return torch::linalg::matrix_exp(a); });
    show_result("solve " + input.first, [&] { return torch::linalg::solve(a, a.flip(-1), false); });
#endif
    if (input.first == "NaN") continue;  // old LAPACK may end the process
    show_result("eig " + input.first, [&] { return std::get<1>(torch::linalg::eig(a)).abs(); });
    show_result("eigvals " + input.first, [&] { return torch::linalg::eigvals(a); });
  }
}
#endif

static void probe() {
  at::globalContext();  // in torch 1.1, this makes TH throw its errors
#if IN_RELEASES(101, 110)
  probe_comparisons();
  probe_guts();
  probe_th();
  probe_dispatch();
#endif
#if IN_RELEASES(101, 104)
  probe_checks();
  probe_lists();
  probe_blas<float>(THFloatBlas_gemm, THFloatBlas_gemv);
  probe_blas<double>(THDoubleBlas_gemm, THDoubleBlas_gemv);
#endif
#if IN_RELEASES(101, 101)
  show("RegisterOperators", call_operator("old::twice", int64_t(1) << 40).toInt(), call_operator("old::halved", 0.1).toDouble());
#endif
#if IN_RELEASES(104, 104)
  probe_generator();
#endif
#if IN_RELEASES(110, 110)
  probe_vocabulary();
#endif
#if IN_RELEASES(110, 203)
  probe_string_view();
  probe_is_variable();
  probe_linalg();
#endif
}
