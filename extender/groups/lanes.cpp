#include "extender/groups/lanes.h"

#include "common/base/clock.h"

namespace ballast::extender {

Lanes::Place Lanes::Enter(const std::string& ns) {
  constexpr Duration kPatience = 250ms;
  std::unique_lock lock(mutex_);
  while (lanes_[ns].inside == kWidth) {
    const MonoTime deadline = lanes_[ns].last_entry + kPatience;
    if (MonoNow() >= deadline) return nullptr;
    left_.wait_until(lock, deadline);
  }
  lanes_[ns] = {lanes_[ns].inside + 1, MonoNow()};
  lock.unlock();
  return {this, [ns](Lanes* lanes) { lanes->Leave(ns); }};
}

void Lanes::Leave(const std::string& ns) {
  const std::scoped_lock lock(mutex_);
  if (--lanes_[ns].inside == 0) lanes_.erase(ns);
  left_.notify_all();
}

}  // namespace ballast::extender
