#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/claims/claim_store.h"
#include "agent/claims/inventory.h"
#include "agent/resize/claim_writer.h"
#include "agent/resize/notices.h"
#include "agent/rules/history.h"
#include "agent/usage/report.h"
#include "common/kube/events.h"

namespace ballast::agent {

struct ResizeOptions {
  enum class Mode { kOn, kDryRun, kOff };

  Mode mode = Mode::kOn;
  std::vector<std::string> namespaces;  // empty for all
  bool every_class = false;
  Duration stuck_after = 10min;

  bool Covers(const Claim& claim) const;
  // Whether an annotation on the claim could make it grow.
  bool CouldResize(const Claim& claim, const Class* storage_class) const;
};

// What the resizers of a node share.
struct ResizeContext {
  const ResizeOptions& options;
  ClaimStore& claims;
  ClaimWriter& writer;
  kube::EventRecorder& events;
  Totals& totals;
};

// Carries out the decisions about one claim, and reports them. It never waits for the API server.
// Only the agent's loop calls it.
class Resizer {
 public:
  explicit Resizer(const ResizeContext& context) : context_(context), tracker_(context.options.stuck_after) {}

  // Call before the volume is measured, so that the figures are never older than the claim. Either may be null.
  void SetClaim(ClaimStore::Ptr claim, std::shared_ptr<const Class> storage_class);
  // Fills in the report, whose volume and reading are given.
  void Review(resize::Moment now, VolumeReport& report);

 private:
  struct Attempt {
    ClaimStore::Ptr claim;
    std::optional<Bytes> request;  // none when only the mark changes
    std::string why;
    std::future<Status> outcome;
  };

  void CollectAttempt(MonoTime now);
  void HandleFailure(const Attempt& attempt, const Error& error, MonoTime now);
  void Announce(const resize::Decision& decision, const Reading& reading, MonoTime now);
  void Act(const resize::Decision& decision, const resize::Facts& facts, MonoTime now);
  void Warn(const Notice& notice);

  const ResizeContext& context_;
  resize::Tracker tracker_;
  resize::History history_;
  ClaimStore::Ptr claim_;
  std::shared_ptr<const Class> class_;
  resize::Policy policy_;
  bool shared_ = false;

  std::optional<Attempt> attempt_;
  std::string spent_version_;  // of the claim, once we know that there is a newer one
  MonoTime write_after_;
  Backoff backoff_{1s, 15s};

  resize::State state_ = resize::State::kOff;
  std::optional<Bytes> awaited_;  // the size of the expansion under way
  std::optional<Notice> warning_;
  MonoTime repeat_warning_at_;
  Bytes rehearsed_request_;
  MonoTime count_limit_at_;
  ResizeCounts counts_;
};

}  // namespace ballast::agent
