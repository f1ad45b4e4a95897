#include <gtest/gtest.h>

#include <fstream>
#include <memory>
#include <set>
#include <sstream>

#include "port/private_copy.hpp"
#include "port/source_patch.hpp"
#include "util/path.hpp"
#include "util/source_text.hpp"

namespace torchmend::port {
namespace {

// A project in memory, compiled from /p/main.cu by the newest tools.
class Project {
 public:
  explicit Project(const std::map<std::string, std::string>& texts) {
    for (const auto& [name, text] : texts) files_.try_emplace("/p/" + name, "/p/" + name, text);
    const Files files{[&](const std::string& name) { return &files_.at(path::normal(name)); },
                      [&](const std::string& name) { return files_.count(path::normal(name)) > 0; },
                      [](const std::string&) { return false; }};
    Macros macros;
    macros.define("CUDA_VERSION", 13000);
    unit = read_translation_unit(files, {"/p/main.cu", {}, {}, {"/p/include"}, {macros}});
    uses = find_uses(unit, {{{2, 16}}, {{13, 2}}, [](const std::string&) { return false; }});
  }

  Strings names() const {
    Strings found;
    for (const auto& use : uses) add_once(found, use.name);
    return found;
  }

  std::string patched() const {
    std::vector<const Use*> all;
    for (const auto& use : uses) all.push_back(&use);
    return apply_edits(unit.front().file->text, lasting_edits(*unit.front().file, all));
  }

  TranslationUnit unit;
  Uses uses;

