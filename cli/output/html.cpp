#include <fmt/core.h>

#include <algorithm>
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
.problem{--tone:var(--problem)}.warning{--tone:var(--warning)}.info{--tone:var(--dim)}.ok{--tone:var(--ok)}
nav b,.level,td.risk{color:var(--tone)}
.map{overflow:auto;max-height:80vh}table{border-collapse:separate;border-spacing:0;width:100%;font-size:14px}
th,td{text-align:left;vertical-align:top;padding:.3rem .5rem;border-bottom:1px solid var(--line)}
thead th{position:sticky;top:0;background:var(--soft)}tbody th{font-weight:600;overflow-wrap:anywhere;min-width:9rem}
td.risk a{display:block;white-space:nowrap}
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

class HtmlPage {
 public:
  explicit HtmlPage(const AuditReport& report) : report_(report) {
    for (std::size_t i = 0; i < report.findings.size(); ++i) {
      const Finding& finding = report.findings[i];
      for (const std::string& subject : finding.subjects.empty() ? std::vector{finding.subject} : finding.subjects)
        findings_of_[subject].push_back(i);
    }
    for (const AuditReport::Entry& entry : report.groups) {
      by_level_[LevelOf(entry)].push_back(&entry);
      for (const MemberRow& member : entry.group.members) zones_.insert(member.zone);
    }
    for (const auto& [zone, nodes] : report.zones) {
      if (!zone.empty()) zones_.insert(zone);
    }
  }

  std::string Write() && {
    Summary();
    html_ +=
        R"(<h2 id="map">Groups by zone and node</h2><p class="dim">Each box is a node with the members on it. )"
        R"(<span class="node crowded">&#9888; marked</span> members share a node or zone whose loss would end their )"
        R"(quorum. &#9733; is a primary, and <span class="down">struck out</span> is not healthy.</p>)";
    Map(Level::kProblem, "with a problem");
    Map(Level::kWarning, "with a warning");
    Map(Level::kOk, "with no risk found");
    html_ += R"(<h2 id="findings">Findings and fixes, the worst first</h2>)";
    if (report_.findings.empty()) html_ += "<p>None.</p>";
    for (std::size_t i = 0; i < report_.findings.size(); ++i) Article(i);
    return std::move(html_) + "</body></html>\n";
  }

 private:
  const std::vector<std::size_t>& FindingsOf(const AuditReport::Entry& entry) {
    return findings_of_[kube::Key(entry.group.ns, entry.group.name)];
  }

  Level LevelOf(const AuditReport::Entry& entry) {
    Level worst = Level::kOk;
    for (const std::size_t i : FindingsOf(entry)) worst = std::max(worst, report_.findings[i].level);
    return worst == Level::kInfo ? Level::kOk : worst;
  }

  void Summary() {
    html_ += fmt::format(
        R"(<h1>Ballast audit</h1><p class="dim">{} groups on {} nodes{}, audited at {}</p><nav>)"
        R"(<a class="problem" href="#map"><b>{}</b>groups with a problem</a>)"
        R"(<a class="warning" href="#map"><b>{}</b>with a warning</a><a class="ok" href="#map"><b>{}</b>with no risk found</a>)"
        R"(<a class="info" href="#findings"><b>{}</b>findings, with their fixes</a></nav>)",
        report_.groups.size(), report_.nodes, report_.ns.empty() ? "" : ", in the namespace " + Escaped(report_.ns),
        FormatTime(report_.time), by_level_[Level::kProblem].size(), by_level_[Level::kWarning].size(),
        by_level_[Level::kOk].size(), report_.findings.size());
    for (const Finding& finding : report_.findings) {
      if (finding.reason == "KindMissing" || finding.reason == "OwnerMissing")
        html_ += fmt::format(R"(<p class="danger">Incomplete: {}.</p>)", Escaped(finding.message));
    }
  }

  // A long table starts folded, unless it has the problems.
  void Map(Level level, std::string_view title) {
    constexpr std::size_t kMostShown = 15;
    const std::vector<const AuditReport::Entry*>& entries = by_level_[level];
    if (entries.empty()) return;
    html_ +=
        fmt::format(R"(<details{}><summary>{} {}</summary><div class="map"><table><thead><tr><th>Group</th>)"
                    "<th>Healthy</th>",
                    level == Level::kProblem || entries.size() <= kMostShown ? " open" : "", entries.size(), title);
    for (const std::string& zone : zones_)
      html_ += fmt::format("<th>{}</th>", zone.empty() ? "No zone" : Escaped(zone));
    html_ += "<th>Findings</th></tr></thead><tbody>\n";
    for (const AuditReport::Entry* entry : entries) MapRow(*entry);
    html_ += "</tbody></table></div></details>\n";
  }

  void MapRow(const AuditReport::Entry& entry) {
    const GroupRow& group = entry.group;
    html_ += fmt::format("<tr><th>{}</th><td>", Escaped(kube::Key(group.ns, group.name)));
    if (group.tally) {
      html_ += fmt::format("{}/{} <small>needs&nbsp;{}</small>",
                           group.health_known ? std::to_string(group.tally->healthy) : "?", group.tally->voters,
                           group.tally->needed);
    }
    for (const std::string& zone : zones_) {
      html_ += "</td><td>";
      std::map<std::string, std::vector<const MemberRow*>> nodes;
      for (const MemberRow& member : group.members) {
        if (member.zone == zone) nodes[member.node].push_back(&member);
      }
      for (const auto& [node, members] : nodes) NodeBox(entry, node, members);
    }
    html_ += R"(</td><td class="risk">)";
    std::set<std::string_view> shown;
    for (const std::size_t i : FindingsOf(entry)) {
      const Finding& finding = report_.findings[i];
      if (!shown.insert(finding.reason).second) continue;
      html_ += fmt::format(R"html(<a class="{}" style="color:var(--tone)" href="#f{}">{}</a>)html", Name(finding.level),
                           i, Escaped(finding.reason));
    }
    html_ += "</td></tr>\n";
  }

  void NodeBox(const AuditReport::Entry& entry, const std::string& node, const std::vector<const MemberRow*>& members) {
    const bool crowded = std::ranges::any_of(
        members, [&](const MemberRow* member) { return std::ranges::count(entry.crowded, member->name) > 0; });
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
    html_ += fmt::format(
        R"(<article id="f{0}" class="{1}"><h3><span class="level">{1}</span> {2} <small>{3}</small></h3>)"
        "<p>{4}</p>",
        number, Name(finding.level), Escaped(finding.subject), Escaped(finding.reason), Escaped(finding.message));
    if (!finding.guess.empty())
      html_ += fmt::format(R"(<p class="dim">This rests on a guess: {}</p>)", Escaped(finding.guess));
    if (!finding.fix.empty()) html_ += fmt::format("<p><b>Fix:</b> {}</p>", Escaped(finding.fix));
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
  std::map<Level, std::vector<const AuditReport::Entry*>> by_level_;
  std::set<std::string> zones_;
  std::string html_{kHead};
};

}  // namespace

std::string AsHtml(const AuditReport& report) { return HtmlPage(report).Write(); }

}  // namespace ballast::cli
