#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"

// The lab throws on failure, which fails the running test.
namespace ballast::lab {

template <class T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

inline void Must(const Status& status) {
  if (!status) throw std::runtime_error(status.error().message);
}

// Polls until the condition holds, and returns how long that took. The timeout only ends a test that has failed.
Duration Await(std::string_view what, const std::function<bool()>& condition, Duration timeout = 60s);

}  // namespace ballast::lab
