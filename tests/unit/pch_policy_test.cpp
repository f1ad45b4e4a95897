#include "speed/pch_policy.hpp"

#include <gtest/gtest.h>

#include "fake_system.hpp"

namespace torchmend {
namespace {

class PchPolicyTest : public testing::Test {
 public:
  // The number of builds that go by before one makes the header.
  int builds_until_made() {
    for (int count = 0; count < 20; ++count) {
      capacity.build = system.unique_name();
      PchPolicy policy(store, "family", capacity);
      policy.note_build();  // by another file of the same build
      if (policy.when_to_make() == When::never) continue;
      policy.note_making();
      return count;
    }
    return -1;
  }

  FakeSystem system;
  Store store{system, {{{"HOME", "/home/a"}}, "/"}, {}};
  BuildCapacity capacity{"", true, true, false};
};

TEST_F(PchPolicyTest, EachHeaderThatDidNotLastDoublesTheEvidenceNeeded) {
  for (const int builds : {1, 2, 4}) EXPECT_EQ(builds_until_made(), builds);
}

TEST_F(PchPolicyTest, WithoutAnIdleProcessorTheBuildComesFirst) {
  capacity.has_idle_processor = false;
  PchPolicy(store, "family", capacity).note_build();
  capacity.build = "second";
  EXPECT_EQ(PchPolicy(store, "family", capacity).when_to_make(), When::after);
}

TEST_F(PchPolicyTest, ACrowdOfFilesNeedsNoEarlierBuild) {
  capacity.has_many_files = true;
  EXPECT_EQ(builds_until_made(), 0);
}

TEST_F(PchPolicyTest, NothingIsMadeWithoutMemoryToSpare) {
  capacity.has_memory = false;
  EXPECT_EQ(builds_until_made(), -1);
}

}  // namespace
}  // namespace torchmend
