#include "diagnose/diagnose.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "diagnose/arch_features.hpp"
#include "diagnose/known_includes.hpp"
#include "diagnose/removed_apis.hpp"
#include "diagnose/rules/rule_book.hpp"
#include "diagnose/text/phrase_index.hpp"
#include "diagnose/text/translations.hpp"

namespace torchmend {
namespace {

Strings summary(const Diagnostics& diagnostics) {
  Strings lines;
  for (const auto& each : diagnostics) {
    lines.push_back(std::string(name_of(each.code)) + " " + each.subject);
  }
  return lines;
}

TEST(Diagnose, GivesThePlaceAndTheLineAsPrinted) {
  const std::string line = "/my src/op.cpp:12:7: error: ‘uint8_t’  does not name a type";
  const auto found = diagnose("FAILED: op.o\nc++ -c op.cpp\n" + line + "\n   12 | uint8_t x;\n");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].evidence, line);
  EXPECT_EQ(found[0].file, "/my src/op.cpp");
  EXPECT_EQ(found[0].line, 12);
  EXPECT_EQ(found[0].column, 7);
}

TEST(Diagnose, FoldsRepeatsAndLetsTheFirstErrorLead) {
  EXPECT_EQ(summary(diagnose("k.cu(1): error: expected a \";\"\n"
                             "k.cu(2): error: identifier \"FLT_MAX\" is undefined\n"
                             "k.cu(3): error: identifier \"FLT_MAX\" is undefined\n"
                             "k.cu(4): error: identifier \"uint32_t\" is undefined\n")),
            (Strings{"source-error ", "include-omitted FLT_MAX", "include-omitted uint32_t"}));
}

TEST(Diagnose, KeepsAnUnexplainedErrorBehindManyHalfErrors) {
  std::string log;
  for (int line = 1; line < 500; ++line) {
    log +=
        "k.cu(" + std::to_string(line) +
        "): error: no operator \"+\" matches these operands\n operand types are: __half + __half\n";
  }
  EXPECT_EQ(summary(diagnose(log + "k.cu(600): error: identifier \"typo\" is undefined\n")),
            (Strings{"half-operators-disabled __CUDA_NO_HALF_OPERATORS__", "source-error typo"}));
}

TEST(Diagnose, DoesNotBlameAHalfMacroThatTheCommandLifts) {
  EXPECT_EQ(
      summary(diagnose(
          "nvcc -D__CUDA_NO_HALF_CONVERSIONS__ -U__CUDA_NO_HALF_CONVERSIONS__\n"
          "k.cu(1): error: no suitable conversion function from \"half\" to \"int\" exists\n")),
      Strings{"source-error "});
}

TEST(Diagnose, DropsWhatFollowsFromAnOldStandardInHeaders) {
  EXPECT_EQ(summary(diagnose("/torch/include/ATen/ATen.h:4:2: error: #error C++17 or later "
                             "compatible compiler is required to use ATen.\n"
                             "/torch/include/c10/a.h:9:1: error: expected ‘;’\n")),
            Strings{"cxx-standard c++17"});
}

TEST(Diagnose, JudgesEachErrorByItsOwnCommand) {
  EXPECT_EQ(summary(diagnose("[1/2] nvcc -gencode=arch=compute_61,code=sm_61 -c a.cu\n"
                             "a.cu(1): error: identifier \"__dp4a\" is undefined\n"
                             "[2/2] nvcc -gencode=arch=compute_52,code=sm_52 -c b.cu\n"
                             "b.cu(1): error: identifier \"__hisnan\" is undefined\n")),
            (Strings{"arch-too-old __hisnan", "source-error __dp4a"}));
}

TEST(Diagnose, NamesTheHighestNeedOfOneFunction) {
  const std::string call =
      "k.cu(1): error: no instance of overloaded function \"atomicAdd\" matches the argument "
      "list\n";
  const auto found = diagnose(call + "argument types are: (double *, double)\n" + call +
                              "argument types are: (float2 *, float2)\n");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(least_architecture(found[0]), 90);
}

TEST(Diagnose, ReportsAHintOnlyIfTheBuildFailed) {
  const std::string hint =
      "c++: warning: a.txt: linker input file unused because linking not done\n";
  EXPECT_TRUE(diagnose(hint).empty());
  const auto found = diagnose(hint + "ninja: build stopped: subcommand failed.\n");
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].code, Code::source_unsupported);
}

