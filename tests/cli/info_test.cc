#include "cli/program_test.h"

namespace vergence::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Program = ProgramTest;

TEST_F(Program, PrintsItsVersionAndHelp) {
  const Outcome outcome = run({"--version"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.output, "vergence " + std::string(version()) + "\n");
  EXPECT_THAT(run({"--help"}).output, HasSubstr("stereo"));
  const Outcome help = run({"stereo", "--help"});
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.output, HasSubstr("--max-disparity"));
}

TEST_F(Program, RefusesWrongCalls) {
  expect_failure({}, 2, {"command is required", "--help"});
  expect_failure({"sterio"}, 2, {"sterio"});
  expect_failure({"info", "--colour"}, 2, {"--colour", "vergence info --help"});
  expect_failure({"info", "--device", "gpu"}, 2, {"'gpu'", "auto, cpu, cuda or cuda:N"});
  expect_failure({"info", "--threads", "0"}, 2, {"--threads is 0", "at least 1"});
}

TEST_F(Program, InfoListsTheDevices) {
  const Outcome outcome = run({"info", "--threads", "1"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("cpu: " + simd_target() + ", 1 thread\n"));
  const GpuList list = list_gpus();
  EXPECT_THAT(outcome.output, HasSubstr(list.gpus.empty() ? list.why_none : list.gpus.front().name));
}

TEST_F(Program, SelfTestPassesOrSaysThatThereIsNoGpu) {
  const GpuList list = list_gpus();
  const Outcome outcome = run({"info", "--self-test"});
  EXPECT_EQ(outcome.status, list.present_but_unusable ? 1 : 0);
  EXPECT_THAT(outcome.output, HasSubstr(list.gpus.empty() ? "no usable GPU" : ": ok"));
  if (list.gpus.empty() && !list.present_but_unusable) {
    EXPECT_THAT(outcome.output, HasSubstr("no GPU to test"));
  }
}

TEST_F(Program, SelfTestRunsOnTheDeviceNamed) {
  const Outcome outcome = run({"info", "--self-test", "--device", "cpu"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr(": ok"));
  EXPECT_THAT(outcome.output, Not(HasSubstr("MISMATCH")));
  expect_failure({"info", "--self-test", "--device", "cuda:99"}, 1, {"cuda:99"});
  expect_failure({"info", "--device", "cuda:99"}, 1, {"cuda:99"});
}

}  // namespace
}  // namespace vergence::test
