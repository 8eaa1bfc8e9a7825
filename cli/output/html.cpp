#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "cli/output/output.h"
#include "common/base/text.h"
#include "common/kube/object.h"

namespace ballast::cli {
namespace {

// The page runs no script and loads nothing, and its policy holds a browser to that.
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Ballast audit</title>
<style>
:root{color-scheme:light dark;--ink:#1c2430;--dim:#5a6575;--page:#fff;--soft:#f3f5f8;--line:#d9dee6;
--problem:#b3261e;--problem-soft:#fde9e7;--warning:#845400;--warning-soft:#fff3d6;--ok:#1d6b3c}
@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--dim:#9ba6b6;--page:#14181f;--soft:#1f252f;--line:#333c4a;
--problem:#ff9a90;--problem-soft:#47201d;--warning:#f0c062;--warning-soft:#3d3114;--ok:#7fd39f}}
body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--page);max-width:78rem;margin:0 auto;padding:1.5rem}
h1{font-size:1.6rem;margin:0}h2{font-size:1.2rem;margin:1.6rem 0 .4rem}p{margin:.3rem 0}a{color:inherit}
small,.dim{color:var(--dim)}summary{cursor:pointer;padding:.4rem 0}
nav{display:flex;flex-wrap:wrap;gap:.7rem;margin-top:1rem}
nav a{flex:1 1 9rem;background:var(--soft);border-radius:6px;padding:.5rem .9rem;text-decoration:none}
nav b{display:block;font-size:1.6rem}
.problem{--tone:var(--problem)}.warning{--tone:var(--warning)}.info{--tone:var(--dim)}.ok{--tone:var(--ok)}.plain{--tone:var(--ink)}
nav b,.level,td.risk{color:var(--tone)}
.map{overflow:auto;max-height:80vh}table{table-layout:fixed;min-width:60rem;border-collapse:separate;border-spacing:0;width:100%;font-size:14px}
th,td{text-align:left;vertical-align:top;padding:.3rem .5rem;border-bottom:1px solid var(--line)}
thead th{position:sticky;top:0;background:var(--soft)}tbody th{font-weight:600;overflow-wrap:anywhere}
tbody th small{display:block;font-weight:400}.name{width:13rem}.found{width:14rem}
td.risk a{display:block;color:var(--tone)}td.cover{color:var(--tone)}td.cover.ok{font-weight:600}
.node{display:inline-block;border:1px solid var(--line);border-radius:5px;padding:0 .4rem;margin:1px;overflow-wrap:anywhere}
.crowded{background:var(--problem-soft);border-color:var(--problem)}.down{color:var(--problem);text-decoration:line-through}
article{border-left:4px solid var(--tone);padding:.1rem .9rem;margin:.9rem 0;overflow-wrap:anywhere;break-inside:avoid}
article:target{background:var(--soft)}h3{font-size:1rem;margin:.2rem 0}.level{text-transform:uppercase;font-size:.8rem}
pre{background:var(--soft);padding:.5rem .7rem;border-radius:5px;font-size:13px;white-space:pre-wrap;margin:.3rem 0}
.danger{background:var(--warning-soft);color:var(--warning);font-weight:600;padding:.3rem .7rem;border-radius:5px}
@media print{.map{max-height:none}}
</style></head><body>
)";

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char c : Printable(text)) {
    const bool special = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return html;
}

// With "zone a" for a domain that the text gives by its label.
std::string Prose(std::string text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kPlain{
      {{"topology.kubernetes.io/zone=", "zone "},
       {"kubernetes.io/hostname=", "node "},
       {"another topology.kubernetes.io/zone", "another zone"},
       {"a node with another kubernetes.io/hostname", "another node"},
       {"PodDisruptionBudget", "disruption budget"}}};
  for (const auto& [label, word] : kPlain) {
    for (std::size_t at = 0; (at = text.find(label, at)) != std::string::npos;) text.replace(at, label.size(), word);
  }
  return Escaped(text);
}

// A reason that is not listed is spelt out: "No way back".
std::string TitleOf(std::string_view reason) {
  static const std::map<std::string_view, std::string> kTitles{{"AutoscalerBlocked", "Autoscaler is held up"},
                                                               {"BudgetSyncFailed", "Budget is broken"},
                                                               {"Degraded", "A member is down"},
                                                               {"DomainTooImportant", "One failure would stop it"},
                                                               {"Fragile", "No member to spare"},
                                                               {"GoingByReadiness", "Members do not answer"},
                                                               {"KindMissing", "Incomplete input"},
                                                               {"MissedWebhook", "Not placed by Ballast"},
                                                               {"NoBudget", "Drains are unguarded"},
                                                               {"NotCovered", "Not under Ballast"},
                                                               {"OnlyCopy", "Only copy on a local disk"},
                                                               {"Stranded", "A member is stuck"},
                                                               {"TooFewHealthy", "Too few members are up"}};
  if (const auto listed = kTitles.find(reason); listed != kTitles.end()) return listed->second;
  std::string title;
  for (const char c : reason) {
    const bool starts_word = !title.empty() && c >= 'A' && c <= 'Z';
    title += starts_word ? std::string{' ', static_cast<char>(c - 'A' + 'a')} : std::string(1, c);
  }
  return Escaped(title);
}