TEST(LogReader, FindsAnErrorWhereverBlocksAndWindowsEnd) {
  const std::string error = "k.cu(1): error: identifier \"FLT_MAX\" is undefined";
  for (const std::string filler : {"some words\n", "some words "}) {
    std::string lead;
    while (lead.size() < (300U << 10U)) lead += filler;
    for (const std::size_t edge : {64U << 10U, 220U << 10U, 256U << 10U, 284U << 10U}) {
      for (const std::size_t back : {0U, 11U, 33U, 55U}) {
        LogReader reader(LogOrigin::pasted);
        reader.feed(std::string_view(lead).substr(0, edge - edge % filler.size() - back));
        for (const char c : error + filler.back()) reader.feed({&c, 1});
        reader.feed(lead);
        EXPECT_EQ(summary(reader.finish()), Strings{"include-omitted FLT_MAX"}) << edge - back;
      }
    }
  }
}

TEST(Diagnose, TakesAnUnnamedTypeForHalfOnlyBesideAHalfErrorOfTheSameCommand) {
  const std::string unnamed = "a.cu(1): error: expression must have bool type\n";
  const std::string half =
      "a.cu(2): error: no suitable conversion function from \"__half\" to \"float\" exists\n";
  const std::string cause = "half-operators-disabled __CUDA_NO_HALF_CONVERSIONS__";
  EXPECT_EQ(summary(diagnose(unnamed + half)), Strings{cause});
  EXPECT_EQ(summary(diagnose(half + unnamed)), Strings{cause});
  EXPECT_EQ(summary(diagnose(unnamed + "[2/2] nvcc\n" + half)), (Strings{cause, "source-error "}));
}

TEST(LogReader, RefusesALogPastTheLimit) {
  EXPECT_NO_THROW(check_log_size(kLargestLog));
  EXPECT_THROW(check_log_size(kLargestLog + 1), std::length_error);
}

TEST(FirstErrorLine, SkipsWarningsAndNinjasOwnLines) {
  EXPECT_EQ(first_error_line("FAILED: [code=137] a.so\nc++ -Werror a.o\na.c:1:1: warning: x\n"
                             "/usr/bin/ld: cannot find -lz\ncollect2: error: ld returned 1\n"),
            "/usr/bin/ld: cannot find -lz");
  EXPECT_EQ(first_error_line("a.c:1:2: error: #error please raise it. Note: assert x\n"),
            "a.c:1:2: error: #error please raise it. Note: assert x");
  EXPECT_EQ(first_error_line("[1/1] c++ a.o\n"), "");
}

// A phrase that common lines hold would make a record of each, and cost most of the speed.
TEST(Rules, HaveNoPhraseThatAHealthyBuildPrints) {
  auto phrases = logs::rule_phrases();
  append(phrases, logs::translated_phrases());
  const auto found = logs::PhraseIndex(phrases).phrases_in(
      "/usr/local/cuda/bin/nvcc -ccbin gcc --compiler-options '-fPIC' -std=c++17 -c k.cu -o k.o\n"
      "In file included from /usr/include/c++/12/cstdint:3: In function ‘void f()’: warning: "
      "‘at::DeprecatedTypeProperties& at::Tensor::type() const’ is deprecated; declared here\n"
      "ptxas info : Compiling entry function for 'sm_80'; 0 bytes stack frame, Used 9 registers\n"
      "Requirement already satisfied: ninja; copying build/lib/op.so; CUDA version 12.1\n");
  for (const auto phrase : found) ADD_FAILURE() << phrases[phrase];
}

TEST(CodeReference, EachExampleGetsItsOwnCode) {
  for (const auto code : all_codes()) {
    const auto found = diagnose(reference_of(code).example);
    EXPECT_EQ(name_of(found.empty() ? Code::unknown : found[0].code), name_of(code));
  }
}

TEST(Lookups, KnowHeadersRenamesAndArchitectures) {
  EXPECT_EQ(header_declaring("uint32_t"), "cstdint");
  EXPECT_EQ(header_declaring("std::chrono::seconds"), "chrono");
  EXPECT_EQ(header_declaring("thrust::device_ptr"), "thrust/device_ptr.h");
  EXPECT_EQ(header_declaring("typo"), "");
  EXPECT_EQ(least_architecture({Code::arch_too_old, "", "__hisnan"}), 53);
  EXPECT_EQ(least_architecture({Code::arch_too_old, "", "typo"}), 0);
}

}  // namespace
}  // namespace torchmend
