#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/json_view.h"
#include "common/kube/objects.h"
#include "common/rules/quorum/verdict.h"

// kube-scheduler's extender protocol.
namespace ballast::extender {

// A call to filter or prioritize. Its views point into its document.
struct NodesRequest {
  JsonDocument document;
  kube::PodPtr pod;
  std::vector<std::string_view> names;
  std::optional<std::vector<JsonView>> whole_nodes;  // in step with `names`, if the scheduler sent that form

  // Whether the pod has preferences of its own, for which the scheduler should see every legal node.
  bool PodHasPreferences() const;
  // Whether the scheduler filters all pods of its PodGroup before it binds any.
  bool PodIsInGang() const;
};

// Which candidates pass. Many share a refusal, so each is stored once.
struct Filtered {
  static constexpr int kPasses = -1;
  static constexpr int kLeftOut = -2;  // with no reason given

  std::vector<int> outcomes;  // for each candidate: one of those two, or an index into `refusals`
  std::vector<rules::Refusal> refusals;
};

struct PreemptRequest {
  struct Candidate {
    std::string node;
    std::vector<std::string> victim_uids;
    std::int64_t budget_violations = 0;
  };

  kube::PodPtr pod;
  std::vector<Candidate> candidates;
};

Result<NodesRequest> ParseNodesRequest(std::string_view body);
Result<PreemptRequest> ParsePreemptRequest(std::string_view body);

std::string FilterReply(const NodesRequest& request, const Filtered& filtered);
// Leaves out scores of 0, which the scheduler would only have to decode.
std::string PrioritizeReply(const NodesRequest& request, std::span<const int> scores);
std::string PreemptReply(std::span<const PreemptRequest::Candidate> kept);

}  // namespace ballast::extender
