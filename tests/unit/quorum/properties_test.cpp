#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "common/base/text.h"
#include "common/rules/quorum/disruption.h"
#include "tests/lab/service.h"
#include "tests/unit/quorum/builders.h"

// What must hold for any members and any needs. A failure prints its seed.
namespace ballast::rules {
namespace {

constexpr std::array kDepartures{Departure::kEviction, Departure::kPreemption, Departure::kDelete,
                                 Departure::kScaleDown};
// From well to gone.
constexpr std::array kDecline{Health::kHealthy,      Health::kUnknown, Health::kUnhealthy,  Health::kNotReady,
                              Health::kNodeNotReady, Health::kStopped, Health::kTerminating};

// A group, and one or two of its members that are to leave.
class RandomCase {
 public:
  explicit RandomCase(std::int64_t seed) : dice_(seed), group(MakeGroup(1 + Below(7), {})) {
    for (int i = 0; i < *group.desired_voters + (Below(6) == 0 ? 1 : 0); ++i) AddMember();
    if (Below(3) == 0) group.min_healthy = {Below(4)};
    if (Below(3) == 0) group.actual_voters = 1 + Below(7);
    if (Below(4) == 0) group.quorum.max_unavailable = Below(3);
    if (Below(3) == 0) group.quorum.allow_fragile_drain = Below(2) == 0;
    if (Below(5) == 0) group.quorum.one_domain_at_a_time = kube::kZoneLabel;
    group.assumed = Below(2) == 0;
    group.found_by_namespace = Below(2) == 0;
    group.stopping = Below(12) == 0;
    for (int left = Below(4); left > 0; --left) AddNeed();
    leaving = {Any(), Any()};
  }

  std::size_t Any() { return Below(static_cast<int>(group.members.size())); }
  bool Allows(Departure departure) const { return Allows(group, departure); }
  bool Allows(const Group& changed, Departure departure) const {
    std::vector<const Member*> members;
    members.reserve(leaving.size());
    for (const std::size_t index : leaving) members.push_back(&changed.members[index]);
    return !MayLeave(changed, departure, members);
  }

  std::string Describe() const {
    std::string text = fmt::format("desired {}, listed {}", *group.desired_voters, group.actual_voters.value_or(-1));
    for (std::size_t i = 0; const Member& member : group.members) {
      text += fmt::format("\n{} {}; votes {}, scaled away {}, counts {}, leaves {}", member.name, member.State(),
                          member.votes, member.scaled_away, group.Counts(member), leaving.contains(i++));
    }
    for (const Need& need : NeedsOf(group)) {
      text += fmt::format("\nneed {}: {} of {} ({})", static_cast<int>(need.kind), need.Needed(), need.size,
                          Join(need.members.value_or(std::vector<std::string>())));
    }
    return text;
  }

 private:
  int Below(int bound) { return static_cast<int>(dice_() % bound); }

  void AddMember() {
    Member& member =
        group.members.emplace_back(MakeMember(fmt::format("db-{}", group.members.size()),
                                              Below(4) > 0 ? Health::kHealthy : kDecline.at(Below(kDecline.size()))));
    member.domain = std::string(1, static_cast<char>('a' + Below(3)));
    member.joining = Below(10) == 0;
    member.votes = !member.joining;
    member.scaled_away = member.votes && Below(12) == 0;
    if (Below(10) == 0) group.holds.push_back({member.name});
  }

  void AddNeed() {
    Need need{static_cast<Need::Kind>(static_cast<int>(Need::Kind::kSuccessor) + Below(6)), "some"};
    need.spare = Below(3);
    if (!TraitsOf(need.kind).paces) {
      const std::set<std::string> names{group.members[Any()].name, group.members[Any()].name,
                                        group.members[Any()].name};
      need.members.emplace(names.begin(), names.end());
      need.size = static_cast<int>(names.size()) + Below(2);
    }
    group.needs.push_back(std::move(need));
  }

  std::mt19937_64 dice_;

