#pragma once

#include <map>
#include <string>
#include <vector>

#include "extender/cluster/view.h"

namespace ballast::extender {

// The view, except that it asks the API server for a workload, a namespace or a class that the caches lack. A pod can
// reach us before the object that made it does. For one thread and one decision.
class ReadThrough final : public groups::Overlay {
 public:
  // `api` should have a deadline.
  ReadThrough(const View& view, kube::Client api) : Overlay(view), api_(std::move(api)) {}

  // After a failed read, nothing that was derived from this snapshot may be used.
  const Status& Outcome() const { return outcome_; }

  kube::ObjectPtr Get(const kube::Resource& kind, const std::string& ns, const std::string& name) const override;
  api::ClassPtr Class(const std::string& name) const override;

 private:
  const kube::Client api_;
  mutable std::map<std::string, groups::Objects> fetched_;  // by the query's key
  mutable Status outcome_;
};

// groups::GroupsOf on the view. Only for a pod of no stored group may it ask the API server.
Result<std::vector<profiles::Facts>> FactsAbout(const View& view, const kube::Client& api, const kube::PodPtr& pod,
                                                const std::vector<kube::PodPtr>& in_flight = {});
// The same, assessed, and without the groups whose profile takes the pod for no member.
Result<std::vector<rules::Group>> GroupsWith(const View& view, const kube::Client& api, const kube::PodPtr& pod,
                                             const std::vector<kube::PodPtr>& in_flight = {});

}  // namespace ballast::extender
