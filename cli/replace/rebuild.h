#pragma once

#include <string>

#include "cli/poll.h"
#include "common/api/replacement.h"

namespace ballast::cli {

// The replacement of one member. All of its progress is in the cluster, so each step follows from a fresh view, and a
// run that was cut off can be taken up by another.
class Rebuild {
 public:
  // `leaves` is a node that the member must not return to, or empty.
  Rebuild(std::string ns, std::string member, std::string leaves)
      : ns_(std::move(ns)), member_(std::move(member)), leaves_(std::move(leaves)) {}

  struct Outlook {
    std::string ns;
    std::string member;
    std::string group;
    std::string node;
    std::vector<std::string> claims;  // that are discarded
    bool primary = false;
    bool resumed = false;
    Problem refusal;
  };
  // Changes nothing.
  Outlook Foresee(const ClusterView& cluster) const;

  // Returns what was still in the way when it gave up.
  Result<Obstacles> Run(Session& session, Duration timeout);

 private:
  struct Found;

  std::optional<Found> Find(const ClusterView& cluster) const;
  // Fills in what would be recorded, or says why nothing may be done.
  Problem Prepare(const ClusterView& cluster, const Found& found, api::Replacement& replacement) const;
  Result<Obstacles> Advance(const ClusterView& cluster, Session& session);
  Result<Obstacles> Record(const ClusterView& cluster, const rules::Member& member, api::Replacement replacement);
  Result<Obstacles> HandOver(const ClusterView& cluster, const rules::Member& primary);
  Result<Obstacles> Discard(const ClusterView& cluster, const Found& found, Session& session);
  Result<Obstacles> AwaitReturn(const ClusterView& cluster, const Found& found, Session& session);

  std::string ns_;
  std::string member_;
  std::string leaves_;
  std::optional<MonoTime> unmoved_since_;  // the primary, though nothing says that it is being moved
  bool begun_ = false;
  bool asked_ = false;        // for fresh answers, which have yet to be judged
  bool unconfirmed_ = false;  // the record is new, so answers that forbid it call it off
  bool finishing_ = false;
  Problem gave_up_;
};

}  // namespace ballast::cli
