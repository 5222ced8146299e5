#include <gtest/gtest.h>

#include <chrono>
#include <iostream>
#include <thread>

#include "runtime.h"

TEST(SessionTest, Opens) { EXPECT_EQ(OpenSession("model.onnx", 4).size(), 4u); }

TEST(SessionTest, RejectsNegativeSize) { EXPECT_THROW(OpenSession("model.onnx", -1), std::exception); }

TEST(SessionTest, RejectsEmptyName) { EXPECT_THROW(OpenSession("", 4), std::invalid_argument); }

TEST(SessionTest, UsesTwoGpus) {
  GTEST_SKIP() << "the pretend provider has only one device";
}

TEST(SoakTest, SlowWarmUp) {
  for (int step = 1; step <= 10; ++step) {
    std::cout << "warm-up step " << step << " of 10\n";
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    ASSERT_EQ(OpenSession("model.onnx", step).size(), size_t(step));
  }
}

#ifdef USE_CUDA
const std::vector<size_t> kCosts(8, 1024);

TEST(SessionStateTest, TestResourceAwarePartitioning_LargeLimit) {
  EXPECT_EQ(NodesWithinBudget(kCosts, 16 * 1024), kCosts.size());
}

TEST(SessionStateTest, TestResourceAwarePartitioning_CPUOffloaded) {
  EXPECT_LT(NodesWithinBudget(kCosts, 4 * 1024), kCosts.size());
}
#endif
