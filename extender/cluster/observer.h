#pragma once

#include <map>

#include "common/base/work_queue.h"
#include "common/profiles/members.h"
#include "extender/cluster/namespace_limiter.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// Keeps asking the members of the groups whose profile does that, and puts their answers into the view. Approvals ask
// afresh, so these answers serve only the status and the controllers.
class Observer {
 public:
  Observer(View& view, const profiles::Members& members);

  void Start();
  void Stop();

 private:
  // Groups whose members are slow to answer have threads of their own, so that they keep no other group waiting.
  struct Lane {
    Lane(Observer& observer, std::string name)
        : queue(std::move(name), [&observer, this](const std::string& key) { return observer.Observe(*this, key); }) {}
    NamespaceLimiter limiter;
    WorkQueue queue;
  };

  Lane& LaneOf(const std::string& key);
  WorkQueue::Outcome Observe(Lane& lane, const std::string& key);
  // Returns how many groups are asked.
  std::size_t Note(const std::string& key, Lane* lane);

  View& view_;
  const profiles::Members& members_;
  Mutex mutex_;
  std::map<std::string, Lane*> lanes_ GUARDED_BY(mutex_);  // by group, once it has been asked
  Lane quick_{*this, "observe members"};
  Lane slow_{*this, "observe slow members"};
};

}  // namespace ballast::extender
