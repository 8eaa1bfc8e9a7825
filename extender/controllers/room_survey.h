#pragma once

#include <map>
#include <string>

#include "common/base/mutex.h"
#include "common/rules/operations/room.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// Reads what rules/operations/room.h needs: a member's next pod, and the nodes that it might go to with their pods. The
// caches keep too little of either, so these come from the API server. Thread-safe.
class RoomSurvey {
 public:
  using Rooms = std::map<std::string, rules::Room>;  // by the pod's UID

  RoomSurvey(const View& view, kube::Client api, std::string scheduler_name)
      : view_(view), api_(std::move(api)), scheduler_name_(std::move(scheduler_name)) {}

  rules::Room Ask(const profiles::Facts& facts, const rules::Group& group, const rules::Topology& topology,
                  const rules::RoomQuestion& question);
  // The group's recent answers. They are good for a report, and not for an eviction.
  Rooms Recent(const std::string& group);

 private:
  struct NextPod {
    rules::Demands demands;
    std::set<std::string> drivers;
  };
  struct Answers {
    Rooms rooms;
    MonoTime expires;
  };

  Result<rules::Room> Survey(const profiles::Facts& facts, const rules::Group& group, const rules::Topology& topology,
                             const rules::RoomQuestion& question) const;
  Result<NextPod> Foresee(const profiles::Facts& facts, const rules::Group& group, const rules::Member& member) const;
  Result<JsonDocument> Readmit(const profiles::Facts& facts, const rules::Group& group, const rules::Member& member,
                               JsonView pod) const;
  Status ReadVolumes(const rules::Member& member, NextPod& next) const;
  Result<rules::Capacity> ReadNode(const std::string& name, bool with_drivers) const;

  const View& view_;
  const kube::Client api_;
  const std::string scheduler_name_;
  Mutex mutex_;
  std::map<std::string, Answers> recent_ GUARDED_BY(mutex_);  // by group
};

}  // namespace ballast::extender
