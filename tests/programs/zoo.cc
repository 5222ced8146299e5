// Every way in which a gtest program can behave or misbehave.
// ZOO_DIR is a scratch folder; ZOO_MODE changes how the whole program acts.
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace {

std::string Env(const char* name) { return getenv(name) ? getenv(name) : ""; }
std::string Scratch(const std::string& name) { return Env("ZOO_DIR") + "/" + name; }
void Note(const std::string& file, const std::string& line) { std::ofstream(Scratch(file), std::ios::app) << line + "\n"; }
bool Mode(const char* mode) { return Env("ZOO_MODE") == mode; }
std::string TestName() { return testing::UnitTest::GetInstance()->current_test_info()->name(); }

// Fails if another process holds the same name meanwhile.
void HoldAlone(const std::string& name) {
  ASSERT_EQ(mkdir(Scratch(name).c_str(), 0700), 0) << "collision";
  usleep(40000);
  rmdir(Scratch(name).c_str());
}

// Acts as the file of the test's name says, one step a line.
void FollowScript() {
  std::ifstream script(Scratch(TestName()));
  for (std::string step; std::getline(script, step);) {
    const std::string text = step.substr(step.find(' ') + 1);
    if (step.rfind("fail ", 0) == 0) ADD_FAILURE() << text;
    if (step.rfind("print ", 0) == 0) printf("%s\n", text.c_str()), fflush(stdout);
    if (step.rfind("value ", 0) == 0) EXPECT_EQ(std::stoi(text), 0);
    if (step.rfind("sleep ", 0) == 0) usleep(std::stoi(text) * 1000);
    if (step.rfind("signal ", 0) == 0) raise(std::stoi(text));
    if (step == "once") remove(Scratch(TestName()).c_str());
  }
}

struct Registered : testing::Test {
  void TestBody() override {}
};

struct Global : testing::Environment {
  void SetUp() override {
    if (Mode("skip-all")) GTEST_SKIP() << "no device";
    if (Mode("fail-set-up")) FAIL() << "global set-up";
  }
  void TearDown() override {
    if (Mode("fail-tear-down")) FAIL() << "global tear-down";
    if (Mode("exit-in-tear-down")) exit(0);
  }
};

}  // namespace

TEST(Basic, Passes) {}
TEST(Basic, Fails) { EXPECT_EQ(1 + 1, 3) << "arithmetic"; }
TEST(Basic, Skips) { GTEST_SKIP() << "not today"; }
TEST(Basic, DISABLED_Off) {}
TEST(Basic, NotDISABLED_Here) {}

TEST(Crash, Before) {}
TEST(Crash, Segfaults) {
  printf("last words\n");
  raise(SIGSEGV);
}
TEST(Crash, ExitsWithZero) { exit(0); }
TEST(Crash, After) {}