std::string CoverCell(Cover cover) {
  constexpr std::array kWords{"&ndash;",         "Not known",         "&#10007; No",          "Warning only",
                              "&#10003; Budget", "&#10003; Operator", "&#10003; Set to grow", "&#10003; Ballast"};
  const char* tone = cover >= Cover::kBudget ? "ok" : cover >= Cover::kNothing ? "warning" : "info";
  return fmt::format(R"(<td class="cover {}">{}</td>)", tone, kWords.at(static_cast<std::size_t>(cover)));
}

class HtmlPage {
 public:
  explicit HtmlPage(const AuditReport& report) : report_(report) {
    for (std::size_t i = 0; i < report.findings.size(); ++i) {
      const Finding& finding = report.findings[i];
      for (const std::string& subject : finding.subjects.empty() ? std::vector{finding.subject} : finding.subjects)
        findings_of_[subject].push_back(i);
    }
    for (const GroupRow& group : report.groups) {
      groups_.push_back(&group);
      for (const MemberRow& member : group.members) zones_.insert(member.zone);
    }
    std::ranges::stable_sort(groups_, std::greater(), [this](const GroupRow* group) { return LevelOf(*group); });
    for (const auto& [zone, nodes] : report.zones) {
      if (!zone.empty()) zones_.insert(zone);
    }
  }

  std::string Write() && {
    Summary();
    Covers();
    Map();
    html_ += R"(<h2 id="findings">Findings and fixes, the worst first</h2>)";
    if (report_.findings.empty()) html_ += "<p>None.</p>";
    for (std::size_t i = 0; i < report_.findings.size(); ++i) Article(i);
    return std::move(html_) + "</body></html>\n";
  }

 private:
  const std::vector<std::size_t>& FindingsOf(const GroupRow& group) {
    return findings_of_[kube::Key(group.ns, group.name)];
  }

  Level LevelOf(const GroupRow& group) {
    Level worst = Level::kOk;
    for (const std::size_t i : FindingsOf(group)) worst = std::max(worst, report_.findings[i].level);
    return worst == Level::kInfo ? Level::kOk : worst;
  }

  // It counts what the last line of the text does.
  void Summary() {
    const auto count = [this](Level level) { return std::ranges::count(report_.findings, level, &Finding::level); };
    const auto tile = [this](std::string_view tone, std::string_view target, std::ptrdiff_t number,
                             std::string_view noun) {
      html_ += fmt::format(R"(<a class="{}" href="#{}"><b>{}</b>{}{}</a>)", number == 0 ? "info" : tone, target, number,
                           noun, number == 1 ? "" : "s");
    };
    html_ += fmt::format(R"(<h1>Ballast audit</h1><p class="dim">{}, at {}</p><nav>)",
                         report_.ns.empty() ? "The whole cluster" : "The namespace " + Escaped(report_.ns),
                         FormatTime(std::chrono::floor<std::chrono::seconds>(report_.time)));
    tile("problem", "findings", count(Level::kProblem), "problem");
    tile("warning", "findings", count(Level::kWarning), "warning");
    tile("plain", "covers", std::ssize(report_.groups), "application");
    tile("plain", "map", static_cast<std::ptrdiff_t>(report_.nodes), "node");
    html_ += "</nav>";
    for (const Finding& finding : report_.findings) {
      if (finding.reason == "KindMissing" || finding.reason == "OwnerMissing")
        html_ += fmt::format(R"(<p class="danger">Incomplete: {}.</p>)", Escaped(finding.message));
    }
  }

  // Both tables have the same rows, and the same first and last column.
  template <class Cells>
  void Table(const std::string& headings, std::string_view last, const Cells& cells) {
    html_ +=
        fmt::format(R"(<div class="map"><table><thead><tr><th class="name">Application</th>{}<th class="found">{}</th>)"
                    "</tr></thead><tbody>\n",
                    headings, last);
    for (const GroupRow* group : groups_) {
      html_ += fmt::format("<tr><th>{}<small>{}</small></th>", Escaped(kube::Key(group->ns, group->name)),
                           Escaped(group->application));
      cells(*group);
      html_ += "</tr>\n";
    }
    html_ += "</tbody></table></div>\n";
  }