 private:
  std::map<std::string, SourceFile> files_;
};

Project main_file(const std::string& text) {
  return Project(std::map<std::string, std::string>{{"main.cu", text}});
}

bool is_alive(const std::string& condition) {
  return !main_file("#define TWO (1 + 1)\n#if " + condition + "\nAT_CHECK\n#endif").uses.empty();
}

TEST(Lexer, EndsEachLexemeWhereThePreprocessorDoes) {
  const SourceFile file("",
                        "a<<=1'000.5f>>u8R\"x()\")x\"/*\n*/'\\''...##\n#include <a//b>\n\"c\nd");
  Strings tokens;
  for (std::size_t at = 0; at < file.tokens.size(); ++at) tokens.emplace_back(file[at]);
  EXPECT_EQ(join(tokens, " "),
            "a <<= 1'000.5f > > u8R\"x()\")x\" '\\'' ... ## # include <a//b> \"c d");
  EXPECT_EQ(file.tokens.back().line_number, 5);
}

TEST(Lexer, GivesLogicalLinesThatHideNoDirective) {
  EXPECT_EQ(logical_lines("1'000 /* \n */\r\n#inc\\\r\nlude <a> // \\\\\n\n#b R\"(\n#c"),
            (Strings{"1'000  ", "#include <a>  ", "#b R\"(", "#c"}));
}

TEST(Uses, AreNotFoundInCommentsLiteralsOrOtherNamespaces) {
  const auto project = main_file(
      "// AT_CHECK \\\n AT_CHECK\n/* AT_CHECK */ \"\\\"AT_CHECK\" R\"x(\")AT_CHECK)x\"\n"
      "own::cub::Sum a; b.THCCeilDiv(1'000);\n#error don't\n#ifdef AT_WARN\n#endif\n::cub::Max c;");
  EXPECT_EQ(project.names(), Strings{"cub::Max"});
}

TEST(Uses, CountInEveryBranchThatMayBeTaken) {
  for (const auto* alive : {"TWO * 3 == 6", "CUDA_VERSION >= 9000", "defined(TORCH_NEW) && 1",
                            "!defined OWN", "TWO << 1", "1 / 0", "(", "0 || __has_feature(x)"}) {
    EXPECT_TRUE(is_alive(alive)) << alive;
  }
  for (const auto* dead : {"0", "OWN", "CUDA_VERSION < 8000", "defined(_WIN32)", "TORCH_NEW and 0",
                           "__has_include(<THC/THC.h>)", "1\n#elif 1", "1\n#else"}) {
    EXPECT_FALSE(is_alive(dead)) << dead;
  }
}

TEST(Uses, YieldToADefinitionInAnyFileOfTheUnit) {
  const Project project(
      {{"main.cu", "#include <own.h>\nint a = THCCeilDiv(1, 2) + THCRoundUp(1, 2);"},
       {"include/own.h", "template <class T> T THCCeilDiv(T a, T b) { return a; }"}});
  EXPECT_EQ(project.names(), Strings{"THCRoundUp"});
}

TEST(Uses, SurviveEveryTruncationOfASource) {
  const std::string text =
      "#include <THC/THC.h>\n#if defined(\nextern THCState* state;\n"
      "THCState* s = at::globalContext().thc_state.get(); cudaDeviceProp p; (p).clockRate;\n"
      "const at::Type& t = at::CPU(k); t.cpu().ones(); at::zeros(t, {1}); at::Scalar(a[0].sum());"
      "THCudaFree(state, a[1]); cub::If<a, b<c>, d>::Type x; R\"(a)\"; /* c */ '\\''";
  for (std::size_t size = 0; size <= text.size(); ++size) {
    EXPECT_EQ(contains(main_file(text.substr(0, size)).patched(), "CUDAContext"), size >= 20);
    EXPECT_FALSE(contains(main_file(text.substr(size)).patched(), "cudaDevAttrClockRate"));
  }
}

std::set<std::string> names_in(const std::string& folder, const std::string& files) {
  std::set<std::string> seen;
  for (const auto& name : split(files, " ")) {
    std::ostringstream text;
    text << std::ifstream(path::join(TESTS_FOLDER "/porting/" + folder, name)).rdbuf();
    for (const auto& each : main_file(text.str()).names()) seen.insert(each);
  }
  return seen;
}

// The tests with real compilers check values, so a row that they never meet is untested.
TEST(Constructs, AllThatCanBeRepairedAppearInTheTestSources) {
  const auto seen = names_in(
      "sources", "macros.cc th.cc thc.cc torch_0_4.cc cuda.cu warp.cu sparse.cc device_tensor.cu");
  for (const auto& construct : all_constructs()) {
    if (construct.method == Method::unrepairable) continue;
    EXPECT_EQ(seen.count(construct.name()), 1U) << construct.pattern;
  }
}

// Why a name is not run against the release that had it; "" if it must be.
std::string reason_for_no_probe(const Construct& construct) {
  const auto name = construct.name();
  if (starts_with(construct.pattern, "#")) return "a header has no value";
  if ((construct.vendor == Vendor::torch && construct.removed_in < Version{{1, 1}}) ||
      is_one_of(name, {"TH_INDEX_BASE", "getCurrentCUDAStream", "getCurrentDeviceProperties",
                       "THCState_getCurrentDeviceProperties", "THCState_getDeviceProperties"})) {
    return "it was gone by torch 1.1, the oldest that the probes use";
  }
  if (starts_with_any(name, {"THCState_", "THCudaMalloc", "THCudaFree", "THCThrustAllocator",
                             "at::CUDAGenerator", "cudaThread", "cusparse", "__", "cub::CTA_SYNC",
                             "cub::WARP_SYNC"})) {
    return "it needs a GPU, so tests/gpu compares it with known values";
  }
  return "";
}

TEST(Constructs, AllThatCanBeRepairedAreProbedOrHaveAReason) {
  const auto seen = names_in("probes", "aten.cc thc.cc device_tensor.cu cccl.cu");
  for (const auto& construct : all_constructs()) {
    if (construct.method == Method::unrepairable || !reason_for_no_probe(construct).empty())
      continue;
    EXPECT_EQ(seen.count(construct.name()), 1U) << construct.pattern;
  }
}

TEST(Uses, DoubtAVariantOnlyIfANumberHasARival) {
  const auto is_risky = [](const std::string& alternatives) {
    return main_file("c10::variant<" + alternatives + "> v;").uses.at(0).method ==
           Method::risky_edit;
  };
  EXPECT_TRUE(is_risky("std::string, bool"));
  EXPECT_TRUE(is_risky("double, c10::optional<int>"));
  EXPECT_FALSE(is_risky("c10::monostate, int64_t, std::string, at::Tensor, std::vector<Own>"));
  EXPECT_FALSE(is_risky("Sum, Mean"));
}

TEST(Uses, LeaveTodaysFactoriesAndOtherClassesAlone) {
  for (const auto* code :
       {"at::zeros({n, c}, x.type());", "torch::zeros(shape, {torch::kCUDA, 0});",
        "at::full(shape, 1, x.options());", "cv::Mat::zeros(m.type(), {1, 2});",
        "Tensor ones(Own t, int n); auto a = ones(x.type(), 2);", "x.toType(y.scalar_type());",
        "auto t = x.type(); void f(Maker t) { t.zeros({2}); }", "at::Scalar(x.size(0)).toInt();",
        "void f(const at::Type& t) { t.kind(); }", "at::Tensor m = x > 0; x.masked_select(m);"}) {
    EXPECT_EQ(main_file(code).names(), Strings{}) << code;
  }
}

TEST(LastingEdits, MoveATypeWithItsOwnEditsToTheEnd) {
  EXPECT_EQ(main_file("at::getType(at::kCPU,  // a note\n  kind).ones({2});").patched(),
            "at::ones({2}, at::CPU( kind));");
}

TEST(LastingEdits, DropTheStateAndAddEachIncludeOnce) {
  EXPECT_EQ(main_file("#include <THC/THC.h>\nextern THCState *state;\n"
                      "void* p = THCudaMalloc(state,\n    THCCeilDiv(a, b) * THCCeilDiv(c, d));\n")
                .patched(),
            "#include <ATen/ATen.h>\n#include <ATen/cuda/CUDAContext.h>\n"
            "#include <c10/cuda/CUDACachingAllocator.h>\n#include <ATen/ceil_div.h>\n"
            "void* p = c10::cuda::CUDACachingAllocator::raw_alloc("
            "at::ceil_div(a, b) * at::ceil_div(c, d));\n");
}

TEST(LastingEdits, PutNoIncludeInANamespaceOrAnotherBranch) {
  const std::string head = "#ifndef A_H\n#define A_H\n";
  const std::string rest = "#ifdef TORCH_X\n#include <x>\n#endif\nnamespace n {\n#include <y>\n";
  EXPECT_EQ(main_file(head + rest + "THHalf\n}\n#endif\n").patched(),
            head + "#include <c10/util/Half.h>\n" + rest + "c10::Half\n}\n#endif\n");
}

TEST(PrivateCopies, CoverTheWayToAnEditedHeaderAndKeepItsLines) {
  const Project project({{"main.cu", "#include \"plain.h\"\n#include <outer.h>\n"},
                         {"plain.h", ""},
                         {"include/outer.h", "#include \"inner.h\""},
                         {"include/inner.h", "\xEF\xBB\xBFtorch::\nCPUGenerator();"}});
  const auto& use = project.uses.at(0);
  const auto copies = private_copies(project.unit, {{use.file, use.private_edits}}).value();
  ASSERT_EQ(copies.size(), 3U);
  EXPECT_EQ(copies[0].text,
            "#line 1 \"/p/main.cu\"\n#include \"/p/plain.h\"\n#include \"../2/outer.h\"\n");
  EXPECT_EQ(copies[2].text, "#line 1 \"/p/include/inner.h\"\nat::CPUGeneratorImpl \\\n();");
}

}  // namespace
}  // namespace torchmend::port
