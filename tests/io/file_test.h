#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "vergence/error.h"
#include "vergence/image_io.h"

namespace vergence::test {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

inline std::string file_bytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// The values of a tight host image, in order.
template <class T>
std::vector<T> values_of(const AnyImage& image) {
  const auto* first = reinterpret_cast<const T*>(image.view().data);
  return {first, first + image.height() * image.pitch() / static_cast<std::int64_t>(sizeof(T))};
}

/// Makes writes fail past `bytes`, as they do on a full disk.
inline void limit_file_size(rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  if (std::signal(SIGXFSZ, SIG_IGN) == SIG_ERR || setrlimit(RLIMIT_FSIZE, &limit) != 0) std::abort();
}

/// Runs `work` in a forked child and returns its exit status, or -1 if it crashes or hangs.
inline int status_in_child(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      _exit(work());
    } catch (...) {
      std::abort();
    }
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/// A test with an empty folder and a CPU context.
class FileTest : public ::testing::Test {
 public:
  void SetUp() override {
    std::string name = (fs::temp_directory_path() / "vergence-test-XXXXXX").string();
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { fs::remove_all(folder); }

  fs::path make_file(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  Names names_in_folder() const {
    Names names;
    for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename().string());
    return names;
  }

  /// Random bytes, so floats include NaN and subnormals.
  AnyImage noise(ElementType type, const Shape& shape, unsigned seed = 1) {
    AnyImage image(context, type, shape);
    std::mt19937 random(seed);
    std::generate_n(image.view().data, image.height() * image.pitch(),
                    [&] { return static_cast<std::byte>(random()); });
    return image;
  }

  void expect_file_holds(const fs::path& path, const AnyImage& expected) {
    const AnyImage image = read_image(context, path);
    EXPECT_EQ(image.type(), expected.type()) << path;
    EXPECT_EQ(to_string(image.shape()), to_string(expected.shape())) << path;
    EXPECT_TRUE(values_of<std::uint8_t>(image) == values_of<std::uint8_t>(expected)) << path;
  }

  /// Reading must fail with the file's name and `cause`, and print nothing.
  void expect_unreadable(const fs::path& path, const std::string& cause) {
    ::testing::internal::CaptureStderr();
    EXPECT_THAT([&] { read_image(context, path); },
                ::testing::ThrowsMessage<Error>(
                    ::testing::AllOf(::testing::HasSubstr(path.string()), ::testing::HasSubstr(cause))));
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  }

  fs::path folder;
  Context context;
};

}  // namespace vergence::test