  void Covers() {
    html_ +=
        R"(<h2 id="covers">What protects each application</h2><p class="dim">From drains of its nodes, from deletes )"
        "of its pods and of its claims, from a failover when its primary is drained, and from a full volume.</p>";
    Table("<th>Drains</th><th>Deletes</th><th>Claims</th><th>Primary</th><th>Growth</th>", "Findings",
          [this](const GroupRow& group) {
            for (const auto& [name, cover] : group.protection.All()) html_ += CoverCell(cover);
            html_ += R"(<td class="risk">)";
            std::set<std::string_view> shown;
            for (const std::size_t i : FindingsOf(group)) {
              const Finding& finding = report_.findings[i];
              if (shown.insert(finding.reason).second)
                html_ +=
                    fmt::format(R"(<a class="{}" href="#f{}">{}</a>)", Name(finding.level), i, TitleOf(finding.reason));
            }
            html_ += "</td>";
          });
  }

  void Map() {
    html_ += R"(<h2 id="map">Where its members are</h2><p class="dim">Each box is a node with the members on it. )"
             R"(<span class="node crowded">&#9888; Marked</span> members share a node or zone that holds too many. )"
             R"(&#9733; is a primary, and <span class="down">struck out</span> is not healthy.</p>)";
    std::string headings;
    for (const std::string& zone : zones_)
      headings += fmt::format("<th>{}</th>", zone.empty() ? "No zone" : "Zone " + Escaped(zone));
    Table(headings, "Healthy", [this](const GroupRow& group) { MapRow(group); });
  }

  void MapRow(const GroupRow& group) {
    std::map<std::string, std::map<std::string, std::vector<const MemberRow*>>> places;  // by zone and node
    for (const MemberRow& member : group.members) places[member.zone][member.node].push_back(&member);
    for (const std::string& zone : zones_) {
      html_ += "<td>";
      for (const auto& [node, members] : places[zone]) NodeBox(node, members);
      html_ += "</td>";
    }
    html_ += "<td>";
    if (group.tally) {
      html_ +=
          fmt::format("{} of {}", group.health_known ? std::to_string(group.tally->healthy) : "?", group.tally->voters);
      if (!group.hunch && group.tally->needed > 0)
        html_ += fmt::format(" <small>needs {}</small>", group.tally->needed);
    }
    html_ += "</td>";
  }

  void NodeBox(const std::string& node, const std::vector<const MemberRow*>& members) {
    const bool crowded = std::ranges::any_of(members, &MemberRow::crowded);
    html_ += fmt::format(R"(<span class="node{}">{}<small>{}</small>)", crowded ? " crowded" : "",
                         crowded ? "&#9888; " : "", node.empty() ? "no node" : Escaped(node));
    for (const MemberRow* member : members) {
      const std::string state =
          member->problem ? fmt::format(R"( class="down" title="{}")", Escaped(*member->problem)) : "";
      html_ += fmt::format(" <span{}>{}{}</span>", state, Escaped(member->name), member->primary ? "&#9733;" : "");
    }
    html_ += "</span>";
  }

  void Commands(const std::vector<std::string>& commands) {
    if (commands.empty()) return;
    html_ += "<pre>";
    for (const std::string& command : commands) html_ += Escaped(command) + "\n";
    html_ += "</pre>";
  }

  void Article(std::size_t number) {
    const Finding& finding = report_.findings[number];
    html_ += fmt::format(R"(<article id="f{0}" class="{1}"><h3><span class="level">{1}</span> {2}: {3}</h3>)"
                         "<p>{4}</p>",
                         number, Name(finding.level), Escaped(finding.subject), TitleOf(finding.reason),
                         Prose(finding.message));
    if (!finding.guess.empty())
      html_ += fmt::format(R"(<p class="dim">This rests on a guess: {}</p>)", Prose(finding.guess));
    if (!finding.fix.empty()) html_ += fmt::format("<p><b>Fix:</b> {}</p>", Prose(finding.fix));
    for (const MoveRow& move : finding.moves) {
      if (!move.warning.empty()) html_ += fmt::format(R"(<p class="danger">Warning: {}</p>)", Escaped(move.warning));
    }
    Commands(finding.commands);
    if (!finding.subjects.empty()) {
      html_ += fmt::format("<details><summary>All {}</summary>{}</details>", finding.subjects.size(),
                           Escaped(Join(finding.subjects)));
    }
    html_ += "</article>\n";
  }

  const AuditReport& report_;
  std::map<std::string, std::vector<std::size_t>> findings_of_;  // by subject
  std::vector<const GroupRow*> groups_;                          // the worst first
  std::set<std::string> zones_;
  std::string html_{kHead};
};

}  // namespace

std::string AsHtml(const AuditReport& report) { return HtmlPage(report).Write(); }

}  // namespace ballast::cli
