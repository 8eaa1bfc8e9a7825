#include <cstdint>

#include "common/base/system/files.h"
#include "tests/fuzz/targets.h"

// libFuzzer's entry point. BALLAST_FUZZ_TARGET names the target.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto kTarget = ballast::fuzz::Targets().at(ballast::Environment("BALLAST_FUZZ_TARGET").value_or(""));
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