 public:
  Group group;
  std::set<std::size_t> leaving;
};

// `check` returns whether the case had something to show, which a twentieth of them must.
void ForManyCases(const std::function<bool(RandomCase&)>& check) {
  const std::int64_t cases = 20 * lab::Setting("BALLAST_SEEDS", 500);
  std::int64_t telling = 0;
  for (std::int64_t seed = 1; seed <= cases; ++seed) {
    RandomCase each(seed);
    telling += check(each) ? 1 : 0;
    ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed << ": " << RandomCase(seed).Describe();
  }
  EXPECT_GT(telling, cases / 20);
}

TEST(NeedsProperty, WorseIsNeverLaxer) {
  ForManyCases([](RandomCase& each) {
    const std::size_t other = each.Any();
    if (each.leaving.contains(other)) return false;
    std::vector<Group> worse(2, each.group);
    worse[0].holds.push_back({worse[0].members[other].name});
    worse[1].members[other].settles = WallTime();
    for (const auto* next = std::ranges::find(kDecline, each.group.members[other].health) + 1; next < kDecline.end();
         ++next)
      worse.emplace_back(each.group).members[other].health = *next;
    for (const Departure departure : kDepartures) {
      for (const Group& group : worse) EXPECT_LE(each.Allows(group, departure), each.Allows(departure));
    }
    return !each.Allows(Departure::kEviction);
  });
}

TEST(NeedsProperty, OnlyAnExcuseMakesADepartureLaxerThanAnEviction) {
  ForManyCases([](RandomCase& each) {
    const bool evictable = each.Allows(Departure::kEviction);
    EXPECT_EQ(each.Allows(Departure::kPreemption), evictable);
    EXPECT_GE(each.Allows(Departure::kDelete), evictable);
    EXPECT_GE(each.Allows(Departure::kScaleDown), evictable);
    if (each.group.stopping || std::ranges::any_of(each.leaving, [&](std::size_t index) {
          return each.group.members[index].Down() || each.group.members[index].scaled_away;
        }))
      return false;
    EXPECT_EQ(each.Allows(Departure::kDelete), evictable);
    Group unlimited = each.group;
    unlimited.quorum.max_unavailable.reset();
    EXPECT_EQ(each.Allows(Departure::kScaleDown), each.Allows(unlimited, Departure::kEviction));
    return !evictable;
  });
}

TEST(NeedsProperty, MembersThatMayLeaveTogetherMayLeaveOneAfterTheOther) {
  ForManyCases([](RandomCase& each) {
    if (each.leaving.size() < 2 || !each.Allows(Departure::kEviction)) return false;
    for (const std::size_t index : each.leaving) {
      EXPECT_FALSE(MayDisrupt(each.group, each.group.members[index]));
      each.group.holds.push_back({each.group.members[index].name});
    }
    return true;
  });
}

TEST(Condense, ThousandsOfShardsAreStoredSmallAndNeverLetMoreGo) {
  Group group = MakeGroup(40, {});
  group.min_healthy = {0};
  for (int i = 0; i < 40; ++i) group.members.push_back(MakeMember(fmt::format("db-{}", i)));
  for (int i = 0; i < 5000; ++i) {
    const std::vector names{group.members[i % 40].name, group.members[(i + 1 + i / 40 % 9) % 40].name};
    group.needs.push_back({Need::Kind::kShard, std::to_string(i), names, 2, 1});
  }
  Group stored = group;
  stored.needs = Condense(group.needs);
  EXPECT_LE(stored.needs.size(), 129);
  const Margin full(group);
  const Margin small(stored);
  for (int i = 0; i < 40; ++i) {
    EXPECT_FALSE(small.Against(Departure::kEviction, std::array{&std::as_const(stored).members[i]}));
    for (int j = 0; j < i; ++j) {
      const auto refuses = [&](const Margin& margin, const Group& of) {
        return margin.Against(Departure::kEviction, std::array{&of.members[i], &of.members[j]}).has_value();
      };
      EXPECT_GE(refuses(small, stored), refuses(full, group));
    }
  }
}

}  // namespace
}  // namespace ballast::rules
