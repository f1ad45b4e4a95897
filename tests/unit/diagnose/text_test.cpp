#include <gtest/gtest.h>

#include "diagnose/text/canonical.hpp"
#include "diagnose/text/escapes.hpp"
#include "diagnose/text/names.hpp"
#include "diagnose/text/pattern.hpp"
#include "diagnose/text/phrase_index.hpp"
#include "diagnose/text/prefixes.hpp"
#include "diagnose/text/reprs.hpp"
#include "diagnose/text/wrapping.hpp"

namespace torchmend::logs {
namespace {

TEST(PhraseIndex, FindsOverlappingPhrasesAcrossLineBreaks) {
  const auto hits = PhraseIndex({"fatal error", "error"}).find_all("a Fatal er\nror");
  ASSERT_EQ(hits.size(), 2U);
  EXPECT_EQ(hits[0].begin, 2U);
  EXPECT_EQ(hits[1].begin, 8U);
}

TEST(PhraseIndex, FindsAPhraseOnceWhereverItStandsInALongText) {
  const PhraseIndex index({"cannot find"});
  for (std::size_t at = 0; at < 2000; ++at) {
    const auto hits = index.find_all(std::string(2001, 'x').insert(at, "cannot find"));
    ASSERT_EQ(hits.size(), 1U) << at;
    ASSERT_EQ(hits[0].begin, at);
  }
}

TEST(Pattern, FillsHolesWithWordsQuotedTextAndStretches) {
  const auto match =
      find_pattern("class `a b` uses too much shared data (1, 2)", "{w} uses too much {} ({})");
  ASSERT_TRUE(match);
  EXPECT_EQ(match->fill("{0}|{1}|{2}"), "a b|shared data|1, 2");
}

TEST(Pattern, StartsOnlyAtAWordAndBeforeTheLimit) {
  EXPECT_FALSE(find_pattern("build: x", "ld: {w}"));
  EXPECT_FALSE(find_pattern("then ld: x", "ld: {w}", 5));
  EXPECT_TRUE(find_pattern("then ld: x", "ld: {w}", 6));
}

TEST(Canonical, UnifiesQuotesButKeepsApostrophes) {
  EXPECT_EQ(canonical("  ‘a’ \"b\"\n\t»c« don't "), "`a` `b` `c` don't");
}

TEST(Escapes, DropsColoursAndLinksButNotBrackets) {
  EXPECT_EQ(without_escapes("\x1B[1mx[0m [\x1B]8;;http://a\a-Wall\x1B]8;;\a] a[m]\r\n"),
            "x [-Wall] a[m]\n");
}

TEST(Reprs, ReadsLineEndsInAReprButNotInAWindowsPath) {
  EXPECT_EQ(without_reprs("b'c++\\nFAILED: a\\nld'"), "c++\nFAILED: a\nld");
  EXPECT_EQ(without_reprs("c++\\nFAILED: a\n"), "c++\nFAILED: a\n");
  EXPECT_EQ(without_reprs("C:\\bin\\nvcc"), std::nullopt);
  EXPECT_EQ(without_escapes("C:\\bin\\nvcc"), "C:\\bin\\nvcc");
}

TEST(Prefixes, StackButSpareWhatToolsPrint) {
  const std::string_view line = "> #7 1.25 [rank0]:   ld: x";
  EXPECT_EQ(line.substr(prefix_size(line)), "ld: x");
  for (const auto* own :
       {"[1/2] c++", "1.11.1", "cc1: error", "collect2: error", "12 | x", "[Errno 2]"}) {
    EXPECT_EQ(prefix_size(own), 0U) << own;
  }
}

TEST(Wrapping, LeavesRepeatedMessagesOfEqualLengthApart) {
  const auto line = "/usr/bin/ld: cannot find -l" + std::string(53, 'a') + "\n";
  EXPECT_EQ(wrap_width(line + line + "collect2: error\n"), 0U);
  EXPECT_EQ(wrap_width(line + "aaa\n"), 80U);
}

TEST(Wrapping, LeavesAnExceptionApartFromAFrameOfEqualLength) {
  EXPECT_EQ(wrap_width(std::string(58, 'a') + "\nKeyError: " + std::string(48, 'b') + "\n"), 0U);
}

TEST(Names, FoldsOnlyLongTemplateArguments) {
  EXPECT_EQ(shortened("a<int> < b<c<first, second>, d<third, fourth>>::e"), "a<int> < b<...>::e");
  EXPECT_LT(shortened(std::string(5000, 'x')).size(), 210U);
}

TEST(Names, DemanglesTheSymbolsOfTorch) {
  EXPECT_EQ(demangled("_ZN3c104cuda9SetDeviceEi"), "c10::cuda::SetDevice(int)");
  const auto zeros = demangled(
      "_ZN2at4_ops5zeros4callEN3c108ArrayRefINS2_6SymIntEEENS2_8optionalINS2_10ScalarTypeEEENS6_"
      "INS2_"
      "6LayoutEEENS6_INS2_6DeviceEEENS6_IbEE");
  EXPECT_EQ(zeros.substr(0, 22), "at::_ops::zeros::call(");
}

TEST(Names, LeavesASymbolThatDoublesAtEachStepAlone) {
  std::string symbol = "_Z1f1pIiiE";
  for (const char previous : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")) {
    symbol += std::string("S_IS") + previous + "_S" + previous + "_E";
  }
  EXPECT_EQ(demangled(symbol), symbol);
}

}  // namespace
}  // namespace torchmend::logs
