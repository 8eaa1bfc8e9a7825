#include "common/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "cli/output/output.h"
#include "common/kube/object.h"

namespace ballast::cli {
namespace {

Row Summary(const GroupRow& group) {
  Row row{group.ns, group.name, group.profile, group.class_name, "", "", "", group.primary};
  if (!group.tally) return row;
  const rules::Tally& tally = *group.tally;
  const Tone tone = tally.healthy >= tally.voters   ? Tone::kGood
                    : tally.healthy >= tally.quorum ? Tone::kDoubtful
                                                    : Tone::kBad;
  row[4] = group.health_known ? Cell(fmt::format("{}/{}", tally.healthy, tally.voters), tone)
                              : Cell(fmt::format("?/{}", tally.voters), Tone::kBad);
  row[5] = std::to_string(tally.needed);
  row[6] = {std::to_string(group.may_go), group.may_go > 0 ? Tone::kPlain : Tone::kDoubtful};
  return row;
}

Row Covers(const GroupRow& group) {
  Row row{group.ns, group.name, group.application};
  for (const auto& [name, cover] : group.protection.All()) {
    const Tone tone = cover >= Cover::kBudget      ? Tone::kGood
                      : cover == Cover::kNotNeeded ? Tone::kPlain
                                                   : Tone::kDoubtful;
    row.emplace_back(std::string(Name(cover)), tone);
  }
  return row;
}

std::string Counted(std::ptrdiff_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string Scope(const std::string& ns) { return ns.empty() ? "" : ", as far as the namespace " + ns + " goes"; }

std::string Size(std::optional<Bytes> bytes) {
  if (!bytes) return "";
  constexpr std::array kUnits{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
  auto value = static_cast<double>(bytes->count);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f}{}", value, unit > 0 && value < 10 ? 1 : 0, kUnits.at(unit));
}

Cell Share(std::optional<int> percent) {
  if (!percent) return "";
  return {fmt::format("{}%", *percent), percent >= 90 ? Tone::kBad : percent >= 80 ? Tone::kDoubtful : Tone::kPlain};
}

Cell TimeLeft(std::optional<Duration> left) {
  using std::chrono::floor;
  if (!left) return "";
  if (*left >= 48h) return fmt::format("{}d", floor<std::chrono::days>(*left).count());
  const Duration rounded = *left >= 10min ? floor<std::chrono::minutes>(*left) : floor<std::chrono::seconds>(*left);
  return {FormatDuration(rounded), *left < 4h ? Tone::kBad : Tone::kDoubtful};
}

}  // namespace

void Show(const std::vector<GroupRow>& groups, Page& page) {
  std::vector<Row> covers;
  std::vector<Row> summaries;
  std::vector<Row> members;
  for (const GroupRow& group : groups) {
    covers.push_back(Covers(group));
    if (group.assumed) continue;
    summaries.push_back(Summary(group));
    for (const MemberRow& member : group.members) {
      const char* role = member.votes ? "voter" : "non-voter";
      members.push_back({group.ns, group.name, member.zone, member.node, member.name,
                         member.primary ? Cell("primary", Tone::kStrong) : Cell(role),
                         !member.problem ? Cell("healthy", Tone::kGood) : Cell(*member.problem, Tone::kBad)});
    }
  }
  if (summaries.empty()) {
    page.Line({"No ReplicaGroups found. -A looks in every namespace."});
  } else {
    page.Table({"NAMESPACE", "GROUP", "PROFILE", "CLASS", "HEALTHY", "NEEDED", "MAY GO", "PRIMARY"}, summaries);
    page.Line();
    page.Table({"NAMESPACE", "GROUP", "ZONE", "NODE", "MEMBER", "ROLE", "STATE"}, members);
  }
  if (covers.empty()) return;
  page.Line();
  page.Table({"NAMESPACE", "PROTECTION OF", "APPLICATION", "DRAINS", "DELETES", "CLAIMS", "PRIMARY", "GROWTH"}, covers);
  if (std::ranges::any_of(groups, [](const GroupRow& group) { return !group.notes.empty(); })) page.Line();
  for (const GroupRow& group : groups) {
    for (const std::string& note : group.notes) {
      page.Line({{kube::Key(group.ns, group.name), Tone::kDoubtful}, ": ", note});
    }
  }
}

void Show(const Findings& findings, Page& page) {
  constexpr std::array kTones{Tone::kGood, Tone::kPlain, Tone::kDoubtful, Tone::kBad};
  constexpr std::size_t kIndent = 9;
  for (const Finding& finding : findings) {
    page.Line({{fmt::format("{:{}}", Name(finding.level), kIndent), kTones.at(static_cast<std::size_t>(finding.level))},
               {finding.subject, Tone::kStrong},
               ": ",
               finding.message});
    const std::string margin(kIndent, ' ');
    const auto quote = [&](const std::string& line) { page.Line({margin, "  ", line}); };
    if (!finding.guess.empty()) page.Line({margin, "Guess: ", finding.guess});
    if (!finding.fix.empty()) page.Line({margin, "Fix: ", finding.fix});
    if (!finding.pod_spec.empty()) quote(finding.pod_spec);
    for (const MoveRow& move : finding.moves) {
      if (!move.warning.empty()) page.Line({margin, {"WARNING: " + move.warning, Tone::kBad}});
    }
    std::ranges::for_each(finding.commands, quote);
  }
}

void Show(const DrainReport& report, Page& page) {
  std::vector<Row> rows;
  for (const EvictionRow& row : report.evictions) {
    const Tone tone = row.verdict == EvictionRow::Verdict::kAllowed ? Tone::kGood : Tone::kBad;
    rows.push_back({row.node, row.ns, row.pod, row.group, {std::string(Name(row.verdict)), tone}, row.reason});
  }
  if (!rows.empty()) {
    page.Table({"NODE", "NAMESPACE", "POD", "GROUP", "EVICTION", "REASON"}, rows);
    page.Line();
  }
  for (const EvictionRow& row : report.evictions) {
    if (!row.message.empty()) page.Line({{kube::Key(row.ns, row.pod), Tone::kStrong}, ": ", row.message});
  }
  const bool unsafe = std::ranges::count(report.evictions, EvictionRow::Verdict::kUnsafe, &EvictionRow::verdict) > 0;
  const std::string nodes = Join(report.nodes) + (report.nodes.size() > 1 ? " together" : "");
  const auto waiting =
      std::ranges::count_if(report.evictions, [](const EvictionRow& row) { return !row.waits_for.empty(); });
  if (!report.Clear()) {
    page.Line({{fmt::format("Draining {} now {}.", nodes, unsafe ? "would put a quorum at risk" : "would be held up"),
                Tone::kBad}});
  } else if (waiting > 0) {
    page.Line({{fmt::format("Draining {} keeps every quorum{}, but {} cannot come back until a node does.", nodes,
                            Scope(report.ns), Counted(waiting, "member")),
                Tone::kDoubtful}});
  } else {
    page.Line({{fmt::format("Nothing stands against draining {}{}.", nodes, Scope(report.ns)), Tone::kGood}});
  }
}

void Show(const AuditReport& report, Page& page) {
  Show(report.findings, page);
  if (!report.findings.empty()) page.Line();
  const auto problems = std::ranges::count(report.findings, Level::kProblem, &Finding::level);
  const auto warnings = std::ranges::count(report.findings, Level::kWarning, &Finding::level);
  page.Line({{fmt::format("{} and {} in {} on {}{}.", Counted(problems, "problem"), Counted(warnings, "warning"),
                          Counted(std::ssize(report.groups), "group"),
                          Counted(static_cast<std::ptrdiff_t>(report.nodes), "node"), Scope(report.ns)),
              problems > 0   ? Tone::kBad
              : warnings > 0 ? Tone::kDoubtful
                             : Tone::kGood}});
}

void Show(const PlanReport& report, Page& page) {
  constexpr std::size_t kMostDemands = 5;
  std::vector<Row> rows;
  std::ptrdiff_t nodes = 0;
  for (const std::vector<std::string>& wave : report.waves) {
    rows.push_back({std::to_string(rows.size() + 1), std::to_string(wave.size()), Join(wave, " ")});
    nodes += std::ssize(wave);
  }
  if (!rows.empty()) {
    page.Table({"WAVE", "SIZE", "NODES"}, rows);
    page.Line();
    page.Line(
        {{fmt::format("{} in {}{}. ", Counted(nodes, "node"), Counted(std::ssize(rows), "wave"), Scope(report.ns)),
          Tone::kStrong},
         fmt::format("No plan has fewer than {}.", report.lower_bound)});
  }
  for (std::size_t i = 0; i < std::min(report.limited_by.size(), kMostDemands); ++i) {
    const PlanReport::Demand& demand = report.limited_by[i];
    page.Line({fmt::format("  {} {} needs {}: it {}", demand.budget ? "Budget" : "Group", demand.subject, demand.waves,
                           demand.message)});
  }
  if (report.limited_by.size() > kMostDemands)
    page.Line({fmt::format("  {} more need as many.", report.limited_by.size() - kMostDemands)});
  const int most_needed = report.limited_by.empty() ? 1 : report.limited_by.front().waves;
  if (std::ssize(rows) > most_needed) {
    const bool by_size = report.max_nodes > 0 && nodes > std::ptrdiff_t{report.max_nodes} * (std::ssize(rows) - 1);
    page.Line({by_size ? fmt::format("  --max-nodes {} sets the number.", report.max_nodes)
                       : "  The rest come from how the groups and budgets share nodes."});
  }
  if (!rows.empty() && (!report.blocked.empty() || !report.findings.empty())) page.Line();
  for (const PlanReport::Blocked& blocked : report.blocked) {
    page.Line({{"blocked  ", Tone::kBad},
               {blocked.node, Tone::kStrong},
               ": ",
               blocked.message,
               blocked.others.empty() ? "" : ". Also held by " + JoinSome(blocked.others)});
  }
  Show(report.findings, page);
}

void Show(const WaitReport& report, Page& page) {
  for (const std::string& obstacle : report.obstacles) page.Line({obstacle});
  if (!report.obstacles.empty()) return page.Line({{"The time is up, and the next wave is not safe yet.", Tone::kBad}});
  page.Line({{report.nodes.empty() ? "Every group is whole."
                                   : fmt::format("It is safe to drain {} now.", JoinSome(report.nodes)),
              Tone::kGood}});
}

void Show(const UsageReport& report, Page& page) {
  if (report.claims.empty()) return page.Line({"No claims found. -A looks in every namespace."});
  std::vector<Row> rows;
  rows.reserve(report.claims.size());
  for (const ClaimRow& claim : report.claims) {
    rows.push_back({claim.ns, claim.name, Size(claim.capacity), Size(claim.used), Size(claim.available),
                    Share(claim.PercentOfBytes()), Share(claim.PercentOfInodes()), TimeLeft(claim.until_full),
                    Size(claim.limit), TimeLeft(claim.until_limit), claim.resize_state, claim.note});
  }
  page.Table({"NAMESPACE", "CLAIM", "SIZE", "USED", "AVAIL", "USE%", "INODES%", "FULL IN", "LIMIT", "LIMIT IN",
              "RESIZE", "NOTE"},
             rows);
}

}  // namespace ballast::cli
