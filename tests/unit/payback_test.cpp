#include "speed/payback.hpp"

#include <gtest/gtest.h>

#include "fake_system.hpp"

namespace torchmend {
namespace {

class Payback : public testing::Test {
 public:
  // The number of builds that go by before one makes the header.
  int builds_until_made() {
    for (int count = 0; count < 20; ++count) {
      outlook.build = system.unique_name();
      Demand demand(store, "family", outlook);
      demand.note_build();  // by another file of the same build
      if (demand.when_to_make() == When::never) continue;
      demand.note_making();
      return count;
    }
    return -1;
  }

  FakeSystem system;
  Store store{system, {{{"HOME", "/home/a"}}, "/"}, {}};
  Outlook outlook{"", true, true, false};
};

TEST_F(Payback, EachHeaderThatDidNotLastDoublesTheEvidenceNeeded) {
  for (const int builds : {1, 2, 4}) EXPECT_EQ(builds_until_made(), builds);
}

TEST_F(Payback, WaitsLongerWithoutAnIdleProcessor) {
  outlook.has_idle_processor = false;
  EXPECT_EQ(builds_until_made(), 3);
}

TEST_F(Payback, ACrowdOfFilesNeedsNoEarlierBuild) {
  outlook.has_crowd = true;
  EXPECT_EQ(builds_until_made(), 0);
}

TEST_F(Payback, NothingIsMadeWithoutMemoryToSpare) {
  outlook.has_memory = false;
  EXPECT_EQ(builds_until_made(), -1);
}

}  // namespace
}  // namespace torchmend
