#pragma once

#include <cstddef>
#include <string_view>

#include "common/base/mutex.h"
#include "common/base/time.h"

namespace ballast::cli {

// One line on standard error that counts the objects read. It shows only on a terminal, once a read has taken a while,
// and never before the first object, so that it cannot overwrite a sign-in prompt. Thread-safe.
class Progress {
 public:
  explicit Progress(bool shown);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  // One more object has come from `source`.
  void Count(std::string_view source);
  // Call it before anything else is printed.
  void Clear();

 private:
  const bool shown_;
  Mutex mutex_;
  std::size_t objects_ GUARDED_BY(mutex_) = 0;
  MonoTime next_draw_ GUARDED_BY(mutex_);
  bool drawn_ GUARDED_BY(mutex_) = false;
};

}  // namespace ballast::cli
