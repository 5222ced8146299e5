#include <gtest/gtest.h>

TEST(Small, One) {}
TEST(Small, DISABLED_Two) {}

struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, ArePositive) { EXPECT_GT(GetParam(), 0); }
INSTANTIATE_TEST_SUITE_P(Few, Sizes, testing::Values(1, 2));
