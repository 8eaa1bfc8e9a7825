#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/base/mutex.h"
#include "common/kube/watch/cache.h"
#include "common/rules/quorum/placement/placement.h"

namespace ballast::extender {

// The nodes that filter passed for a member. The scheduler chooses among them and binds in the background without
// telling us, so until the cache shows the choice, the member counts as being on all of them.
struct Offer {
  kube::PodPtr pod;
  std::vector<std::string> groups;
  std::shared_ptr<const rules::Topology> topology;
  std::vector<rules::NodeId> nodes;
  MonoTime made;
  bool shortlisted = false;  // it leaves the siblings plenty of room

  // Past this, the scheduler has most likely dropped the attempt; but that must be checked before the offer is ignored.
  static constexpr Duration kLifetime = 20s;
  bool Expired(MonoTime now) const { return now >= made + kLifetime; }
};
using OfferPtr = std::shared_ptr<const Offer>;

// The offers that are outstanding, by pod and by group. Thread-safe.
class Offers {
 public:
  Offers() = default;
  // Calls OnPodChange for each change. The view must have subscribed to `pods` before.
  explicit Offers(kube::Cache<kube::Pod>& pods);

  void Add(Offer offer);
  void Remove(const std::string& uid);
  // Ends a pod's offer once the pod is bound or gone.
  void OnPodChange(const kube::PodPtr& before, const kube::PodPtr& after);

  OfferPtr Of(const std::string& uid) const;
  // The offers of other pods in any of these groups. Take them before the groups' facts: a sibling is then in one or
  // the other, whenever it is bound.
  std::vector<OfferPtr> OfSiblings(const std::set<std::string>& groups, const std::string& uid) const;
  // How many of the last few seconds' offers still wait for their binding. Zero unless bindings are coming through,
  // since offers that nobody takes up are no queue.
  std::size_t Backlog(MonoTime now) const;

 private:
  void Erase(const std::string& uid) REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::map<std::string, OfferPtr> by_uid_ GUARDED_BY(mutex_);
  std::map<std::string, std::set<OfferPtr>> by_group_ GUARDED_BY(mutex_);
  std::deque<std::string> lately_settled_ GUARDED_BY(mutex_);  // their offers would come too late to be ended
  MonoTime last_taken_up_ GUARDED_BY(mutex_);
};

std::vector<kube::PodPtr> PodsOf(const std::vector<OfferPtr>& offers);
// The offers' nodes, by their numbers in `topology`.
rules::InFlight InFlightOn(const rules::Topology& topology, const std::vector<OfferPtr>& offers);

}  // namespace ballast::extender
