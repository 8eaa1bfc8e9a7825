// Distributed MinIO. Its health checks take no login, and answer with a status and headers.
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/clock.h"
#include "common/profiles/built_in.h"
#include "common/profiles/readings.h"
#include "common/profiles/round.h"
#include "common/rules/quorum/needs.h"

namespace ballast::profiles {
namespace {

constexpr int kMinioPort = 9000;

struct MinioAnswer {
  MemberReport member;
  Problem objection;
};

// Empty if there is none.
std::string_view HeaderOf(const http::Response& response, const char* name) {
  const auto found = std::ranges::find_if(response.headers,
                                          [&](const auto& each) { return absl::EqualsIgnoreCase(each.first, name); });
  return found == response.headers.end() ? std::string_view() : found->second;
}

class MinioServer {
 public:
  MinioServer(const Facts& facts, const Members& members, const kube::Pod& pod)
      : group_(*facts.group), members_(members, MonoNow() + 4s), pod_(pod) {}

  MinioAnswer Ask() && {
    AskWhetherItRuns();
    if (!answer_.member.problem) AskWhetherItMayStop();
    return std::move(answer_);
  }

 private:
  Result<http::Response> Get(std::string_view check) {
    const std::string path = fmt::format("/minio/health/{}", check);
    auto response = members_.Send(group_, pod_, endpoint_, {.target = path, .timeout = 2s, .reply_limit = KiB(64)});
    answer_.member.answers.push_back(
        fmt::format("GET {}: {}", path, response ? std::to_string(response->status) : "no answer"));
    return response;
  }

  // Only this check does not wait for the server's peers.
  void AskWhetherItRuns() {
    auto live = Get("live");
    // MinIO's operator turns TLS on by default. No login is sent, so an unchecked certificate gives nothing away.
    if (live && live->status == 400) {
      endpoint_.https = true;
      live = Get("live");
    }
    if (!live) return answer_.member.Miss("cannot be asked: " + Credentials().Quote(live.error()).message);
    if (!HeaderOf(*live, "Server").starts_with("MinIO") && HeaderOf(*live, "X-Amz-Request-Id").empty())
      return answer_.member.Miss("does not answer as MinIO");
    answer_.member.id = pod_.name;
    if (!HeaderOf(*live, "X-Minio-Server-Status").empty()) answer_.member.Blame("is still starting");
  }

  void AskWhetherItMayStop() {
    const auto without = Get("cluster?maintenance=true");
    if (!without) return answer_.member.Miss("does not say in time whether it reaches its peers");
    if (without->status == 200) return;
    const auto with = Get("cluster");
    if (!with || (with->status != 200 && with->status != 503))
      return answer_.member.Miss("does not say whether it reaches its peers");
    if (with->status == 503) return answer_.member.Blame("reaches too few drives for a write");
    answer_.objection = HeaderOf(*without, "X-Minio-Healing-Drives").empty()
                            ? "an erasure set would have too few drives for a write"
                            : "a drive is still being healed";
  }

  const api::ReplicaGroup& group_;
  const MembersUntil members_;
  const kube::Pod& pod_;
  Endpoint endpoint_{kMinioPort};
  MinioAnswer answer_;
};

Report AskMinio(const Facts& facts, const Members& members) {
  return AskInRound(facts, members, {}, [&](const Round& round) {
    auto answers = round.AskEach([&](const kube::PodPtr& pod) { return MinioServer(facts, members, *pod).Ask(); });
    // A server says whether it may stop, and not whether two may.
    Report report{.needs = {rules::FewCopies(1)}, .no_switchover = "MinIO has no primary"};
    for (std::size_t i = 0; MinioAnswer & answer : answers) {
      const kube::Pod& pod = *round.pods[i++];
      report.heard = report.heard || answer.member.id;
      if (answer.objection) report.needs.push_back(rules::OwnWord(pod.name, *answer.objection));
      report.members[pod.uid] = std::move(answer.member);
    }
    return report;
  });
}

}  // namespace

Profile Minio() { return {"minio", {}, {.ask = AskMinio, .describe = DescribeByAnswers}}; }

}  // namespace ballast::profiles
