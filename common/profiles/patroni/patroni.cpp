// Patroni 3 and 4, alone or under Zalando's or Crunchy's operator. A member's state comes from the annotation that
// Patroni keeps on its pod. That never expires, so it is checked against what each member's REST API says.

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/api/names.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/parallel.h"
#include "common/base/text.h"
#include "common/http/address.h"
#include "common/kube/quantity.h"
#include "common/profiles/built_in.h"
#include "common/profiles/credentials.h"
#include "common/profiles/patroni/patroni_operators.h"
#include "common/profiles/readings.h"
#include "common/profiles/round.h"

namespace ballast::profiles {
namespace {

constexpr const char* kStatusAnnotation = "status";
constexpr int kRestPort = 8008;
constexpr std::size_t kMostAsked = 3;
// One answer is enough, so the next member is asked only if none has come by then.
constexpr Duration kHeadStart = 200ms;
// Patroni answers once the switchover is over, but does not need us to wait for that.
constexpr Duration kSwitchoverPatience = 5s;

constexpr const char* kPaused = "Patroni is paused";
constexpr const char* kNotStreaming = "is not streaming from the primary";

// Patroni takes these words for a boolean, in any case.
bool IsOn(JsonView value) {
  const std::string text = absl::AsciiStrToLower(value.IsString() ? value.String() : value.Dump());
  return text == "true" || text == "on" || text == "yes" || text == "1" || text == "quorum";
}

// From a pod's annotation, an entry of /cluster, or a member's /patroni.
MemberReport ParseMemberState(JsonView json) {
  const std::string_view role = json["role"].Text();
  const std::string_view state = json["replication_state"].Text(json["state"].Text());
  const JsonView tags = json["tags"];
  MemberReport member{.leads = role == "master" || role == "primary" || role == "leader" || role == "standby_leader",
                      .electable = !IsOn(tags["nofailover"]) && tags["failover_priority"].Int().value_or(1) > 0,
                      .synchronous = role == "sync_standby" || role == "quorum_standby",
                      .term = json["timeline"].Int()};
  // From 3.1 on, a standby that gets its log from anywhere says so.
  const std::string_view version = json["version"].Text();
  if (!member.leads && state == "running" && version >= "3.1" && version.find('.') == 1)
    member.problem = "is not replicating";
  if (state == "in archive recovery") {
    member.unfit = kNotStreaming;
  } else if (state != "running" && state != "streaming") {
    member.problem = fmt::format("is in Patroni's state \"{}\"", state);
  }
  return member;
}

void NoteHandover(JsonView state, Problem& busy, Problem& unsupported) {
  if (state["pause"].IsTrue()) busy = kPaused;
  if (state["role"].Text() == "standby_leader") unsupported = "Ballast leaves a standby cluster alone";
}

std::optional<JsonDocument> Annotation(const kube::Pod& pod) {
  auto json = JsonDocument::Parse(pod.annotations.Get(kStatusAnnotation));
  return json && (*json)["state"] ? std::optional(*std::move(json)) : std::nullopt;
}

Endpoint RestOf(const kube::Pod& pod) {
  const auto json = Annotation(pod);
  const auto url = http::ParseUrl(json ? (*json)["api_url"].Text() : "");
  return url ? Endpoint{url->address.port, url->tls} : Endpoint{kRestPort, patroni::RunByCrunchy(pod)};
}

Result<Report> AskOneMember(const Facts& facts, const Members& members, const kube::Pod& asked,
                            const std::stop_token& stop) {
  const auto cluster = AskMember(members, *facts.group, asked, RestOf(asked), "/cluster", stop);
  if (!cluster) return cluster.error();
  if (!(*cluster)["members"].IsArray())
    return Error{fmt::format("the reply of {} to /cluster is not Patroni's", asked.name)};
  Report report{.heard = true, .member_list = std::vector<ListedMember>()};
  if ((*cluster)["scheduled_switchover"]) report.busy = "Patroni has a switchover scheduled";
  NoteHandover(cluster->Root(), report.busy, report.no_switchover);
  for (const JsonView entry : (*cluster)["members"].Items()) {
    const std::string name = entry["name"].String();
    const MemberReport state = ParseMemberState(entry);
    NoteHandover(entry, report.busy, report.no_switchover);
    report.member_list->push_back({name, name});
    report.synchronous_standbys += state.synchronous ? 1 : 0;
    for (const kube::PodPtr& pod : facts.pods) {
      if (pod->name == name) report.recorded[pod->uid] = state;
    }
  }
  if (const auto config = AskMember(members, *facts.group, asked, RestOf(asked), "/config", stop)) {
    // The roles fall short while a synchronous standby is away, and overstate a quorum.
    report.synchronous_standbys =
        IsOn((*config)["synchronous_mode"]) ? api::ParseCount((*config)["synchronous_node_count"]).value_or(1) : 0;
    report.lag_limit.count = (*config)["maximum_lag_on_failover"].Int().value_or(report.lag_limit.count);
    report.strict = IsOn((*config)["synchronous_mode_strict"]);
  }
  return report;
}

Report AskForRecord(const Facts& facts, const Members& members) {
  std::vector<kube::PodPtr> pods = facts.pods;
  std::erase_if(pods, [](const kube::PodPtr& pod) { return pod->ip.empty() || pod->stopped; });
  std::ranges::sort(pods, {},
                    [](const kube::PodPtr& pod) { return std::pair(!pod->ready || pod->deleting, pod->name); });
  std::vector<Result<Report>> answers(std::min(pods.size(), kMostAsked), Error());
  std::stop_source answered;
  InParallel(answers.size(), kMostAsked, [&](std::size_t i) {
    if (!SleepFor(static_cast<int>(i) * kHeadStart, answered.get_token())) return;
    answers[i] = AskOneMember(facts, members, *pods[i], answered.get_token());
    if (answers[i] && answers[i]->strict) answered.request_stop();
  });

  const auto fullness = [](const Result<Report>& answer) {
    return answer ? 1 + static_cast<int>(answer->strict.has_value()) : 0;
  };
  const auto best = std::ranges::max_element(answers, {}, fullness);
  if (best != answers.end() && *best) return **best;
  Report report{
      .heard = std::ranges::any_of(facts.pods, [](const kube::PodPtr& pod) { return Annotation(*pod).has_value(); })};
  if (!report.heard && best != answers.end()) {
    report.unknown = fmt::format(
        "no pod has Patroni's annotation, and {}. Let Ballast reach Patroni's REST port, or "
        "annotate the StatefulSet with {}=generic if it runs no Patroni",
        best->error().message, api::kProfileAnnotation);
  }
  return report;
}

struct OwnWord {
  kube::PodPtr pod;
  Result<JsonDocument> reply = Error();
};

// Patroni compares what a standby has received, since it replays the rest when it is promoted.
std::optional<std::int64_t> PositionIn(JsonView log) {
  return std::max({log["location"].Int(), log["received_location"].Int(), log["replayed_location"].Int()});
}

void HearEach(const std::vector<OwnWord>& words, Report& report) {
  const auto leads = [](JsonView json) { return ParseMemberState(json).leads || json["xlog"]["location"]; };
  std::optional<std::int64_t> furthest;
  std::set<std::string_view> streaming;  // from the primary, or from another standby
  bool primary_answers = false;
  for (const OwnWord& word : words) {
    if (!word.reply) continue;
    const JsonView json = word.reply->Root();
    furthest = std::max(furthest, PositionIn(json["xlog"]));
    primary_answers = primary_answers || (leads(json) && json["state"].Text() == "running");
    for (const JsonView stream : json["replication"].Items()) {
      if (stream["state"].Text() == "streaming") streaming.insert(stream["application_name"].Text());
    }
  }
  for (const OwnWord& word : words) {
    MemberReport& member = report.members[word.pod->uid];
    if (!word.reply) {
      member.Miss(fmt::format("does not answer ({})", word.reply.error().message));
      continue;
    }
    const JsonView json = word.reply->Root();
    member.id = word.pod->name;
    member.position = PositionIn(json["xlog"]);
    if (const std::string_view state = json["state"].Text("running"); state != "running")
      member.Blame(fmt::format("is in Patroni's state \"{}\"", state.substr(0, 32)));
    if (member.problem || leads(json)) continue;
    if (json["replication_state"].Text() == "in archive recovery") {
      member.unfit = kNotStreaming;
    } else if (primary_answers && !streaming.contains(word.pod->name)) {
      member.Blame("is not replicating");
    } else if (member.position < 0) {
      member.Miss("does not say how far it has got");
    } else if (*furthest - *member.position > report.lag_limit.count) {
      member.unfit = fmt::format("is more than {} behind, which is Patroni's maximum_lag_on_failover",
                                 kube::FormatQuantity(report.lag_limit));
    }
  }
}

Report AskPatroni(const Facts& facts, const Members& members) {
  std::vector<OwnWord> words;
  for (const kube::PodPtr& pod : facts.pods) {
    if (Askable(*pod) && words.size() < Round::kAtOnce) words.push_back({pod});
  }
  Report report;
  InParallel(words.size() + 1, Round::kAtOnce + 1, [&](std::size_t i) {
    if (i == words.size()) {
      report = AskForRecord(facts, members);
    } else {
      words[i].reply = AskMember(members, *facts.group, *words[i].pod, RestOf(*words[i].pod), "/patroni");
    }
  });
  // Where Ballast has never reached a member, as behind a network policy, silence says nothing against one.
  report.reached = (facts.report && facts.report->reached) ||
                   std::ranges::any_of(words, [](const OwnWord& word) { return static_cast<bool>(word.reply); });
  if (report.reached) HearEach(words, report);
  return report;
}

// Null for a member that /cluster does not list, and when `cluster` is null because no member could be asked.
const MemberReport* RecordOf(const Report* cluster, const rules::Member& member) {
  return cluster != nullptr && cluster->recorded.contains(member.pod->uid) ? &cluster->recorded.at(member.pod->uid)
                                                                           : nullptr;
}

void DescribePatroniMember(const Report* cluster, const std::optional<MemberReport>& state, rules::Member& member) {
  const MemberReport* listed = RecordOf(cluster, member);
  if (cluster != nullptr && listed == nullptr) return member.MarkUnhealthy("is not known to Patroni");
  if (!state) return member.MarkUnknown("is not known to Patroni");
  if (state->problem) member.MarkUnhealthy(*state->problem);
  member.electable = state->electable;
  member.unfit = state->unfit;
  // The annotation of a primary that has died stays as it was, but its lock goes.
  member.primary = state->leads && !state->problem && (listed == nullptr || listed->leads);
  if (state->leads && !member.primary) member.MarkUnhealthy("acts as the primary without holding the leader's lock");
  if (cluster != nullptr && cluster->synchronous_standbys > 0 && !listed->synchronous)
    member.unfit = "is not a synchronous standby";
}

void HeedOwnWord(const Facts& facts, rules::Member& member) {
  if (!facts.report || !facts.report->reached) return;
  const MemberReport* word = AnswerOf(*facts.report, member);
  if (word == nullptr) return member.MarkUnknown("has not been asked yet");
  Heed(*word, facts.now, member);
  if (!member.unfit) member.unfit = word->unfit;
}

// A successor is a standby that Patroni would promote now.
void NeedPromotableStandby(rules::Reading& reading) {
  const bool paused = reading.handover.unsettled == kPaused;
  std::vector<std::string> causes;
  for (const rules::Member& member : reading.members) {
    if (!member.primary && member.unfit) causes.push_back(member.name + " " + *member.unfit);
  }
  NeedSuccessor(
      reading, [&](const rules::Member& member) { return !paused && !member.unfit; },
      paused ? "Patroni is paused, and promotes nobody" : JoinSome(causes));
}

// Of several that claim the role, the one on the newest timeline has it. A standby on an older one lacks its commits.
void FollowTimelines(const std::map<std::string, MemberReport>& states, rules::Reading& reading) {
  std::optional<std::int64_t> newest;
  for (const rules::Member& member : reading.members) {
    if (member.primary) newest = std::max(newest, states.at(member.name).term);
  }
  for (rules::Member& member : reading.members) {
    const auto state = states.find(member.name);
    if (state == states.end() || state->second.term >= newest) continue;
    member.MarkUnhealthy(std::exchange(member.primary, false) ? "was the primary of an older timeline"
                                                              : "is not on the primary's timeline");
  }
}

void DescribePatroni(const Facts& facts, rules::Reading& reading) {
  const Report* cluster = facts.report && facts.report->member_list ? facts.report.get() : nullptr;
  if (cluster != nullptr) reading.handover = {.unsupported = cluster->no_switchover, .unsettled = cluster->busy};
  std::map<std::string, MemberReport> states;
  for (rules::Member& member : reading.members) {
    if (!member.pod) continue;
    std::optional<MemberReport> state;
    if (const auto annotation = Annotation(*member.pod)) {
      state = ParseMemberState(annotation->Root());
      NoteHandover(annotation->Root(), reading.handover.unsettled, reading.handover.unsupported);
    } else if (const MemberReport* listed = RecordOf(cluster, member)) {
      // With its state in etcd or Consul, Patroni annotates nothing.
      state = *listed;
    }
    DescribePatroniMember(cluster, state, member);
    HeedOwnWord(facts, member);
    if (state) states[member.name] = *state;
  }
  if (states.empty() && facts.report) reading.unknown = facts.report->unknown;
  FollowTimelines(states, reading);
  reading.first_primary_is_a_race = facts.sets.empty();
  NeedPromotableStandby(reading);
  patroni::DescribeOwner(facts, reading);

  const int size = facts.group->spec.replicas.value_or(reading.PlannedVoters());
  const int synchronous = cluster != nullptr ? cluster->synchronous_standbys : 0;
  if (cluster != nullptr && cluster->strict) {
    reading.Require({PrimaryAndStandbys(synchronous, *cluster->strict, size)});
  } else if (states.empty()) {
    reading.Require({1});
  } else {
    // A running cluster whose mode is not known may be strictly synchronous, with any number of standbys.
    reading.Require({PrimaryAndStandbys(std::max(1, synchronous), true, size)});
    reading.needs.push_back(
        rules::OneAtATime("Patroni's /config cannot be read, so its commits may wait for any standby. Let Ballast "
                          "reach Patroni's REST port"));
  }
}

// /cluster counts what a standby has received, which hides one that is slow to replay. So each is asked itself.
Status MeasureStandby(JsonView primary, const Result<JsonDocument>& own, rules::Member& standby) {
  if (primary["replication"].Find("application_name", standby.name)["state"].Text() != "streaming")
    standby.unfit = kNotStreaming;
  if (!own) return own;
  const JsonView log = (*own)["xlog"];
  if (log["paused"].IsTrue()) standby.unfit = "has its replay paused";
  const auto written = primary["xlog"]["location"].Int();
  const auto replayed = log["replayed_location"].Int();
  if (!(written >= 0 && replayed >= 0)) return Error{"Patroni gives no log position for " + standby.name};
  standby.lag = {Bytes{std::max<std::int64_t>(0, *written - *replayed)}};
  std::string stamp = log["replayed_timestamp"].String();
  std::ranges::replace(stamp, ' ', 'T');
  if (const auto last_commit = ParseTime(stamp); last_commit && *written > *replayed)
    standby.lag->time = std::max<Duration>(0s, std::chrono::floor<Duration>(WallNow() - *last_commit));
  return {};
}

void MeasureStandbys(const Facts& facts, const Members& members, rules::Group& group) {
  const auto ask = [&](const rules::Member& member) {
    return AskMember(members, *facts.group, *member.pod, RestOf(*member.pod), "/patroni");
  };
  const auto primary = ask(*group.Primary());
  if (!primary) group.handover.lag_problem = primary.error().message;
  for (rules::Member& member : group.members) {
    if (!primary || member.primary || !member.electable) continue;
    if (const Status measured = MeasureStandby(primary->Root(), ask(member), member); !measured)
      group.handover.lag_problem = measured.error().message;
  }
}

// Patroni refuses it unless `leader` still leads, so a repeat cannot cause a second switchover.
rules::SwitchoverReply PostSwitchover(const Facts& facts, const Members& members, const rules::Member& from,
                                      const rules::Member& to) {
  const auto credentials = Credentials::Of(*facts.group, members, {});
  if (!credentials) return {rules::SwitchoverReply::Kind::kRefused, credentials.error().message};
  const auto response = credentials->Send(members, *facts.group, *from.pod, RestOf(*from.pod),
                                          {.method = "POST",
                                           .target = "/switchover",
                                           .body = Dump({{"leader", from.name}, {"candidate", to.name}}),
                                           .timeout = kSwitchoverPatience});
  if (!response || response->status == 200) return SwitchoverReplyTo(response);
  const bool denied = response->status == 401 || response->status == 403;
  return SwitchoverReplyTo(
      Error{fmt::format("Patroni answered {}: {}{}", response->status, credentials->Quote(Trim(response->body), 120),
                        denied ? ". Name a Secret with its credentials in spec.probe.secretName" : ""),
            response->status});
}

}  // namespace

Profile Patroni() {
  return {"patroni",
          {.operators = patroni::Operators()},
          {.ask = AskPatroni, .describe = DescribePatroni, .pod_annotations = {kStatusAnnotation}},
          {.measure = MeasureStandbys, .request = PostSwitchover}};
}

}  // namespace ballast::profiles
