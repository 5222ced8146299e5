// A program whose tests are the lines of <program>.tests: `Suite.Name step argument; step argument`.
// A line that starts with `main` gives the steps of main() instead, and one with `last` those after the tests.
// Those with `file` and `line` say where the tests below them are declared.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <sstream>

namespace {

bool spoiled = false;
std::set<std::string> marks;

// Prints a chosen few of gtest's lines.
struct Terse : testing::EmptyTestEventListener {
  explicit Terse(std::string kind) : kind(std::move(kind)) {}
  void OnTestIterationStart(const testing::UnitTest& all, int) override {
    if (kind != "dots") printf("[==========] Running %d tests from 1 test suite.\n", all.test_to_run_count());
  }
  void OnTestStart(const testing::TestInfo& test) override {
    if (kind == "starts") printf("[ RUN      ] %s.%s\n", test.test_suite_name(), test.name());
  }
  void OnTestEnd(const testing::TestInfo& test) override { puts(test.result()->Failed() ? "F" : "."); }
  void OnTestIterationEnd(const testing::UnitTest& all, int) override {
    if (kind != "dots") printf("[==========] %d tests from 1 test suite ran.\n", all.test_to_run_count());
  }
  std::string kind;
};

std::string CurrentTest() {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  return std::string(test->test_suite_name()) + "." + test->name();
}

bool IsVerbose() {
  const char* level = getenv("ORT_UNIT_TEST_MAIN_LOG_LEVEL");
  return level && level == std::string("0");
}

void Log(const std::string& message, const char* logger = "Op") {
  if (IsVerbose()) fprintf(stderr, "2027-01-02 03:04:05.678 [I:onnxruntime:%s, a.cc:1 F] %s\n", logger, message.c_str());
}

// Logs as a session of ONNX Runtime does: `OPERATOR ASKED_PROVIDER PROVIDER_THAT_GOT_THE_NODES`.
void Session(const std::string& text) {
  std::string op, asked, placed;
  std::istringstream(text) >> op >> asked >> placed;
  Log("Session Options { session_logid:" + op + " session_log_severity_level:-1 session_log_verbosity_level:1 }");
  if (asked.empty()) return;
  Log("Adding execution provider of type: " + asked + "ExecutionProvider");
  Log("Initializing session.");
  if (!placed.empty()) Log(" All nodes placed on [" + placed + "ExecutionProvider]. Number of nodes: 1");
}

void Follow(const std::string& steps) {
  std::istringstream all(steps);
  for (std::string step; std::getline(all >> std::ws, step, ';');) {
    const std::string verb = step.substr(0, step.find(' '));
    const std::string text = step.substr(std::min(verb.size() + 1, step.size()));
    if (verb == "fail") ADD_FAILURE() << text;
    if (verb == "skip") GTEST_SKIP() << text;
    if (verb == "print") puts(text.c_str()), fflush(stdout);
    if (verb == "buffer") puts(text.c_str());
    if (verb == "confirm" && IsVerbose()) puts("Setting log level to 0");
    if (verb == "log") Log(text, "Default");
    if (verb == "session") Session(text);
    if (verb == "piped") EXPECT_FALSE(isatty(1) || isatty(2));
    if (verb == "capture") testing::internal::CaptureStdout();
    if (verb == "release") testing::internal::GetCapturedStdout();
    if (verb == "sleep") usleep(std::stoi(text) * 1000);
    while (verb == "wait" && std::ifstream(text).good()) usleep(2000);
    if (verb == "set") marks.insert(text);
    if (verb == "given" && !marks.count(text)) return;
    if (verb == "exit") exit(std::stoi(text));
    if (verb == "crash") raise(SIGALRM);  // it leaves no core file
    if (verb == "make") std::ofstream(text, std::ios::app) << getpid() << "\n";
    if (verb == "remove") remove(text.c_str());
    if (verb == "need") ASSERT_TRUE(std::ifstream(text).good()) << text << " is missing";
    if (verb == "unless" && std::ifstream(text).good()) return;
    if (verb == "if" && !std::ifstream(text).good()) return;
    if (verb == "again" && marks.insert("ran " + CurrentTest()).second) return;
    if (verb == "env") {
      const char* value = getenv(text.substr(0, text.find('=')).c_str());
      EXPECT_EQ(value ? value : "", text.substr(text.find('=') + 1));
    }
    if (verb == "argument") EXPECT_TRUE(testing::internal::GetArgvs().size() > 1 && testing::internal::GetArgvs()[1] == text);
    if (verb == "spoil") spoiled = true;
    if (verb == "cuda" && spoiled) ADD_FAILURE() << text;
    if (verb == "output") testing::GTEST_FLAG(output) = text;
    if (verb == "brief") testing::GTEST_FLAG(brief) = true;
    if (verb == "printer") {
      auto& listeners = testing::UnitTest::GetInstance()->listeners();
      delete listeners.Release(listeners.default_result_printer());
      listeners.Append(new Terse(text));
    }
  }
}

struct Scripted : testing::Test {
  explicit Scripted(std::string steps) : steps(std::move(steps)) {}
  void TestBody() override { Follow(steps); }
  std::string steps;
};

}  // namespace

int main(int argc, char** argv) {
  std::ifstream script(std::string(argv[0]) + ".tests");
  std::string first, last, file = __FILE__;
  int line = __LINE__;
  for (std::string name, steps; script >> name && std::getline(script, steps);) {
    const size_t dot = name.find('.');
    if (dot == std::string::npos) {
      if (name == "main") first = steps;
      if (name == "last") last = steps;
      if (name == "file") file = steps.substr(1);
      if (name == "line") line = std::stoi(steps);
      continue;
    }
    testing::RegisterTest(name.substr(0, dot).c_str(), name.substr(dot + 1).c_str(), nullptr, nullptr, file.c_str(), line,
                          [=]() -> Scripted* { return new Scripted(steps); });
  }
  if (first == " brief") Follow(first);  // gtest picks its printer as it starts
  testing::InitGoogleTest(&argc, argv);
  Follow(first);
  const int status = RUN_ALL_TESTS();
  if (!testing::GTEST_FLAG(list_tests)) Follow(last);
  return status;
}
