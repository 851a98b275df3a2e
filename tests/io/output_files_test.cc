#include <sys/stat.h>

#include "io/file_test.h"

namespace vergence::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Outputs = FileTest;

void write_new(std::ostream& stream) { stream << "new"; }

TEST_F(Outputs, AppearOnlyWhenCommitted) {
  const fs::path old = make_file("old", "old");
  OutputFiles outputs({old, folder / "fresh"});
  EXPECT_EQ(names_in_folder(), Names{"old"});
  outputs.write(old, write_new);
  outputs.write(folder / "fresh", write_new);
  EXPECT_EQ(file_bytes(old), "old");
  EXPECT_FALSE(fs::exists(folder / "fresh"));
  outputs.commit();
  EXPECT_EQ(names_in_folder(), (Names{"fresh", "old"}));
  EXPECT_EQ(file_bytes(old), "new");
}

TEST_F(Outputs, OneFailureLeavesNone) {
  const fs::path old = make_file("old", "old");
  {
    OutputFiles outputs({old, folder / "a.png"});
    outputs.write(old, write_new);
    EXPECT_THROW(write_image(context, outputs, folder / "a.png", noise(ElementType::f32, {4, 4})),
                 InvalidType);
    EXPECT_THROW(outputs.write(folder / "undeclared", write_new), InvalidArgument);
    EXPECT_THROW(outputs.commit(), InvalidArgument);
  }
  EXPECT_EQ(names_in_folder(), Names{"old"});
  EXPECT_EQ(file_bytes(old), "old");
}

TEST_F(Outputs, AFailedRenameTakesBackTheOthers) {
  {
    OutputFiles outputs({folder / "a", folder / "b"});
    outputs.write(folder / "a", write_new);
    outputs.write(folder / "b", write_new);
    fs::create_directory(folder / "b");
    EXPECT_THROW(outputs.commit(), IoError);
  }
  EXPECT_EQ(names_in_folder(), Names{"b"});
}

TEST_F(Outputs, AFullDiskIsAnErrorEvenInTheLastBytes) {
  const fs::path old = make_file("old", "old");
  const auto overfill = [&] {
    limit_file_size(2);
    try {
      OutputFiles outputs({old});
      outputs.write(old, write_new);
      outputs.commit();
    } catch (const IoError&) {
      return 0;
    }
    return 1;
  };
  EXPECT_EQ(status_in_child(overfill), 0);
  EXPECT_EQ(names_in_folder(), Names{"old"});
  EXPECT_EQ(file_bytes(old), "old");
}

TEST_F(Outputs, UnwritablePathsAreRefusedAtOnce) {
  const auto expect_refusal = [](const fs::path& path, const char* cause) {
    EXPECT_THAT([&] { const OutputFiles outputs({path}); }, ThrowsMessage<IoError>(HasSubstr(cause)));
  };
  expect_refusal(folder / "missing" / "a", "there is no folder");
  expect_refusal(make_file("file", "") / "a", "there is no folder");
  expect_refusal(folder, "it is a folder");
  expect_refusal(folder / std::string(300, 'a'), "too long");
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  expect_refusal(folder / "pipe", "not a regular file");
}

TEST_F(Outputs, WriteProtectionIsRespected) {
  if (geteuid() == 0) GTEST_SKIP() << "root may write anywhere";
  const fs::path kept = make_file("kept", "");
  fs::permissions(kept, fs::perms::owner_read);
  EXPECT_THROW(OutputFiles({kept}), IoError);
  fs::create_directory(folder / "closed");
  fs::permissions(folder / "closed", fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_THROW(OutputFiles({folder / "closed" / "a"}), IoError);
}

TEST_F(Outputs, OneFileUnderTwoNamesIsRefused) {
  const fs::path file = make_file("file", "old");
  fs::create_symlink(file, folder / "soft");
  fs::create_hard_link(file, folder / "hard");
  fs::create_directory_symlink(folder, folder / "here");
  for (const char* alias : {"file", "./file", "soft", "hard", "here/file", "missing/../file"}) {
    EXPECT_THAT([&] { const OutputFiles outputs({folder / alias}, {file}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("would overwrite the input")));
    EXPECT_THROW(OutputFiles({file}, {folder / alias}), InvalidArgument) << alias;
    EXPECT_THROW(OutputFiles({file, folder / alias}), InvalidArgument) << alias;
  }
  EXPECT_THAT([&] { const OutputFiles outputs({folder / "fresh", folder / "here/fresh"}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("same file as the output")));
}

TEST_F(Outputs, ALinkToAFileYetToBeMadeIsThatFile) {
  fs::create_symlink("fresh", folder / "link");
  EXPECT_THROW(check_distinct_outputs({folder / "fresh", folder / "link"}, {}), InvalidArgument);
  fs::create_symlink("loop", folder / "loop");
  EXPECT_THROW(OutputFiles({folder / "loop"}), IoError);
}

TEST_F(Outputs, ReplacingKeepsLinksAndPermissions) {
  const fs::path file = make_file("file", "old");
  const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(file, private_file);
  fs::create_symlink("file", folder / "link");
  OutputFiles outputs({folder / "link"});
  outputs.write(folder / "link", write_new);
  outputs.commit();
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(file_bytes(file), "new");
  EXPECT_EQ(fs::status(file).permissions(), private_file);
}

}  // namespace
}  // namespace vergence::test
