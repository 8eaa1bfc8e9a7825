#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "common/rules/quorum/placement/layout.h"
#include "tests/lab/paths.h"
#include "tests/unit/quorum/builders.h"

// Plays the files in scenarios/. Each line is one of:
//
//   group MEMBER...             starts a group that votes by majority. A member is NAME or NAME:STATE,STATE. Its name
//                               is also its node's, whose first letter is the zone
//   set SETTING[=N]...          changes the group
//   need KIND SPARE [MEMBER...] adds a need, of all the voters if it names none. "?" is a member that it cannot name
//   REQUEST [MEMBER...] -> OUT  evict, preempt, delete, scale or claim: "allowed", or the reason for a refusal
//                               may-go: how many could be evicted together
//                               zones: those whose loss would break a need, or "none"
namespace ballast::rules {
namespace {

using Words = std::vector<std::string>;

class Scenario {
 public:
  void Play(const std::string& line) {
    Words words = Split(line.substr(0, line.find('#')), ' ');
    if (words.empty()) return;
    const std::string verb = words.front();
    words.erase(words.begin());
    if (verb == "group") return Start(words);
    if (verb == "set") return (void)std::ranges::for_each(words, [this](const std::string& word) { Set(word); });
    if (verb == "need") return AddNeed(words);
    const auto arrow = std::ranges::find(words, "->");
    ASSERT_NE(arrow, words.end());
    EXPECT_EQ(Answer(verb, {words.begin(), arrow}), Join({arrow + 1, words.end()}, " "));
  }

 private:
  void Start(const Words& members) {
    static const std::map<std::string, Health> kStates{
        {"Absent", Health::kAbsent},         {"Stopped", Health::kStopped},   {"NodeGone", Health::kNodeGone},
        {"NodeDown", Health::kNodeNotReady}, {"NotReady", Health::kNotReady}, {"Unhealthy", Health::kUnhealthy},
        {"Unknown", Health::kUnknown}};
    group_ = MakeGroup(static_cast<int>(members.size()), {});
    group_.Require({});
    for (const std::string& word : members) {
      const Words parts = Split(word, ':');
      const Words states = parts.size() > 1 ? Split(parts[1], ',') : Words();
      const auto has = [&](const char* state) { return std::ranges::count(states, state) > 0; };
      const Health health = !states.empty() && kStates.contains(states[0]) ? kStates.at(states[0]) : Health::kHealthy;
      Member& member = group_.members.emplace_back(MakeMember(parts[0], health, MakeTopology({parts[0]}).Nodes()[0]));
      member.domain = parts[0].substr(0, 1);
      member.scaled_away = has("scaledAway");
      if (!has("noClaim")) member.claims = {"data-" + member.name};
      if (has("claimDeleted")) member.terminating_claim = "data-" + member.name;
      member.joining = has("observer");
      member.votes = !member.joining;
      if (has("settling")) member.settles = WallTime();
      if (has("held")) group_.holds.push_back({member.name});
    }
  }

  void Set(const std::string& word) {
    const Words parts = Split(word, '=');
    const int value = parts.size() > 1 ? std::stoi(parts[1]) : 1;
    const std::map<std::string, std::function<void()>> settings{
        {"desired", [&] { group_.desired_voters = value; }},
        {"listed", [&] { group_.actual_voters = value; }},
        {"noSize", [&] { group_.desired_voters.reset(); }},
        {"minHealthy", [&] { group_.min_healthy = {value}; }},
        {"assumed", [&] { group_.assumed = true; }},
        {"unknown", [&] { group_.unknown = "no answer"; }},
        {"stopping", [&] { group_.stopping = true; }},
        {"switchingOver", [&] { group_.switchover.intent = {.from = "a", .to = "b"}; }},
        {"stuck", [&] { group_.switchover.intent->phase = api::Intent::Phase::kStuck; }},
        {"foundByNamespace", [&] { group_.found_by_namespace = true; }},
        {"maxUnavailable", [&] { group_.quorum.max_unavailable = value; }},
        {"allowFragileDrain", [&] { group_.quorum.allow_fragile_drain = value != 0; }},
        {"oneDomainAtATime", [&] { group_.quorum.one_domain_at_a_time = kube::kZoneLabel; }}};
    settings.at(parts[0])();
  }

  void AddNeed(const Words& words) {
    using enum Need::Kind;
    static const std::map<std::string, Need::Kind> kKinds{{"Successor", kSuccessor}, {"Shard", kShard},
                                                          {"Failover", kFailover},   {"Objection", kObjection},
                                                          {"Copies", kCopies},       {"Caution", kCaution}};
    Need need{kKinds.at(words.at(0)), words[0], {}, static_cast<int>(words.size()) - 2, std::stoi(words.at(1))};
    if (need.size > 0) std::erase(need.members.emplace(words.begin() + 2, words.end()), "?");
    group_.needs.push_back(std::move(need));
  }

  std::string Answer(const std::string& request, const Words& names) const {
    static const std::map<std::string, Departure> kRequests{{"evict", Departure::kEviction},
                                                            {"preempt", Departure::kPreemption},
                                                            {"delete", Departure::kDelete},
                                                            {"scale", Departure::kScaleDown},
                                                            {"claim", Departure::kClaimDelete}};
    if (request == "may-go") return std::to_string(Margin(group_).MayGo());
    if (request == "zones") {
      Words zones;
      for (const Violation& each : FindViolations(Topology({}), group_, AffinityByName, std::string(kube::kZoneLabel)))
        zones.push_back(each.domain);
      return zones.empty() ? "none" : Join(zones, " ");
    }
    std::vector<const Member*> leaving;
    for (const std::string& name : names) {
      leaving.push_back(
          &group_.members.at(std::ranges::find(group_.members, name, &Member::name) - group_.members.begin()));
    }
    const Objection objection = MayLeave(group_, kRequests.at(request), leaving);
    return objection ? std::string(Name(objection->reason)) : "allowed";
  }

  Group group_;
};

TEST(Scenarios, EachRequestGetsItsAnswer) {
  int lines = 0;
  for (const auto& file : std::filesystem::directory_iterator(lab::SourcePath("tests/unit/quorum/scenarios"))) {
    Scenario scenario;
    std::ifstream text(file.path());
    int number = 0;
    for (std::string line; std::getline(text, line); ++lines) {
      const testing::ScopedTrace trace(file.path().c_str(), ++number, line);
      scenario.Play(line);
    }
  }
  EXPECT_GT(lines, 100);
}

}  // namespace
}  // namespace ballast::rules
