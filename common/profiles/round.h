#pragma once

#include <functional>
#include <span>
#include <vector>

#include "common/base/parallel.h"
#include "common/profiles/credentials.h"
#include "common/profiles/facts.h"

// What the probes that ask every member have in common.
namespace ballast::profiles {

struct Round {
  static constexpr std::size_t kAtOnce = 32;

  std::vector<kube::PodPtr> pods;  // those worth asking, by name
  Credentials credentials;

  static Result<Round> Of(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins);

  template <class Ask>
  auto AskEach(const Ask& ask) const {
    std::vector<decltype(ask(pods[0]))> answers(pods.size());
    InParallel(pods.size(), kAtOnce, [&](std::size_t i) { answers[i] = ask(pods[i]); });
    return answers;
  }
  // Where each member speaks only for itself. The application is heard once any gives its id.
  Report ReportOf(const std::function<MemberReport(const kube::Pod&)>& ask) const;
};

// For two members that have lost only each other. Both serve, but they could not elect a leader together, so one of
// them must not count.
void HeedCut(const kube::Pod& one, const kube::Pod& other, Report& report);

// Reads the credentials and calls `ask`. If no member was heard, the report says why, and how to mend that.
Report AskInRound(const Facts& facts, const Members& members, std::span<const api::LoginKeys> logins,
                  const std::function<Report(const Round&)>& ask);

}  // namespace ballast::profiles
