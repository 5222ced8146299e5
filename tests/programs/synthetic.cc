// As many tests as the environment asks for, for benchmarks.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

static long Setting(const char* name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

struct Sleeper : testing::Test {
  void TestBody() override {
    static const long microseconds = Setting("SYNTHETIC_TEST_US", 0);
    if (microseconds) usleep(microseconds);
  }
};

struct Printer : testing::Test {
  void TestBody() override {
    const std::string line = std::string(1023, 'x') + "\n";
    for (long count = Setting("SYNTHETIC_PRINT_MB", 0) * 1024; count > 0; --count) fputs(line.c_str(), stdout);
  }
};

int main(int argc, char** argv) {
  usleep(Setting("SYNTHETIC_START_US", 0));
  testing::InitGoogleTest(&argc, argv);
  const long tests = Setting("SYNTHETIC_TESTS", 100), per_suite = 25;
  for (long index = 0; index < tests; ++index) {
    const std::string suite = "OperatorSuite" + std::to_string(index / per_suite);
    const std::string name = "HandlesCase" + std::to_string(index);
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__, [] { return new Sleeper; });
  }
  if (Setting("SYNTHETIC_PRINT_MB", 0)) {
    testing::RegisterTest("Loud", "Prints", nullptr, nullptr, __FILE__, __LINE__, [] { return new Printer; });
  }
  return RUN_ALL_TESTS();
}
