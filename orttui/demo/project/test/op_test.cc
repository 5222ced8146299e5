#include <gtest/gtest.h>

#include "runtime.h"

TEST(ActivationOpTest, Relu) { EXPECT_EQ(RunOp("Relu", {-1, 2}), (Tensor{0, 2})); }

TEST(ActivationOpTest, Sigmoid) { EXPECT_FLOAT_EQ(RunOp("Sigmoid", {0})[0], 0.5f); }

TEST(ActivationOpTest, Gelu) {
  // The CUDA kernel is exact and the CPU's is not, so this fails when CUDA falls back to the CPU.
  const float tolerance = BestProvider() == Provider::kCuda ? 1e-5f : 1e-2f;
  EXPECT_NEAR(RunOp("Gelu", {1})[0], 0.841345f, tolerance);
}

TEST(MathOpTest, RoundWholeNumbers) { EXPECT_EQ(RunOp("Round", {1, -3}), (Tensor{1, -3})); }

TEST(MathOpTest, RoundHalfToEven) {
  const Tensor rounded = RunOp("Round", {2.5f});
  EXPECT_EQ(rounded[0], 2);
}

TEST(MathOpTest, DISABLED_Mod) { EXPECT_EQ(RunOp("Mod", {5}).size(), 1u); }

class AbsTest : public testing::TestWithParam<int> {};

TEST_P(AbsTest, IsNeverNegative) { EXPECT_GE(RunOp("Abs", {float(GetParam())})[0], 0); }

INSTANTIATE_TEST_SUITE_P(Values, AbsTest, testing::Values(-7, -1, 0, 42));

#ifdef USE_CUDA
TEST(CudaOpTest, BiasSoftmax) { EXPECT_EQ(RunOp("BiasSoftmax", {3}), (Tensor{1})); }

TEST(CudaOpTest, BitmaskDropout) { EXPECT_EQ(RunOp("BitmaskDropout", {3}), (Tensor{3})); }
#endif