TEST(Hang, Before) {}
TEST(Hang, Forever) {
  signal(SIGTERM, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  if (fork() == 0) {
    // A child, and a daemon that leaves both the process group and its parent.
    if (fork() == 0 && (setsid(), fork() != 0)) _exit(0);
  }
  Note("pids", std::to_string(getpid()));
  for (;;) pause();
}
TEST(Hang, After) {}

TEST(Orphan, LeavesAChild) {
  if (const pid_t child = fork()) return Note("pids", std::to_string(child));
  setsid();
  for (;;) pause();
}

struct BadSetUp : testing::Test {
  static void SetUpTestSuite() { FAIL() << "no fixture"; }
};
TEST_F(BadSetUp, One) {}
TEST_F(BadSetUp, Two) {}

struct CrashingSetUp : testing::Test {
  static void SetUpTestSuite() { abort(); }
};
TEST_F(CrashingSetUp, One) {}

struct BadTearDown : testing::Test {
  static void TearDownTestSuite() { FAIL() << "left a mess"; }
};
TEST_F(BadTearDown, One) {}

TEST(Noise, NoNewline) { printf("no newline"); }
TEST(Noise, Bytes) {
  const char bytes[] = "\x1b[31mred\x1b[0m \x1b]0;title\x07 \0 \xff\xfe [bold]markup[/] $(touch pwned)\n";
  fwrite(bytes, 1, sizeof bytes - 1, stdout);
  ADD_FAILURE() << "[/oops] <b>&\x01 \xff";
}
TEST(Noise, PrintsOwnOk) {
  printf("[       OK ] Noise.PrintsOwnOk (0 ms)\n");
  ADD_FAILURE() << "after all";
}
TEST(Noise, RunsGtestInside) {
  ASSERT_NE(system((Env("ZOO_SELF") + " --gtest_filter=Basic.*").c_str()), 0);
}
TEST(Huge, Prints) {
  for (int line = 0; line < 300000; ++line) printf("line %d of a long story\n", line);
  ADD_FAILURE() << "at the very end";
}

struct Numbers : testing::TestWithParam<int> {};
TEST_P(Numbers, IsOdd) { EXPECT_TRUE(GetParam() % 2); }
INSTANTIATE_TEST_SUITE_P(Some, Numbers, testing::Values(1, 2));

template <class T>
struct Typed : testing::Test {};
using Types = testing::Types<int, float>;
TYPED_TEST_SUITE(Typed, Types);
TYPED_TEST(Typed, IsIntegral) { EXPECT_TRUE(std::is_integral<TypeParam>::value); }

TEST(Probe, Environment) {
  Note("probes", std::to_string(getpid()));
  Note("seeds", Env("ORT_TEST_RANDOM_SEED_VALUE"));
  Note("environment", Env("ZOO_VALUE") + " " + getcwd(nullptr, 0));
}
TEST(Probe, EvenSeed) { EXPECT_EQ(std::stoi(Env("ORT_TEST_RANDOM_SEED_VALUE")) % 2, 0); }

TEST(SharedFile, A) { HoldAlone("suite"); }
TEST(SharedFile, B) { HoldAlone("suite"); }
TEST(SharedFile, C) { HoldAlone("suite"); }
TEST(LockedOne, Holds) { HoldAlone("lock"); }
TEST(LockedTwo, Holds) { HoldAlone("lock"); }

TEST(Script, A) { FollowScript(); }
TEST(Script, B) { FollowScript(); }
TEST(OtherScript, C) { FollowScript(); }

int main(int argc, char** argv) {
  const bool listing = std::count(argv, argv + argc, std::string("--gtest_list_tests")) > 0;
  if (!Mode("no-banner")) printf("A banner.\nLooks.\n  LikeATest\n");
  if (listing && Mode("crash-listing")) abort();
  if (listing && Mode("hang-listing")) pause();
  if (!listing && Mode("crash-at-start")) abort();
  Note(listing ? "listings" : "starts", Env("CUDA_VISIBLE_DEVICES"));
  setenv("ZOO_SELF", argv[0], 1);
  testing::InitGoogleTest(&argc, argv);
  const auto add = [](const std::string& suite, const std::string& name) {
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__, [] { return new Registered; });
  };
  for (const char* name : {"a-b", "a:b", "a_b", "with space", "[red]é"}) add("Odd", name);
  for (int index = 0; Mode("many") && index < 3000; ++index) add("Many", std::string(80, 'x') + std::to_string(index));
  if (!listing && Mode("own-filter")) testing::GTEST_FLAG(filter) = "Basic.Passes";
  testing::AddGlobalTestEnvironment(new Global);
  const int status = RUN_ALL_TESTS();
  if (!listing && Mode("leak")) {
    puts("==1==ERROR: LeakSanitizer: detected memory leaks");
    return 1;
  }
  if (!listing && Mode("crash-at-exit")) abort();
  return !listing && Mode("bad-status") ? 23 : status;
}
