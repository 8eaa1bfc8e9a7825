#pragma once

#include "extender/admission/pod_patch.h"
#include "extender/admission/review.h"
#include "extender/cluster/view.h"

namespace ballast::extender {

// /admit/pod: gives a new pod its class's rules and our scheduler. It refuses no valid pod. Thread-safe.
class PodWebhook {
 public:
  PodWebhook(const View& view, kube::Client api, std::string scheduler_name)
      : view_(view), api_(std::move(api)), scheduler_name_(std::move(scheduler_name)) {}

  Admission Admit(const Review& review) const;

 private:
  Result<std::optional<profiles::Facts>> FindGroup(const Review& review, const kube::PodPtr& pod) const;
  void CatchUpWithScaling(const Review& review, const kube::Pod& pod, profiles::Facts& facts) const;
  Result<Admission> Change(const Review& review, const kube::PodPtr& pod) const;

  const View& view_;
  const kube::Client api_;
  const std::string scheduler_name_;
};

}  // namespace ballast::extender
