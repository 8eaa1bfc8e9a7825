#include <gtest/gtest.h>

#include "common/base/system/files.h"
#include "tests/fuzz/targets.h"
#include "tests/lab/await.h"
#include "tests/lab/paths.h"

namespace ballast::fuzz {
namespace {

TEST(Corpus, EveryKeptInputAndEachOfItsPrefixesHoldsItsTargetsProperties) {
  for (const auto& [name, target] : Targets()) {
    int inputs = 0;
    for (const auto& file : std::filesystem::directory_iterator(lab::SourcePath("tests/fuzz/corpus/" + name))) {
      const std::string input = lab::Must(ReadFile(file.path()));
      for (std::size_t size = 0; size <= input.size(); ++size)
        ASSERT_NO_THROW(target(input.substr(0, size))) << file.path() << " up to " << size;
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << name;
  }
}

}  // namespace
}  // namespace ballast::fuzz
