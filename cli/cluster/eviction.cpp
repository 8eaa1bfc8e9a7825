#include "cli/cluster/eviction.h"

#include <fmt/core.h>

#include "common/base/json.h"

namespace ballast::cli {
namespace {

Status PostEviction(const kube::Client& api, const kube::Pod& pod, const char* query) {
  const Status answer = api.Send({.method = "POST",
                                  .target = kube::PathOf({kube::kPods, pod.ns, pod.name, "eviction"}) + query,
                                  .body = Dump({{"apiVersion", "policy/v1"},
                                                {"kind", "Eviction"},
                                                {"metadata", {{"name", pod.name}, {"namespace", pod.ns}}},
                                                {"deleteOptions", {{"preconditions", {{"uid", pod.uid}}}}}})});
  return !answer && answer.error().NotFound() ? Status() : answer;
}

}  // namespace

Status Evict(const kube::Client& api, const kube::Pod& pod) { return PostEviction(api, pod, ""); }

Status TryEviction(const kube::Client& api, const kube::Pod& pod) { return PostEviction(api, pod, "?dryRun=All"); }

bool RefusedFor(const Status& answer, rules::Reason reason) {
  return !answer && answer.error().message.find(fmt::format("Reason: {}", Name(reason))) != std::string::npos;
}

}  // namespace ballast::cli
