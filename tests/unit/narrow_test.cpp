#include "speed/narrow/narrow.hpp"

#include <gtest/gtest.h>

#include "speed/narrow/unsupported.hpp"
#include "util/source_text.hpp"
#include "util/text.hpp"

namespace torchmend {
namespace {

Origin origin_of(std::string_view file) {
  return file == "torch.h" ? Origin::torch : Origin::user;
}

std::string unit(const std::string& library, const std::string& user) {
  return "# 1 \"torch.h\"\n" + library + "\n# 1 \"user.cpp\"\n" + user + "\n";
}

// Each declaration under test holds the number 42.
struct Case {
  const char* library;
  const char* user;
};

TEST(Narrow, KeepsWhatALookupMayFind) {
  const Case cases[] = {
      {"namespace at { int ones(); } namespace torch { using namespace at; int ones(int = 42); }",
       "int x = torch::ones();"},
      {"namespace at { int f(int = 42); } namespace torch { using namespace at; }",
       "namespace t = torch; int x = t::f();"},
      {"namespace at { int f(int = 42); }", "int g() { using namespace at; return f(); }"},
      {"namespace at { inline namespace v1 { int f(int = 42); } }", "int x = at::f();"},
      {"namespace at { struct T {}; int f(T, int = 42); }", "int f(...); int x = f(at::T{});"},
      {"namespace at { struct U { int g(); }; int f(int = 42); }",
       "int at::U::g() { return f(); }"},
      {"struct T {}; T make(); template <class> struct C; template <> struct C<T> { int x = 42; };",
       "C<decltype(make())> c;"},
      {"namespace a { struct T {}; } namespace b { using a::T; } template <class> struct C;"
       "template <> struct C<b::T> { int x = 42; };",
       "C<a::T> c;"},
      {"using I = int; template <class> struct C; template <> struct C<I> { int x = 42; };",
       "C<int> c;"},
      {"struct S {}; struct V { V(int); }; X<42> operator<<(S&, const V&);",
       "S s; auto x = s << 1;"},
      {"struct B { virtual int f(int); }; struct D : B { int f(int = 42); };", "D d;"},
      {"struct R { int* begin(int = 42); };", "void f(R r) { for (int x : r) {} }"},
      {"struct T { static int f(int = 42); };", "struct U : T { auto g() { return &f; } };"},
      {"namespace n {} namespace F = n; struct T { using fast = X<42>; };"
       "template <class F> typename F::fast f();",
       "auto x = f<T>();"},
      {"struct E { friend void fail(int) { throw E{42}; } }; inline void fail(int);",
       "void f() { fail(1); }"},
      {"struct K {}; class O { struct E { friend bool operator!(K) { return 42; } }; };"
       "bool operator!(K);",
       "bool b = !K();"},
      {"enum { first = 42, second };", "int x = second;"},
      {"struct Registrar { Registrar(int); }; static Registrar r(42);", ""},
      {"struct R { R(long); }; const R r(static_cast<unsigned long>(42));", ""},
      {"inline int counter = next(42);", ""},
      {"__attribute__((constructor)) inline void start() { run(42); }", ""},
      {"template <int N, enable_if_t<N < 42, int> = 0> int unclear() { return 0; }", ""},
      {"inline void f() {\n#pragma pack(42)\n}", ""},
  };
  for (const auto& [library, user] : cases) {
    EXPECT_TRUE(contains(narrowed(unit(library, user), origin_of), "42")) << library;
  }
}

TEST(Narrow, DropsWhatNoLookupFinds) {
  const Case cases[] = {
      {"inline int f() { return 42; }", "const char* s = \"f()\"; auto r = R\"(\" f())\";"},
      {"namespace nn { int relu(int = 42); } namespace at { int relu(); }", "int x = at::relu();"},
      {"struct T { int size(); int f() { return 42; } };",
       "int g(T t, int f) { return t.size() + f; }"},
      {"struct T {}; template <class> struct C; template <> struct C<T> { int x = 42; };",
       "C<int> c;"},
      {"struct S {}; struct V { explicit V(int); }; X<42> operator<<(S&, const V&);", "S s;"},
      {"template <class T> requires requires(T t) { t.x; } int f(T) noexcept { return 42; }", ""},
      {"struct T { T(); int a; }; inline T::T() : a{42} {}", ""},
      {"inline void f() {\n#pragma unroll 42\nfor (;;) {} }", ""},
  };
  for (const auto& [library, user] : cases) {
    const auto text = unit(library, user);
    const auto result = narrowed(text, origin_of);
    EXPECT_FALSE(contains(result, "42")) << library;
    EXPECT_TRUE(ends_with(result, "user.cpp\"\n" + std::string(user) + "\n"));
    EXPECT_EQ(split(" " + replace_all(result, "\n", "\n "), "\n").size(),
              split(" " + replace_all(text, "\n", "\n "), "\n").size());
  }
}

TEST(Narrow, AnUnlikelyFunctionKeepsItsDeclarationAndGetsATrap) {
  const auto result =
      narrowed(unit("struct S {}; struct V { V(int) { run(42); } constexpr V(char) { run(43); } };"
                    "S& operator<<(S&, const V&);",
                    "S s;"),
               origin_of);
  EXPECT_TRUE(contains(result, "V(int) {__asm__"));
  EXPECT_FALSE(contains(result, "42"));
  EXPECT_TRUE(contains(result, "43"));
}

TEST(Narrow, RefusesWhatRestsOnMoreThanNames) {
  for (const auto* user :
       {"template struct V<int>;", "Task f() { co_return; }", "int f( {",
        "auto c = __builtin_COLUMN();", "char c = ';", "#pragma pack(push, WIDTH)"}) {
    EXPECT_THROW(narrowed(unit("template <class> struct V { void f() {} };", user), origin_of),
                 NeedsFullHeaders)
        << user;
  }
}

TEST(Narrow, RefusesATemplatesVariableThatMayRunCode) {
  for (const auto* text :
       {"template <class T> struct E { static inline int id = enrol<T>(); };",
        "template <class T> struct E { inline static const Entry entry{\"name\"}; };",
        "template <class T> class E { public: static inline Entry entry; };",
        "struct E { template <class T> static inline bool done = [] { return f(); }(); };",
        "template <class T> int E<T>::id = enrol();", "template <class T> Entry E<T>::entry;",
        "template <class T> const Entry E<T>::entry;", "template <class T> Entry E<T>::entry(1);",
        "template <class T> Entry* entry = new Entry;"}) {
    EXPECT_THROW(narrowed(unit(text, ""), origin_of), NeedsFullHeaders) << text;
    EXPECT_THROW(narrowed(unit("", text), origin_of), NeedsFullHeaders) << text;
  }
  for (
      const auto* text :
      {"template <class T> struct E { static constexpr inline int n = f(); };",
       "template <class T> struct E { static inline int n = sizeof(T); };",
       "template <class T> struct E { static inline T f(T t) { return g(t); } };",
       "template <class T> struct E { static const T n = 1; }; template <class T> const T E<T>::n;",
       "template <class T> std::mutex E<T>::lock;", "template <class T> E<T>::E(int) = default;",
       "template <class T> T* E<T>::last = nullptr;", "struct E { static inline int n = f(); };"}) {
    EXPECT_NO_THROW(narrowed(unit(text, ""), origin_of)) << text;
  }
}

TEST(Narrow, SeesADoubtInPlainSource) {
  for (const auto* source :
       {"template class std::vector<int>;", "template /* all */ struct\n ::c10::Box<int>;",
        "#if A\n#endif\nTask f() { co_return; }"}) {
    EXPECT_TRUE(shows_unsupported_construct(logical_lines(source))) << source;
  }
  for (const auto* source :
       {"template class Layer<std::string>;", "extern template class std::vector<int>;",
        "// co_await\nauto s = \"co_yield\";", "# if 0\nco_return;\n#endif",
        "#define A \\\n co_return", "#if A\nvoid f() {\n#endif\n}"}) {
    EXPECT_FALSE(shows_unsupported_construct(logical_lines(source))) << source;
  }
}

}  // namespace
}  // namespace torchmend
